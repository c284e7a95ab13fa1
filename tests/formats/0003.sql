BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE branches (
	repository TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	sprint_id TEXT NOT NULL, 
	PRIMARY KEY (repository, branch), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "branches" VALUES('far-executor','work','R-1');
INSERT INTO "branches" VALUES('/srv/widgets','coordinator/M-2','M-2');
INSERT INTO "branches" VALUES('/srv/widgets','coordinator/P-1','P-1');
INSERT INTO "branches" VALUES('/srv/widgets','coordinator/P-2','P-2');
CREATE TABLE contracts (
	sprint_id TEXT NOT NULL, 
	contract JSON NOT NULL, 
	progress JSON NOT NULL, 
	PRIMARY KEY (sprint_id), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "contracts" VALUES('M-1','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_M-1.json", "text": "{\n  \"sprint_id\": \"M-1\",\n  \"status\": \"planned\",\n  \"design_doc\": \"design_docs/planned/v0_7/M-1.md\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"test_double passes\",\n        \"Doubling is fast\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": false}, "design_doc": {"path": "design_docs/planned/v0_7/M-1.md", "text": "# Doubling\n\n**Status**: Planned\n\nAdd `double`.\n", "loose": false}, "plan": null, "warnings": [], "granted": []}','{}');
INSERT INTO "contracts" VALUES('M-2','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_M-2.json", "text": "{\n  \"sprint_id\": \"M-2\",\n  \"status\": \"planned\",\n  \"design_doc\": null,\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"test_double passes\",\n        \"Doubling is fast\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{}');
INSERT INTO "contracts" VALUES('P-1','{"origin": "submission", "sprint": {"path": "sprints/P-1.json", "text": "{\n  \"sprint_id\": \"P-1\",\n  \"status\": \"planned\",\n  \"design_doc\": \"design_docs/planned/v0_7/P-1.md\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"test_double passes\",\n        \"Doubling is fast\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": false}, "design_doc": null, "plan": null, "warnings": ["design_docs/planned/v0_7/P-1.md is named by the sprint but does not exist."], "granted": []}','{}');
INSERT INTO "contracts" VALUES('P-2','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_P-2.json", "text": "{\n  \"sprint_id\": \"P-2\",\n  \"status\": \"planned\",\n  \"design_doc\": \"design_docs/planned/v0_7/P-2.md\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"test_double passes\",\n        \"Doubling is fast\"\n      ],\n      \"passes\": null\n    }\n  ],\n  \"depends_on\": [\n    \"P-1\"\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": ["design_docs/planned/v0_7/P-2.md is named by the sprint but does not exist."], "granted": []}','{}');
CREATE TABLE ended_sessions (
	id TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE events (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	sprint_id TEXT, 
	data JSON NOT NULL
);
INSERT INTO "events" VALUES(1,1.79819754747137022015e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "submit", "by": "maintainer", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(2,1.79819754747137022015e+09,'message',NULL,'{"from_agent": "maintainer", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20261225_111907_275d2d39", "sprint_id": "M-1"}');
INSERT INTO "events" VALUES(3,1.79819754761396598816e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "8e1d048bbde9e4bca1f9dce1305555c47da942da", "detail": null}');
INSERT INTO "events" VALUES(4,1.79819754761396598816e+09,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20261225_111907_01204c86", "sprint_id": "M-1"}');
INSERT INTO "events" VALUES(5,1.79819754777747726438e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "evaluated", "by": "sprint-evaluator", "from": "evaluating", "state": "implementing", "round": 2, "commit": "8e1d048bbde9e4bca1f9dce1305555c47da942da", "detail": null, "outcome": {"number": 1, "result": "fail", "score": 55, "hard_fails": ["tests_broken"]}}');
INSERT INTO "events" VALUES(6,1.79819754777747726438e+09,'message',NULL,'{"from_agent": "sprint-evaluator", "to_inbox": "sprint-executor", "message_type": "evaluation_feedback", "message_id": "msg_20261225_111907_6ea799b0", "sprint_id": "M-1"}');
INSERT INTO "events" VALUES(7,1.79819754791336560255e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 2, "commit": "ed9ed2aa9632b5c27afea1617251434a3bb763ff", "detail": null}');
INSERT INTO "events" VALUES(8,1.79819754791336560255e+09,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20261225_111907_ec7f2f73", "sprint_id": "M-1"}');
INSERT INTO "events" VALUES(9,1.79819754829164314266e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "evaluated", "by": "sprint-evaluator", "from": "evaluating", "state": "awaiting_approval", "round": 2, "commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "detail": null, "outcome": {"number": 2, "result": "pass", "score": 90, "hard_fails": []}}');
INSERT INTO "events" VALUES(10,1.79819754829164314266e+09,'message',NULL,'{"from_agent": "coordinator", "to_inbox": "user", "message_type": "approval_request", "message_id": "msg_20261225_111908_b680d618", "sprint_id": "M-1"}');
INSERT INTO "events" VALUES(11,1.79819754831329512594e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "approve", "by": "maintainer", "from": "awaiting_approval", "state": "merging", "round": 2, "commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "detail": null, "override": false}');
INSERT INTO "events" VALUES(12,1.79819754833069062232e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "merge_issued", "by": "coordinator", "from": "merging", "state": "merging", "round": 2, "commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "detail": null}');
INSERT INTO "events" VALUES(13,1.79819754835126829149e+09,'sprint','M-1','{"sprint_id": "M-1", "event": "merged", "by": "coordinator", "from": "merging", "state": "merged", "round": 2, "commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "detail": null}');
INSERT INTO "events" VALUES(14,1.79819754836874556545e+09,'sprint','R-1','{"sprint_id": "R-1", "event": "implementation_complete", "by": "cli", "from": "new", "state": "evaluating", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(15,1.79819754836874556545e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "far-evaluator", "message_type": "implementation_complete", "message_id": "msg_20261225_111908_faf829f6", "sprint_id": "R-1"}');
INSERT INTO "events" VALUES(16,1.7981975483749136924e+09,'sprint','R-1','{"sprint_id": "R-1", "event": "verdict", "by": "cli", "from": "evaluating", "state": "implementing", "round": 2, "commit": null, "detail": null, "outcome": {"number": 1, "result": "fail", "score": 41, "hard_fails": []}}');
INSERT INTO "events" VALUES(17,1.7981975483749136924e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "far-executor", "message_type": "evaluation_feedback", "message_id": "msg_20261225_111908_143fb6d8", "sprint_id": "R-1"}');
INSERT INTO "events" VALUES(18,1.79819754838523459435e+09,'sprint','R-1','{"sprint_id": "R-1", "event": "implementation_complete", "by": "cli", "from": "implementing", "state": "evaluating", "round": 2, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(19,1.79819754838523459435e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "far-evaluator", "message_type": "implementation_complete", "message_id": "msg_20261225_111908_a8a51e7b", "sprint_id": "R-1"}');
INSERT INTO "events" VALUES(20,1.79819754839297628401e+09,'sprint','R-1','{"sprint_id": "R-1", "event": "verdict", "by": "cli", "from": "evaluating", "state": "implementing", "round": 3, "commit": null, "detail": null, "outcome": {"number": 2, "result": "fail", "score": 42, "hard_fails": []}}');
INSERT INTO "events" VALUES(21,1.79819754839297628401e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "far-executor", "message_type": "evaluation_feedback", "message_id": "msg_20261225_111908_c7a04349", "sprint_id": "R-1"}');
INSERT INTO "events" VALUES(22,1.79819754840304684645e+09,'sprint','R-1','{"sprint_id": "R-1", "event": "implementation_complete", "by": "cli", "from": "implementing", "state": "evaluating", "round": 3, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(23,1.79819754840304684645e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "far-evaluator", "message_type": "implementation_complete", "message_id": "msg_20261225_111908_a81681bd", "sprint_id": "R-1"}');
INSERT INTO "events" VALUES(24,1.7981975484108006954e+09,'sprint','R-1','{"sprint_id": "R-1", "event": "verdict", "by": "cli", "from": "evaluating", "state": "needs_human_review", "round": 3, "commit": null, "detail": "Round 3 failed. All 3 rounds are used.", "outcome": {"number": 3, "result": "fail", "score": 43, "hard_fails": []}}');
INSERT INTO "events" VALUES(25,1.7981975484108006954e+09,'message',NULL,'{"from_agent": "coordinator", "to_inbox": "user", "message_type": "escalation", "message_id": "msg_20261225_111908_7187d74b", "sprint_id": "R-1"}');
INSERT INTO "events" VALUES(26,1.7981975484108006954e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "coordinator", "message_type": "evaluation_feedback", "message_id": "msg_20261225_111908_4277dfd8", "sprint_id": "R-1"}');
INSERT INTO "events" VALUES(27,1.79819754845188331604e+09,'sprint','M-2','{"sprint_id": "M-2", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(28,1.79819754845188331604e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20261225_111908_2bbcda65", "sprint_id": "M-2"}');
INSERT INTO "events" VALUES(29,1.79819754846073627477e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "user", "message_type": "notification", "message_id": "msg_20261225_111908_58dd7793", "sprint_id": null}');
INSERT INTO "events" VALUES(30,1.79821104544761824605e+09,'sprint','P-1','{"sprint_id": "P-1", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(31,1.79821104544761824605e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20261225_150405_b61e0822", "sprint_id": "P-1"}');
INSERT INTO "events" VALUES(32,1798211056.16776,'sprint','P-1','{"sprint_id": "P-1", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "detail": null}');
INSERT INTO "events" VALUES(33,1798211056.16776,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20261225_150416_c128d3f9", "sprint_id": "P-1"}');
INSERT INTO "events" VALUES(34,1.79821105849099540708e+09,'sprint','P-1','{"sprint_id": "P-1", "event": "evaluated", "by": "sprint-evaluator", "from": "evaluating", "state": "awaiting_approval", "round": 1, "commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "detail": null, "outcome": {"number": 1, "result": "pass", "score": 90, "hard_fails": []}}');
INSERT INTO "events" VALUES(35,1.79821105849099540708e+09,'message',NULL,'{"from_agent": "coordinator", "to_inbox": "user", "message_type": "approval_request", "message_id": "msg_20261225_150418_2bc6db1a", "sprint_id": "P-1"}');
INSERT INTO "events" VALUES(36,1.79821105943890714642e+09,'sprint','P-2','{"sprint_id": "P-2", "event": "submit", "by": "cli", "from": "new", "state": "waiting", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(37,1.79821105943890714642e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "coordinator", "message_type": "plan_ready", "message_id": "msg_20261225_150419_862e9547", "sprint_id": "P-2"}');
INSERT INTO "events" VALUES(38,1.79868926278995203971e+09,'message',NULL,'{"from_agent": "coordinator", "to_inbox": "user", "message_type": "notification", "message_id": "msg_20261231_035422_7a57a05c", "sprint_id": null}');
CREATE TABLE idempotency_keys (
	sender TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	message_seq INTEGER NOT NULL, 
	PRIMARY KEY (sender, "key"), 
	FOREIGN KEY(message_seq) REFERENCES messages (seq) ON DELETE CASCADE
);
INSERT INTO "idempotency_keys" VALUES('cli','k','8e83f17f9ef479adbcf5dc94379c3b8b27ec17a6832c7bbeab9af608f53e6571',14);
CREATE TABLE imports (
	id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "imports" VALUES('fb90d5a1-54dc-43d1-9f27-efb7f75cc70f',1.79821105977580666546e+09);
CREATE TABLE issues (
	forge TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	plan_id TEXT, 
	generation INTEGER NOT NULL, 
	followed BOOLEAN NOT NULL, 
	marks INTEGER NOT NULL, 
	due_at DOUBLE, 
	holder TEXT, 
	leased_until DOUBLE, 
	data JSON NOT NULL, 
	PRIMARY KEY (forge, number)
);
INSERT INTO "issues" VALUES('github https://git.example.com acme/widgets',1,'issue-1',1,1,6,NULL,NULL,NULL,'{"taken": {"label": "agent-ready", "event": 1001, "by": "maintainer", "at": 1798689257.0}, "request": null, "blockers": [], "ending": null, "spent_event": 1001, "started": false, "progress": {"generation": 1, "shown_revision": 1, "watermark": 1001, "shown_at": 1798689262.0, "showing_revision": null, "started_by": null, "unstartable_revision": null, "forwarded": [], "last_event_before": 1001, "finished": false}, "decided": {"sprint-approved": 1008}, "removed": {"sprint-approved": 1008}, "ignored": {"label": "sprint-approved", "by": "stranger", "reason": "not_an_approver"}, "comment_digests": ["2038f770ce8d76aef169d6d03f0003d1f3bb81458c07798882253dc96af8956e"], "seen": "[true, [\"agent-ready\", \"needs-sprint-approval\", \"sprint-approved\"], 1, 1798689262.0]", "seen_since": 1798689263.0438375, "settled": false, "failures": 0, "reported": false}');
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	sprint_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	workspace TEXT NOT NULL, 
	step INTEGER NOT NULL, 
	lane_width INTEGER NOT NULL, 
	starts INTEGER NOT NULL, 
	run_at DOUBLE NOT NULL, 
	lane TEXT, 
	holder TEXT, 
	leased_until DOUBLE, 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "jobs" VALUES(6,'M-2','execute','/srv/widgets',1,1,0,4000000000.0,NULL,NULL,NULL);
CREATE TABLE messages (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	message_id TEXT NOT NULL, 
	from_agent TEXT NOT NULL, 
	to_inbox TEXT NOT NULL, 
	message_type TEXT NOT NULL, 
	title TEXT NOT NULL, 
	status TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	read_at DOUBLE, 
	leased_until DOUBLE, 
	deliveries INTEGER NOT NULL, 
	step INTEGER, 
	sprint_id TEXT, 
	correlation_id TEXT, 
	parent_task_id TEXT, 
	github_repo TEXT, 
	payload TEXT NOT NULL
);
INSERT INTO "messages" VALUES(1,'275d2d39-6ad5-48fc-83c1-d410ac16cd60','msg_20261225_111907_275d2d39','maintainer','sprint-executor','plan_ready','Sprint M-1 is ready','read',1.79819754747137022015e+09,1.79819754748748517037e+09,NULL,0,1,'M-1',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_M-1", "sprint_id": "M-1", "branch_name": "coordinator/M-1", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_M-1.json", "design_doc_path": "design_docs/planned/v0_7/M-1.md", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(2,'01204c86-8f33-4ab3-84f7-8d9191853719','msg_20261225_111907_01204c86','sprint-executor','sprint-evaluator','implementation_complete','Evaluate M-1 (Round 1/3)','read',1.79819754761396598816e+09,1.79819754762886166573e+09,NULL,0,2,'M-1','eval_M-1_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_M-1_round_1", "sprint_id": "M-1", "branch_name": "coordinator/M-1", "base_branch": "main", "commit": "8e1d048bbde9e4bca1f9dce1305555c47da942da", "sprint_json_path": ".ailang/state/sprints/sprint_M-1.json", "design_doc_path": "design_docs/planned/v0_7/M-1.md", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(3,'6ea799b0-53d6-4184-8f94-1286b4244774','msg_20261225_111907_6ea799b0','sprint-evaluator','sprint-executor','evaluation_feedback','Evaluation Failed (Round 1/3)','read',1.79819754777747726438e+09,1.79819754779359364509e+09,NULL,0,3,'M-1','eval_M-1_round_1',NULL,NULL,'{"type": "evaluation_feedback", "correlation_id": "eval_M-1_round_1", "sprint_id": "M-1", "branch_name": "coordinator/M-1", "base_branch": "main", "commit": "8e1d048bbde9e4bca1f9dce1305555c47da942da", "sprint_json_path": ".ailang/state/sprints/sprint_M-1.json", "design_doc_path": "design_docs/planned/v0_7/M-1.md", "max_rounds": 3, "evaluation_round": 1, "next_round": 2, "score": 55, "hard_fails": ["tests_broken"], "issues": [{"file": "test_double.py", "line": 8, "function": "test_double", "category": "tests", "issue": "Test.test_double fails: AssertionError: 12 != 8", "suggestion": "Change the code so that it passes, without weakening the test. Check with `make test`.", "severity": "high"}, {"file": "test_double.py", "line": 8, "function": null, "category": "acceptance_criteria", "issue": "F1: ''test_double passes'' is not met. The test test_double fails.", "suggestion": "Make it pass.", "severity": "high"}]}');
INSERT INTO "messages" VALUES(4,'ec7f2f73-ea1d-4fdd-80d9-aaa99e7dc883','msg_20261225_111907_ec7f2f73','sprint-executor','sprint-evaluator','implementation_complete','Evaluate M-1 (Round 2/3)','read',1.79819754791336560255e+09,1.79819754792815113069e+09,NULL,0,4,'M-1','eval_M-1_round_2',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_M-1_round_2", "sprint_id": "M-1", "branch_name": "coordinator/M-1", "base_branch": "main", "commit": "ed9ed2aa9632b5c27afea1617251434a3bb763ff", "sprint_json_path": ".ailang/state/sprints/sprint_M-1.json", "design_doc_path": "design_docs/planned/v0_7/M-1.md", "max_rounds": 3, "evaluation_round": 2}');
INSERT INTO "messages" VALUES(5,'b680d618-ba9e-45ca-89c6-1ef99d5b1ff3','msg_20261225_111908_b680d618','coordinator','user','approval_request','needs-evaluation-approval: M-1 passed with 90/100','unread',1.79819754829164314266e+09,NULL,NULL,0,NULL,'M-1',NULL,NULL,NULL,'{"type": "approval_request", "sprint_id": "M-1", "branch_name": "coordinator/M-1", "base_branch": "main", "commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "sprint_json_path": ".ailang/state/sprints/sprint_M-1.json", "design_doc_path": "design_docs/planned/v0_7/M-1.md", "max_rounds": 3, "labels": ["needs-evaluation-approval"], "evaluation_round": 2, "scores": [55, 90], "reason": null, "test_changes": [], "open_findings": [], "summary": "Sprint M-1 passed round 2 with 90/100.\nThe commit to approve is fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123.\nCriteria that rest on the executor''s word alone: 1.\n\nRound 1: fail, 55/100 (tests_broken)\nRound 2: pass, 90/100\n\nNext:\n  ailang coordinator diff M-1\n  ailang coordinator approve M-1 --commit fa3bf9349cfa\n  ailang coordinator reject M-1 --feedback \"...\"\n  ailang coordinator cancel M-1"}');
INSERT INTO "messages" VALUES(6,'faf829f6-0fb9-40fe-b9d2-cebc6182594e','msg_20261225_111908_faf829f6','cli','far-evaluator','implementation_complete','{"type": "implementation_complete", "sprint_id": "','archived',1.79819754836874556545e+09,NULL,NULL,0,1,'R-1',NULL,NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_R-1_round_1", "sprint_id": "R-1", "branch_name": "work", "max_rounds": 3, "evaluation_round": 1, "branch": "work"}');
INSERT INTO "messages" VALUES(7,'143fb6d8-dfd4-40a0-9128-5cc1ac8ca39f','msg_20261225_111908_143fb6d8','cli','far-executor','evaluation_feedback','{"type": "evaluation_feedback", "sprint_id": "R-1"','archived',1.7981975483749136924e+09,NULL,NULL,0,2,'R-1',NULL,NULL,NULL,'{"type": "evaluation_feedback", "correlation_id": "eval_R-1_round_1", "sprint_id": "R-1", "branch_name": "work", "max_rounds": 3, "evaluation_round": 1, "next_round": 2, "score": 41, "hard_fails": [], "issues": [{"file": "a.go", "line": 3, "issue": "Größe is wrong", "suggestion": "Round it"}]}');
INSERT INTO "messages" VALUES(8,'a8a51e7b-f9f4-4e1e-9d4c-051dbd714ee3','msg_20261225_111908_a8a51e7b','cli','far-evaluator','implementation_complete','{"type": "implementation_complete", "sprint_id": "','archived',1.79819754838523459435e+09,NULL,NULL,0,3,'R-1',NULL,NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_R-1_round_2", "sprint_id": "R-1", "branch_name": "work", "max_rounds": 3, "evaluation_round": 2, "branch": "work"}');
INSERT INTO "messages" VALUES(9,'c7a04349-8505-4965-b917-0659da5bff84','msg_20261225_111908_c7a04349','cli','far-executor','evaluation_feedback','{"type": "evaluation_feedback", "sprint_id": "R-1"','archived',1.79819754839297628401e+09,NULL,NULL,0,4,'R-1',NULL,NULL,NULL,'{"type": "evaluation_feedback", "correlation_id": "eval_R-1_round_2", "sprint_id": "R-1", "branch_name": "work", "max_rounds": 3, "evaluation_round": 2, "next_round": 3, "score": 42, "hard_fails": [], "issues": [{"file": "a.go", "line": 3, "issue": "Größe is wrong", "suggestion": "Round it"}]}');
INSERT INTO "messages" VALUES(10,'a81681bd-cbea-4800-9d37-097b99018aa4','msg_20261225_111908_a81681bd','cli','far-evaluator','implementation_complete','{"type": "implementation_complete", "sprint_id": "','archived',1.79819754840304684645e+09,NULL,NULL,0,5,'R-1',NULL,NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_R-1_round_3", "sprint_id": "R-1", "branch_name": "work", "max_rounds": 3, "evaluation_round": 3, "branch": "work"}');
INSERT INTO "messages" VALUES(11,'7187d74b-3a92-40c9-b90b-6b30ebb73831','msg_20261225_111908_7187d74b','coordinator','user','escalation','needs-human-review: R-1: Round 3 failed. All 3 rounds are used.','unread',1.7981975484108006954e+09,NULL,NULL,0,NULL,'R-1',NULL,NULL,NULL,'{"type": "escalation", "sprint_id": "R-1", "branch_name": "work", "max_rounds": 3, "labels": ["needs-human-review"], "evaluation_round": 3, "scores": [41, 42, 43], "reason": "Round 3 failed. All 3 rounds are used.", "test_changes": [], "open_findings": [{"file": "a.go", "line": 3, "function": null, "category": "general", "issue": "Größe is wrong", "suggestion": "Round it", "severity": "medium", "since_round": 1}], "summary": "Sprint R-1 needs a person. Round 3 failed. All 3 rounds are used.\n\nRound 1: fail, 41/100\nRound 2: fail, 42/100\nRound 3: fail, 43/100\n\nFindings that never closed:\n- a.go:3: Größe is wrong (since round 1)\n\nNext:\n  ailang coordinator retry R-1\n  ailang coordinator approve R-1\n  ailang coordinator reject R-1 --feedback \"...\"\n  ailang coordinator cancel R-1"}');
INSERT INTO "messages" VALUES(12,'4277dfd8-b2c7-429d-8189-f69b0d4138df','msg_20261225_111908_4277dfd8','cli','coordinator','evaluation_feedback','{"type": "evaluation_feedback", "sprint_id": "R-1"','read',1.7981975484108006954e+09,1.7981975484108006954e+09,NULL,0,NULL,'R-1',NULL,NULL,NULL,'{"type": "evaluation_feedback", "sprint_id": "R-1", "evaluation_round": 3, "score": 43, "issues": [{"file": "a.go", "line": 3, "issue": "Größe is wrong", "suggestion": "Round it"}]}');
INSERT INTO "messages" VALUES(13,'2bbcda65-fb17-4ab2-b7da-a7397dd37f8d','msg_20261225_111908_2bbcda65','cli','sprint-executor','plan_ready','Sprint M-2 is ready','unread',1.79819754845188331604e+09,NULL,NULL,0,1,'M-2',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_M-2", "sprint_id": "M-2", "branch_name": "coordinator/M-2", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_M-2.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "M-2", "status": "planned", "design_doc": null, "features": [{"id": "F1", "acceptance_criteria": ["test_double passes", "Doubling is fast"], "passes": null}]}}');
INSERT INTO "messages" VALUES(14,'58dd7793-e011-484a-9737-0aa54956e53c','msg_20261225_111908_58dd7793','cli','user','notification','A note','unread',1.79819754846073627477e+09,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'A note');
INSERT INTO "messages" VALUES(15,'b61e0822-4cf8-4e6d-84d3-55d0a8e894ee','msg_20261225_150405_b61e0822','cli','sprint-executor','plan_ready','Sprint P-1 is ready','read',1.79821104544761824605e+09,1.79821104593511128418e+09,NULL,0,1,'P-1',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_P-1", "sprint_id": "P-1", "branch_name": "coordinator/P-1", "base_branch": "main", "sprint_json_path": "sprints/P-1.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(16,'c128d3f9-fedd-4597-8b80-2bbaddb1e294','msg_20261225_150416_c128d3f9','sprint-executor','sprint-evaluator','implementation_complete','Evaluate P-1 (Round 1/3)','read',1798211056.16776,1.79821105679558420177e+09,NULL,0,2,'P-1','eval_P-1_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_P-1_round_1", "sprint_id": "P-1", "branch_name": "coordinator/P-1", "base_branch": "main", "commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "sprint_json_path": "sprints/P-1.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(17,'2bc6db1a-abe4-4e5c-8066-475b12dfbde2','msg_20261225_150418_2bc6db1a','coordinator','user','approval_request','needs-evaluation-approval: P-1 passed with 90/100','unread',1.79821105849099540708e+09,NULL,NULL,0,NULL,'P-1',NULL,NULL,NULL,'{"type": "approval_request", "sprint_id": "P-1", "branch_name": "coordinator/P-1", "base_branch": "main", "commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "sprint_json_path": "sprints/P-1.json", "max_rounds": 3, "labels": ["needs-evaluation-approval"], "evaluation_round": 1, "scores": [90], "reason": null, "test_changes": [], "open_findings": [], "summary": "Sprint P-1 passed round 1 with 90/100.\nThe commit to approve is bbfa82217c6a7ecaf7948bd98038204cc7a3f853.\nCriteria that rest on the executor''s word alone: 1.\n\nRound 1: pass, 90/100\n\nNext:\n  ailang coordinator diff P-1\n  ailang coordinator approve P-1 --commit bbfa82217c6a\n  ailang coordinator reject P-1 --feedback \"...\"\n  ailang coordinator cancel P-1"}');
INSERT INTO "messages" VALUES(18,'862e9547-5563-4abf-b235-e2e4a177ea43','msg_20261225_150419_862e9547','cli','coordinator','plan_ready','Sprint P-2 is ready','read',1.79821105943890714642e+09,1.79821105943890714642e+09,NULL,0,NULL,'P-2',NULL,NULL,NULL,'{"type": "plan_ready", "sprint_id": "P-2", "sprint": {"sprint_id": "P-2", "status": "planned", "design_doc": "design_docs/planned/v0_7/P-2.md", "features": [{"id": "F1", "acceptance_criteria": ["test_double passes", "Doubling is fast"], "passes": null}], "depends_on": ["P-1"]}}');
INSERT INTO "messages" VALUES(19,'fb90d5a1-54dc-43d1-9f27-efb7f75cc70f','msg_20260326_100000_fb90d5a1','cli','user','notification','A note','unread',1.7982110597376821041e+09,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'Imported');
INSERT INTO "messages" VALUES(20,'7a57a05c-c36b-4fed-ac84-12af1adddd8c','msg_20261231_035422_7a57a05c','coordinator','user','notification','The plan issue-1 is ready','unread',1.79868926278995203971e+09,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'Read it: ailang sprint plans issue-1');
CREATE TABLE notifications (
	sprint_id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	step INTEGER NOT NULL, 
	again_at DOUBLE, 
	PRIMARY KEY (sprint_id, target), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "notifications" VALUES('P-1','0123456789abcdef',3,NULL);
CREATE TABLE plans (
	plan_id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	due_at DOUBLE NOT NULL, 
	holder TEXT, 
	leased_until DOUBLE, 
	activity TEXT NOT NULL, 
	log TEXT NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (plan_id)
);
INSERT INTO "plans" VALUES('issue-1','ready',1.798689258978587389e+09,1.79868926278995203971e+09,0.0,NULL,NULL,'[f1701ae33b4c] $ make test','sprint-planner is writing draft 1 of at most 3.
$ cat > /srv/prompts/$AILANG_SPRINT_ID-$AILANG_ROUND; if [ -d /srv/drafts/$AILANG_ROUND ]; then cp -R /srv/drafts/$AILANG_ROUND/. .; fi; echo SPRINT_JSON_PATH: sprint.json
SPRINT_JSON_PATH: sprint.json
Checking draft 1.
[962fb8f7ddeb] $ make test
python3 -m unittest
E
======================================================================
ERROR: test_double (test_double.Test.test_double)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/plan-59408bf4e276/check-962fb8f7ddeb/test_double.py", line 8, in test_double
    self.assertEqual(calc.double(4), 8)
                     ^^^^^^^^^^^
AttributeError: module ''calc'' has no attribute ''double''

----------------------------------------------------------------------
Ran 1 test in 0.016s

FAILED (errors=1)
make: *** [Makefile:2: test] Error 1
[f1701ae33b4c] $ make test
python3 -m unittest
E
======================================================================
ERROR: test_double (test_double.Test.test_double)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/plan-59408bf4e276/check-962fb8f7ddeb/test_double.py", line 8, in test_double
    self.assertEqual(calc.double(617), 1234)
                     ^^^^^^^^^^^
AttributeError: module ''calc'' has no attribute ''double''

----------------------------------------------------------------------
Ran 1 test in 0.006s

FAILED (errors=1)
make: *** [Makefile:2: test] Error 1
','{"plan_id": "issue-1", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/my repo é", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": {"type": "github", "url": "https://git.example.com", "repo": "acme/widgets"}, "auto_merge": false, "stack": false, "config": "/srv/config.yaml", "marker": null}, "request": "Doubling\n\nPlease add `double`.", "by": "maintainer", "issue": {"forge": {"type": "github", "url": "https://git.example.com", "repo": "acme/widgets"}, "number": 1, "url": "https://git.example.com/acme/widgets/issues/1"}, "unattended": true, "state": "ready", "revision": 1, "feedback": [], "attempts": 1, "sprints": [{"sprint_id": "issue-1", "contract": {"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_issue-1.json", "text": "{\n  \"sprint_id\": \"issue-1\",\n  \"description\": \"Add double\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"description\": \"Add `double`.\",\n      \"acceptance_criteria\": [\n        {\n          \"criterion\": \"double doubles\",\n          \"acceptance_tests\": [\n            \"test_double\"\n          ]\n        }\n      ]\n    }\n  ],\n  \"github_issues\": [\n    1\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": [], "overruled": [], "task_format": null, "task_tag": null, "progress_in_plan": false, "references": [], "acceptance": [{"path": "test_double.py", "text": "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n", "before": null, "tests": [{"name": "test_double", "file": "test_double.py", "line": 7, "source": "def test_double(self):\n    self.assertEqual(calc.double(4), 8)", "failure": "AttributeError: module ''calc'' has no attribute ''double''"}], "held_out": "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test_double(self):\n        self.assertEqual(calc.double(617), 1234)\n", "held_out_tests": [{"name": "test_double", "file": "test_double.py", "line": 7, "source": "def test_double(self):\n    self.assertEqual(calc.double(617), 1234)", "failure": ""}], "corrected_from": null}]}, "criteria": [{"criterion": "double doubles", "verification": "checks that the test test_double runs and passes", "tests": ["test_double"]}]}], "written": [], "base_commit": "b6f8feff86a567abbb21d95b4b979fa5d02c0ce0", "drafts": 1, "tried": false, "reason": null}');
CREATE TABLE publications (
	sprint_id TEXT NOT NULL, 
	forge TEXT NOT NULL, 
	marks INTEGER NOT NULL, 
	due_at DOUBLE, 
	holder TEXT, 
	leased_until DOUBLE, 
	data JSON NOT NULL, 
	PRIMARY KEY (sprint_id), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "publications" VALUES('P-1','github http://127.0.0.1:3900 acme/widgets',4,NULL,NULL,NULL,'{"number": 1, "url": "http://127.0.0.1:3900/acme/widgets/pull/1", "created": true, "seen": "[\"open\", \"bbfa82217c6a7ecaf7948bd98038204cc7a3f853\", \"main\", [\"needs-evaluation-approval\"], 1798211058.0]", "comment_id": 1001, "comment_digest": "f644e04e0cc0c1321a0e85b5396eda3c71ed69a1e916c558436bb61ea035f222", "statuses": {"bbfa82217c6a7ecaf7948bd98038204cc7a3f853": "success Round 1: pass, 90/100"}, "shown_step": 3, "showing_step": 3, "watermark": 0, "shown_at": 1798211058.0, "decided": {}, "removed": {}, "approving": null, "forwarded": [], "problem": null, "failures": 0}');
INSERT INTO "publications" VALUES('P-2','github http://127.0.0.1:3900 acme/widgets',1,NULL,NULL,NULL,'{"number": null, "url": null, "created": false, "seen": "", "comment_id": null, "comment_digest": "", "statuses": {}, "shown_step": null, "showing_step": null, "watermark": 0, "shown_at": 0.0, "decided": {}, "removed": {}, "approving": null, "forwarded": [], "problem": null, "failures": 0}');
CREATE TABLE reports (
	sprint_id TEXT NOT NULL, 
	round INTEGER NOT NULL, 
	written BOOLEAN NOT NULL, 
	report JSON NOT NULL, 
	PRIMARY KEY (sprint_id, round), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "reports" VALUES('M-1',1,1,'{"format_version": 1, "sprint_id": "M-1", "evaluation_round": 1, "timestamp": "2026-12-25T11:19:07.634Z", "evaluator": "built-in", "commit": "8e1d048bbde9e4bca1f9dce1305555c47da942da", "base_commit": "a61429db715e336666f9cc99dd117eafa0ab2846", "design_doc": "design_docs/planned/v0_7/M-1.md", "sprint_plan": null, "total_score": 55, "pass_threshold": 70, "result": "fail", "score_breakdown": {"tests_pass": 0, "lint_clean": 10, "acceptance_criteria": 15, "code_quality": 15, "documentation": 15, "design_fidelity": 0}, "score_progression": [55], "hard_fails": [{"condition": "tests_broken", "details": "`make test` exited with 2, failing Test.test_double.", "output_snippet": "python3 -m unittest\n.F\n======================================================================\nFAIL: test_double (test_double.Test.test_double)\n----------------------------------------------------------------------\nTraceback (most recent call last):\n  File \"test_double.py\", line 8, in test_double\n    self.assertEqual(calc.double(4), 8)\nAssertionError: 12 != 8\n\n----------------------------------------------------------------------\nRan 2 tests in 0.001s\n\nFAILED (failures=1)\nmake: *** [Makefile:2: test] Error 1"}], "automated_checks": {"tests_pass": false, "tests_command": "make test", "tests_exit_code": 2, "tests_output": "python3 -m unittest\n.F\n======================================================================\nFAIL: test_double (test_double.Test.test_double)\n----------------------------------------------------------------------\nTraceback (most recent call last):\n  File \"test_double.py\", line 8, in test_double\n    self.assertEqual(calc.double(4), 8)\nAssertionError: 12 != 8\n\n----------------------------------------------------------------------\nRan 2 tests in 0.001s\n\nFAILED (failures=1)\nmake: *** [Makefile:2: test] Error 1", "test_counts": {"passed": 1, "failed": 1, "skipped": 0}, "failing_tests": ["test_double.py::Test.test_double"], "flaky_tests": [], "lint_clean": true, "lint_command": null, "file_sizes_ok": true, "todo_hack_count": 0, "coverage_pct": null}, "acceptance_criteria": [{"feature_id": "F1", "criterion": "test_double passes", "met": false, "basis": "failed", "evidence": "The test test_double fails."}, {"feature_id": "F1", "criterion": "Doubling is fast", "met": true, "basis": "claimed", "evidence": "Only the executor''s word."}], "test_changes": [], "documentation_check": {"changelog_updated": null, "examples_created": null, "design_doc_status": "Planned"}, "design_fidelity": {"score": 0, "notes": "Not judged: no judge is configured."}, "feedback": [{"file": "test_double.py", "line": 8, "function": "test_double", "category": "tests", "issue": "Test.test_double fails: AssertionError: 12 != 8", "suggestion": "Change the code so that it passes, without weakening the test. Check with `make test`.", "severity": "high"}, {"file": "test_double.py", "line": 8, "function": null, "category": "acceptance_criteria", "issue": "F1: ''test_double passes'' is not met. The test test_double fails.", "suggestion": "Make it pass.", "severity": "high"}], "notes": "", "evaluator_report": null}');
INSERT INTO "reports" VALUES('M-1',2,1,'{"format_version": 1, "sprint_id": "M-1", "evaluation_round": 2, "timestamp": "2026-12-25T11:19:07.934Z", "evaluator": "built-in", "commit": "ed9ed2aa9632b5c27afea1617251434a3bb763ff", "base_commit": "a61429db715e336666f9cc99dd117eafa0ab2846", "design_doc": "design_docs/planned/v0_7/M-1.md", "sprint_plan": null, "total_score": 90, "pass_threshold": 70, "result": "pass", "score_breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 15, "documentation": 15, "design_fidelity": 0}, "score_progression": [55, 90], "hard_fails": [], "automated_checks": {"tests_pass": true, "tests_command": "make test", "tests_exit_code": 0, "tests_output": "python3 -m unittest\n..\n----------------------------------------------------------------------\nRan 2 tests in 0.000s\n\nOK", "test_counts": {"passed": 2, "failed": 0, "skipped": 0}, "failing_tests": [], "flaky_tests": [], "lint_clean": true, "lint_command": null, "file_sizes_ok": true, "todo_hack_count": 0, "coverage_pct": null, "holdout": null}, "acceptance_criteria": [{"feature_id": "F1", "criterion": "test_double passes", "met": true, "basis": "verified", "evidence": "test_double in test_double.py ran and passed."}, {"feature_id": "F1", "criterion": "Doubling is fast", "met": true, "basis": "claimed", "evidence": "Only the executor''s word."}], "test_changes": [], "documentation_check": {"changelog_updated": null, "examples_created": null, "design_doc_status": "Planned"}, "design_fidelity": {"score": 0, "notes": "Not judged: no judge is configured."}, "feedback": [], "notes": "", "evaluator_report": null}');
INSERT INTO "reports" VALUES('R-1',1,1,'{"format_version": 1, "sprint_id": "R-1", "evaluation_round": 1, "timestamp": "2026-12-25T11:19:08.374Z", "evaluator": "far-evaluator", "commit": null, "base_commit": null, "design_doc": null, "sprint_plan": null, "total_score": 41, "pass_threshold": 70, "result": "fail", "score_breakdown": {"tests_pass": null, "lint_clean": null, "acceptance_criteria": null, "code_quality": null, "documentation": null, "design_fidelity": null}, "score_progression": [41], "hard_fails": [], "automated_checks": {}, "acceptance_criteria": [], "test_changes": [], "documentation_check": {}, "design_fidelity": {"score": null, "notes": "Left to far-evaluator."}, "feedback": [{"file": "a.go", "line": 3, "function": null, "category": "general", "issue": "Größe is wrong", "suggestion": "Round it", "severity": "medium"}], "notes": "", "evaluator_report": null}');
INSERT INTO "reports" VALUES('R-1',2,1,'{"format_version": 1, "sprint_id": "R-1", "evaluation_round": 2, "timestamp": "2026-12-25T11:19:08.392Z", "evaluator": "far-evaluator", "commit": null, "base_commit": null, "design_doc": null, "sprint_plan": null, "total_score": 42, "pass_threshold": 70, "result": "fail", "score_breakdown": {"tests_pass": null, "lint_clean": null, "acceptance_criteria": null, "code_quality": null, "documentation": null, "design_fidelity": null}, "score_progression": [41, 42], "hard_fails": [], "automated_checks": {}, "acceptance_criteria": [], "test_changes": [], "documentation_check": {}, "design_fidelity": {"score": null, "notes": "Left to far-evaluator."}, "feedback": [{"file": "a.go", "line": 3, "function": null, "category": "general", "issue": "Größe is wrong", "suggestion": "Round it", "severity": "medium"}], "notes": "", "evaluator_report": null}');
INSERT INTO "reports" VALUES('R-1',3,1,'{"format_version": 1, "sprint_id": "R-1", "evaluation_round": 3, "timestamp": "2026-12-25T11:19:08.410Z", "evaluator": "far-evaluator", "commit": null, "base_commit": null, "design_doc": null, "sprint_plan": null, "total_score": 43, "pass_threshold": 70, "result": "fail", "score_breakdown": {"tests_pass": null, "lint_clean": null, "acceptance_criteria": null, "code_quality": null, "documentation": null, "design_fidelity": null}, "score_progression": [41, 42, 43], "hard_fails": [], "automated_checks": {}, "acceptance_criteria": [], "test_changes": [], "documentation_check": {}, "design_fidelity": {"score": null, "notes": "Left to far-evaluator."}, "feedback": [{"file": "a.go", "line": 3, "function": null, "category": "general", "issue": "Größe is wrong", "suggestion": "Round it", "severity": "medium"}], "notes": "", "evaluator_report": null}');
INSERT INTO "reports" VALUES('P-1',1,1,'{"format_version": 1, "sprint_id": "P-1", "evaluation_round": 1, "timestamp": "2026-12-25T15:04:16.935Z", "evaluator": "built-in", "commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "base_commit": "86cafd66f114d6e9f08d17deae4498589d6fd136", "design_doc": null, "sprint_plan": null, "total_score": 90, "pass_threshold": 70, "result": "pass", "score_breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 15, "documentation": 15, "design_fidelity": 0}, "score_progression": [90], "hard_fails": [], "automated_checks": {"tests_pass": true, "tests_command": "make test", "tests_exit_code": 0, "tests_output": "python3 -m unittest\n..\n----------------------------------------------------------------------\nRan 2 tests in 0.001s\n\nOK", "test_counts": {"passed": 2, "failed": 0, "skipped": 0}, "failing_tests": [], "flaky_tests": [], "lint_clean": true, "lint_command": null, "file_sizes_ok": true, "todo_hack_count": 0, "coverage_pct": null, "holdout": null}, "acceptance_criteria": [{"feature_id": "F1", "criterion": "test_double passes", "met": true, "basis": "verified", "evidence": "test_double in test_double.py ran and passed."}, {"feature_id": "F1", "criterion": "Doubling is fast", "met": true, "basis": "claimed", "evidence": "Only the executor''s word."}], "test_changes": [], "documentation_check": {"changelog_updated": null, "examples_created": null, "design_doc_status": null}, "design_fidelity": {"score": 0, "notes": "Not judged: no judge is configured."}, "feedback": [], "notes": "design_docs/planned/v0_7/P-1.md is named by the sprint but does not exist.", "evaluator_report": null}');
CREATE TABLE runs (
	id TEXT NOT NULL, 
	sprint_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	step INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	started_at DOUBLE NOT NULL, 
	ended_at DOUBLE, 
	outcome TEXT, 
	sent JSON NOT NULL, 
	log TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "runs" VALUES('task-9907ff884903','M-1','execute',1,1,1,1.79819754748748517037e+09,1.7981975476235141754e+09,'done','{}','$ if [ -d /srv/rounds/$AILANG_ROUND ]; then cp -R /srv/rounds/$AILANG_ROUND/. .; fi; true
before a61429db715e336666f9cc99dd117eafa0ab2846
HEAD 8e1d048bbde9e4bca1f9dce1305555c47da942da
refs/heads/coordinator/M-1 8e1d048bbde9e4bca1f9dce1305555c47da942da
refs/heads/main a61429db715e336666f9cc99dd117eafa0ab2846
');
INSERT INTO "runs" VALUES('task-6c51675383e4','M-1','evaluate',2,1,1,1.79819754762886166573e+09,1.79819754778955292703e+09,'done','{}','[8e1d048bbde9] $ make test
python3 -m unittest
.F
======================================================================
FAIL: test_double (test_double.Test.test_double)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/task-6c51675383e4/check-8e1d048bbde9/test_double.py", line 8, in test_double
    self.assertEqual(calc.double(4), 8)
AssertionError: 12 != 8

----------------------------------------------------------------------
Ran 2 tests in 0.001s

FAILED (failures=1)
make: *** [Makefile:2: test] Error 1
');
INSERT INTO "runs" VALUES('task-79110af247d0','M-1','execute',3,2,1,1.79819754779359364509e+09,1.79819754792274308198e+09,'done','{}','$ if [ -d /srv/rounds/$AILANG_ROUND ]; then cp -R /srv/rounds/$AILANG_ROUND/. .; fi; true
before 8e1d048bbde9e4bca1f9dce1305555c47da942da
HEAD ed9ed2aa9632b5c27afea1617251434a3bb763ff
refs/heads/coordinator/M-1 ed9ed2aa9632b5c27afea1617251434a3bb763ff
refs/heads/main a61429db715e336666f9cc99dd117eafa0ab2846
');
INSERT INTO "runs" VALUES('task-ad8f1cb17714','M-1','evaluate',4,2,1,1.79819754792815113069e+09,1.79819754830342984201e+09,'done','{}','[ed9ed2aa9632] $ make test
python3 -m unittest
..
----------------------------------------------------------------------
Ran 2 tests in 0.000s

OK
[c795848cd002] $ make test
python3 -m unittest
E
======================================================================
ERROR: test_double (test_double.Test.test_double)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/task-ad8f1cb17714/check-c795848cd002/test_double.py", line 8, in test_double
    self.assertEqual(calc.double(4), 8)
                     ^^^^^^^^^^^
AttributeError: module ''calc'' has no attribute ''double''

----------------------------------------------------------------------
Ran 1 test in 0.001s

FAILED (errors=1)
make: *** [Makefile:2: test] Error 1
[ed9ed2aa9632] $ make test
python3 -m unittest
FF
======================================================================
FAIL: test_add (test_add.Test.test_add)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/task-ad8f1cb17714/check-ed9ed2aa9632/test_add.py", line 8, in test_add
    self.assertEqual(1, 2)
AssertionError: 1 != 2

======================================================================
FAIL: test_double (test_double.Test.test_double)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/task-ad8f1cb17714/check-ed9ed2aa9632/test_double.py", line 8, in test_double
    self.assertEqual(1, 2)
AssertionError: 1 != 2

----------------------------------------------------------------------
Ran 2 tests in 0.001s

FAILED (failures=2)
make: *** [Makefile:2: test] Error 1
');
INSERT INTO "runs" VALUES('task-0b21bcaf35c8','M-1','merge',6,2,1,1.79819754831962847711e+09,1.79819754836201643939e+09,'done','{}','main is now at fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123.
');
INSERT INTO "runs" VALUES('task-0b628c7824d1','P-1','execute',1,1,1,1.79821104593511128418e+09,1.79821105634730243685e+09,'done','{}','Asking local.
> write_file {"path": "calc.py", "content": "def add(a, b):\n    return a + b\n\n\ndef double(x):\n    return 2 * x\n"}
< Wrote calc.py.
> write_file {"path": "test_double.py", "content": "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n"}
< Wrote test_double.py.
> write_file {"path": "sprints/P-1.json", "content": "{\n  \"sprint_id\": \"P-1\",\n  \"status\": \"completed\",\n  \"design_doc\": \"design_docs/planned/v0_7/P-1.md\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"test_double passes\",\n        \"Doubling is fast\"\n      ],\n      \"passes\": true,\n      \"completed\": \"2026-03-26\",\n      \"notes\": \"Done.\"\n    }\n  ]\n}\n"}
< Wrote sprints/P-1.json.
Done.
');
INSERT INTO "runs" VALUES('task-5a641627aef2','P-1','evaluate',2,1,1,1.79821105679558420177e+09,1.79821105870278882985e+09,'done','{}','[bbfa82217c6a] $ make test
python3 -m unittest
..
----------------------------------------------------------------------
Ran 2 tests in 0.001s

OK
[6fa1ae86cf67] $ make test
python3 -m unittest
E
======================================================================
ERROR: test_double (test_double.Test.test_double)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/task-5a641627aef2/check-6fa1ae86cf67/test_double.py", line 8, in test_double
    self.assertEqual(calc.double(4), 8)
                     ^^^^^^^^^^^
AttributeError: module ''calc'' has no attribute ''double''

----------------------------------------------------------------------
Ran 1 test in 0.006s

FAILED (errors=1)
make: *** [Makefile:2: test] Error 1
[bbfa82217c6a] $ make test
python3 -m unittest
FF
======================================================================
FAIL: test_add (test_add.Test.test_add)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/task-5a641627aef2/check-bbfa82217c6a/test_add.py", line 8, in test_add
    self.assertEqual(1, 2)
AssertionError: 1 != 2

======================================================================
FAIL: test_double (test_double.Test.test_double)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/state/sprint-coordinator/runs/task-5a641627aef2/check-bbfa82217c6a/test_double.py", line 8, in test_double
    self.assertEqual(1, 2)
AssertionError: 1 != 2

----------------------------------------------------------------------
Ran 2 tests in 0.006s

FAILED (failures=2)
make: *** [Makefile:2: test] Error 1
');
CREATE TABLE "spending" (
	id INTEGER NOT NULL, 
	sprint_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	input_tokens BIGINT, 
	output_tokens BIGINT, 
	cached_tokens BIGINT, 
	cost_usd DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "spending" VALUES(1,'P-1','task-0b628c7824d1','sprint-executor',1.79821104637267422678e+09,4000,200,1600,0.0044);
INSERT INTO "spending" VALUES(2,'issue-1','plan-59408bf4e276','sprint-planner',1.7986892605540413856e+09,NULL,NULL,NULL,NULL);
CREATE TABLE search_index (
	sprint_id TEXT NOT NULL, 
	as_of DOUBLE NOT NULL, 
	repository TEXT NOT NULL, 
	words TEXT NOT NULL, 
	PRIMARY KEY (sprint_id), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
CREATE TABLE sprints (
	sprint_id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	deadline DOUBLE, 
	claimed BOOLEAN NOT NULL, 
	cause_digest TEXT, 
	cause_message TEXT, 
	data JSON NOT NULL, waiting_group TEXT, 
	PRIMARY KEY (sprint_id)
);
INSERT INTO "sprints" VALUES('M-1','merged',1.79819754747137022015e+09,1.79819754835126829149e+09,NULL,0,NULL,NULL,'{"sprint_id": "M-1", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/widgets", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved"}, "state": "merged", "round": 2, "max_rounds": 3, "step": 7, "attempt": 1, "branch": "coordinator/M-1", "sprint_json_path": ".ailang/state/sprints/sprint_M-1.json", "design_doc_path": "design_docs/planned/v0_7/M-1.md", "commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "judged_commit": "ed9ed2aa9632b5c27afea1617251434a3bb763ff", "fingerprint": "964159c2e5e22af3361187b7880d16b9b5efddaceacb327967f166b8cb220cd9", "judged": true, "seen_commits": ["8e1d048bbde9e4bca1f9dce1305555c47da942da", "ed9ed2aa9632b5c27afea1617251434a3bb763ff", "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123"], "rounds": [{"number": 1, "result": "fail", "score": 55, "commit": "8e1d048bbde9e4bca1f9dce1305555c47da942da", "fingerprint": "4b80ce608e13709049d528c93da9c9041e40fa633c45c24a62f7a60bc18a6f1f", "breakdown": {"tests_pass": 0, "lint_clean": 10, "acceptance_criteria": 15, "code_quality": 15, "documentation": 15, "design_fidelity": 0}, "hard_fails": ["tests_broken"], "findings": [{"file": "test_double.py", "line": 8, "function": "test_double", "category": "tests", "issue": "Test.test_double fails: AssertionError: 12 != 8", "suggestion": "Change the code so that it passes, without weakening the test. Check with `make test`.", "severity": "high"}, {"file": "test_double.py", "line": 8, "function": null, "category": "acceptance_criteria", "issue": "F1: ''test_double passes'' is not met. The test test_double fails.", "suggestion": "Make it pass.", "severity": "high"}], "unproven": 1, "test_changes": []}, {"number": 2, "result": "pass", "score": 90, "commit": "ed9ed2aa9632b5c27afea1617251434a3bb763ff", "fingerprint": "964159c2e5e22af3361187b7880d16b9b5efddaceacb327967f166b8cb220cd9", "breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 15, "documentation": 15, "design_fidelity": 0}, "hard_fails": [], "findings": [], "unproven": 1, "test_changes": []}], "verdict": null, "rechecking": false, "guidance": [], "approval": {"by": "maintainer", "at": "2026-12-25T11:19:08.313Z", "commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "override": false}, "merge_issued": false, "merged_commit": "fa3bf9349cfaaf6226d5c1ece2eb3fa4b521e123", "reason": null, "resume": "implementing"}',NULL);
INSERT INTO "sprints" VALUES('R-1','needs_human_review',1.79819754836874556545e+09,1.7981975484108006954e+09,NULL,0,'474a7b1697957af635e0b3ec431894d384755fddc4c6a8ef4337ad045be1eaf3','4277dfd8-b2c7-429d-8189-f69b0d4138df','{"sprint_id": "R-1", "route": {"executor": {"id": "far-executor", "inbox": "far-executor", "kind": "external", "timeout": 3600.0}, "evaluator": {"id": "far-evaluator", "inbox": "far-evaluator", "kind": "external", "timeout": 3600.0}, "workspace": null, "base_branch": null, "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved"}, "state": "needs_human_review", "round": 3, "max_rounds": 3, "step": 6, "attempt": 1, "branch": "work", "sprint_json_path": null, "design_doc_path": null, "commit": null, "judged_commit": null, "fingerprint": null, "judged": false, "seen_commits": [], "rounds": [{"number": 1, "result": "fail", "score": 41, "commit": null, "fingerprint": null, "breakdown": {"tests_pass": null, "lint_clean": null, "acceptance_criteria": null, "code_quality": null, "documentation": null, "design_fidelity": null}, "hard_fails": [], "findings": [{"file": "a.go", "line": 3, "function": null, "category": "general", "issue": "Größe is wrong", "suggestion": "Round it", "severity": "medium"}], "unproven": 0, "test_changes": []}, {"number": 2, "result": "fail", "score": 42, "commit": null, "fingerprint": null, "breakdown": {"tests_pass": null, "lint_clean": null, "acceptance_criteria": null, "code_quality": null, "documentation": null, "design_fidelity": null}, "hard_fails": [], "findings": [{"file": "a.go", "line": 3, "function": null, "category": "general", "issue": "Größe is wrong", "suggestion": "Round it", "severity": "medium"}], "unproven": 0, "test_changes": []}, {"number": 3, "result": "fail", "score": 43, "commit": null, "fingerprint": null, "breakdown": {"tests_pass": null, "lint_clean": null, "acceptance_criteria": null, "code_quality": null, "documentation": null, "design_fidelity": null}, "hard_fails": [], "findings": [{"file": "a.go", "line": 3, "function": null, "category": "general", "issue": "Größe is wrong", "suggestion": "Round it", "severity": "medium"}], "unproven": 0, "test_changes": []}], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "merge_issued": false, "merged_commit": null, "reason": "Round 3 failed. All 3 rounds are used.", "resume": "implementing"}','decision');
INSERT INTO "sprints" VALUES('M-2','implementing',1.79819754845188331604e+09,1.79819754845188331604e+09,NULL,0,'654166f9cf8061fc193b749259443c9d573c16f60343b591abace3c81edde36c','2bbcda65-fb17-4ab2-b7da-a7397dd37f8d','{"sprint_id": "M-2", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/widgets", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved"}, "state": "implementing", "round": 1, "max_rounds": 3, "step": 1, "attempt": 1, "branch": "coordinator/M-2", "sprint_json_path": ".ailang/state/sprints/sprint_M-2.json", "design_doc_path": null, "commit": null, "judged_commit": null, "fingerprint": null, "judged": false, "seen_commits": [], "rounds": [], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}',NULL);
INSERT INTO "sprints" VALUES('P-1','awaiting_approval',1.79821104544761824605e+09,1.79821105849099540708e+09,NULL,0,NULL,NULL,'{"sprint_id": "P-1", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/widgets", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": {"type": "github", "url": "http://127.0.0.1:3900", "repo": "acme/widgets"}, "auto_merge": false}, "state": "awaiting_approval", "round": 1, "max_rounds": 3, "step": 3, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/P-1", "sprint_json_path": "sprints/P-1.json", "design_doc_path": null, "commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "judged_commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "fingerprint": "4a786417f4f23dd04c8744e13764887646f48f7e38dd3b2563a3f53052a94a02", "judged": true, "seen_commits": ["bbfa82217c6a7ecaf7948bd98038204cc7a3f853"], "rounds": [{"number": 1, "result": "pass", "score": 90, "commit": "bbfa82217c6a7ecaf7948bd98038204cc7a3f853", "fingerprint": "4a786417f4f23dd04c8744e13764887646f48f7e38dd3b2563a3f53052a94a02", "breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 15, "documentation": 15, "design_fidelity": 0}, "hard_fails": [], "findings": [], "unproven": 1, "test_changes": []}], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}','look');
INSERT INTO "sprints" VALUES('P-2','waiting',1.79821105943890714642e+09,1.79821105943890714642e+09,NULL,0,'f50c7f9268dcb38428db4175adfc282bbe86ca7985dc5813992d60cc8d62835b','862e9547-5563-4abf-b235-e2e4a177ea43','{"sprint_id": "P-2", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/widgets", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": {"type": "github", "url": "http://127.0.0.1:3900", "repo": "acme/widgets"}, "auto_merge": false}, "state": "waiting", "round": 1, "max_rounds": 3, "step": 1, "attempt": 1, "waits": 0, "not_before": null, "depends_on": ["P-1"], "awaits": ["P-1"], "branch": "coordinator/P-2", "sprint_json_path": ".ailang/state/sprints/sprint_P-2.json", "design_doc_path": null, "commit": null, "judged_commit": null, "fingerprint": null, "judged": false, "seen_commits": [], "rounds": [], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}',NULL);
CREATE TABLE tokens (
	digest TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	inbox TEXT, 
	run_id TEXT, 
	sprint_id TEXT, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "tokens" VALUES('568df1320923ff0362443f54187f82efb821fc3b1db58f4684561ea30831eb06','agent','far-executor','far-executor',NULL,NULL,1.79819754846522116657e+09);
CREATE UNIQUE INDEX messages_id ON messages (id);
CREATE UNIQUE INDEX messages_message_id ON messages (message_id);
CREATE INDEX messages_inbox ON messages (to_inbox, seq);
CREATE INDEX messages_sender ON messages (from_agent, seq);
CREATE INDEX messages_unread_seq ON messages (seq) WHERE status = 'unread';
CREATE INDEX messages_unread ON messages (to_inbox, seq) WHERE status = 'unread';
CREATE INDEX messages_leased ON messages (leased_until) WHERE leased_until IS NOT NULL;
CREATE INDEX messages_sprint ON messages (sprint_id, step) WHERE sprint_id IS NOT NULL;
CREATE INDEX idempotency_keys_message ON idempotency_keys (message_seq);
CREATE INDEX sprints_state ON sprints (state, updated_at);
CREATE INDEX sprints_deadline ON sprints (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX branches_sprint ON branches (sprint_id);
CREATE INDEX reports_written ON reports (written);
CREATE INDEX events_sprint ON events (sprint_id, seq) WHERE sprint_id IS NOT NULL;
CREATE UNIQUE INDEX jobs_step ON jobs (sprint_id, step);
CREATE INDEX runs_sprint ON runs (sprint_id, started_at);
CREATE INDEX runs_open ON runs (id) WHERE ended_at IS NULL;
CREATE INDEX publications_due ON publications (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX spending_started ON spending (started_at);
CREATE INDEX spending_sprint ON spending (sprint_id);
CREATE INDEX plans_state ON plans (state, updated_at);
CREATE INDEX issues_due ON issues (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX sprints_waiting ON sprints (waiting_group, updated_at) WHERE waiting_group IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',38);
INSERT INTO "sqlite_sequence" VALUES('messages',20);
INSERT INTO "sqlite_sequence" VALUES('jobs',8);
COMMIT;
