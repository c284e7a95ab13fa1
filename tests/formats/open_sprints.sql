BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE branches (
	repository TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	sprint_id TEXT NOT NULL, 
	PRIMARY KEY (repository, branch), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "branches" VALUES('/srv/project','coordinator/S2-P','S2-P');
INSERT INTO "branches" VALUES('/srv/project','coordinator/S4-P','S4-P');
INSERT INTO "branches" VALUES('/srv/project','coordinator/S6-P','S6-P');
INSERT INTO "branches" VALUES('/srv/project','coordinator/S8-P','S8-P');
INSERT INTO "branches" VALUES('/srv/project','coordinator/S10-P','S10-P');
INSERT INTO "branches" VALUES('/srv/project','coordinator/S12-P','S12-P');
INSERT INTO "branches" VALUES('/srv/project','coordinator/S14-P','S14-P');
INSERT INTO "branches" VALUES('/srv/project','coordinator/S16-FP','S16-FP');
CREATE TABLE contracts (
	sprint_id TEXT NOT NULL, 
	contract JSON NOT NULL, 
	progress JSON NOT NULL, 
	PRIMARY KEY (sprint_id), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "contracts" VALUES('S2-P','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S2-P.json", "text": "{\n  \"sprint_id\": \"S2-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{}');
INSERT INTO "contracts" VALUES('S4-P','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S4-P.json", "text": "{\n  \"sprint_id\": \"S4-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{}');
INSERT INTO "contracts" VALUES('S6-P','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S6-P.json", "text": "{\n  \"sprint_id\": \"S6-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{".ailang/state/sprints/sprint_S6-P.json": "{\n  \"sprint_id\": \"S6-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": true\n    }\n  ]\n}\n"}');
INSERT INTO "contracts" VALUES('S8-P','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S8-P.json", "text": "{\n  \"sprint_id\": \"S8-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{".ailang/state/sprints/sprint_S8-P.json": "{\n  \"sprint_id\": \"S8-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": true\n    }\n  ]\n}\n"}');
INSERT INTO "contracts" VALUES('S10-P','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S10-P.json", "text": "{\n  \"sprint_id\": \"S10-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{".ailang/state/sprints/sprint_S10-P.json": "{\n  \"sprint_id\": \"S10-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": true\n    }\n  ]\n}\n"}');
INSERT INTO "contracts" VALUES('S12-P','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S12-P.json", "text": "{\n  \"sprint_id\": \"S12-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{".ailang/state/sprints/sprint_S12-P.json": "{\n  \"sprint_id\": \"S12-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": true\n    }\n  ]\n}\n"}');
INSERT INTO "contracts" VALUES('S14-P','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S14-P.json", "text": "{\n  \"sprint_id\": \"S14-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{".ailang/state/sprints/sprint_S14-P.json": "{\n  \"sprint_id\": \"S14-P\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": true\n    }\n  ]\n}\n"}');
INSERT INTO "contracts" VALUES('S16-FP','{"origin": "submission", "sprint": {"path": ".ailang/state/sprints/sprint_S16-FP.json", "text": "{\n  \"sprint_id\": \"S16-FP\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": null\n    }\n  ]\n}\n", "loose": true}, "design_doc": null, "plan": null, "warnings": [], "granted": []}','{".ailang/state/sprints/sprint_S16-FP.json": "{\n  \"sprint_id\": \"S16-FP\",\n  \"features\": [\n    {\n      \"id\": \"F1\",\n      \"acceptance_criteria\": [\n        \"It is good\"\n      ],\n      \"passes\": true\n    }\n  ]\n}\n"}');
CREATE TABLE events (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	sprint_id TEXT, 
	data JSON NOT NULL
);
INSERT INTO "events" VALUES(1,1.76722560092817568776e+09,'sprint','S2-P','{"sprint_id": "S2-P", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(2,1.76722560092817568776e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000000_95f1ab6e", "sprint_id": "S2-P"}');
INSERT INTO "events" VALUES(3,1.76722560118562746047e+09,'sprint','S4-P','{"sprint_id": "S4-P", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(4,1.76722560118562746047e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000001_2d4efbff", "sprint_id": "S4-P"}');
INSERT INTO "events" VALUES(5,1.7672256013600904942e+09,'sprint','S6-P','{"sprint_id": "S6-P", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(6,1.7672256013600904942e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000001_571d0e86", "sprint_id": "S6-P"}');
INSERT INTO "events" VALUES(7,1.76722560250738501552e+09,'sprint','S6-P','{"sprint_id": "S6-P", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "aee2aad1e47ab6f412a4d92699e68d42fdd1bf69", "detail": null}');
INSERT INTO "events" VALUES(8,1.76722560250738501552e+09,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20260101_000002_053fe579", "sprint_id": "S6-P"}');
INSERT INTO "events" VALUES(9,1.76722560283428740501e+09,'sprint','S8-P','{"sprint_id": "S8-P", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(10,1.76722560283428740501e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000002_b88b1132", "sprint_id": "S8-P"}');
INSERT INTO "events" VALUES(11,1.76722560410064625743e+09,'sprint','S8-P','{"sprint_id": "S8-P", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "8dd67f4d2a6ca176488b387bc9c218c278ccd0c1", "detail": null}');
INSERT INTO "events" VALUES(12,1.76722560410064625743e+09,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20260101_000004_3488a34f", "sprint_id": "S8-P"}');
INSERT INTO "events" VALUES(13,1.76722560439594626431e+09,'sprint','S10-P','{"sprint_id": "S10-P", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(14,1.76722560439594626431e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000004_b51e5ac4", "sprint_id": "S10-P"}');
INSERT INTO "events" VALUES(15,1.76722560584098362925e+09,'sprint','S10-P','{"sprint_id": "S10-P", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "2795217e3878a4d664cd101218174ddf34805c3f", "detail": null}');
INSERT INTO "events" VALUES(16,1.76722560584098362925e+09,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20260101_000005_0d4089be", "sprint_id": "S10-P"}');
INSERT INTO "events" VALUES(17,1.76722560629543733591e+09,'sprint','S10-P','{"sprint_id": "S10-P", "event": "evaluated", "by": "sprint-evaluator", "from": "evaluating", "state": "awaiting_approval", "round": 1, "commit": "2795217e3878a4d664cd101218174ddf34805c3f", "detail": null, "outcome": {"number": 1, "result": "pass", "score": 87, "hard_fails": []}}');
INSERT INTO "events" VALUES(18,1.76722560629543733591e+09,'message',NULL,'{"from_agent": "coordinator", "to_inbox": "user", "message_type": "approval_request", "message_id": "msg_20260101_000006_f8db5dbd", "sprint_id": "S10-P"}');
INSERT INTO "events" VALUES(19,1767225606.63381,'sprint','S12-P','{"sprint_id": "S12-P", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(20,1767225606.63381,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000006_48a72475", "sprint_id": "S12-P"}');
INSERT INTO "events" VALUES(21,1767225608.03207,'sprint','S12-P','{"sprint_id": "S12-P", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "detail": null}');
INSERT INTO "events" VALUES(22,1767225608.03207,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20260101_000008_2cf87ecc", "sprint_id": "S12-P"}');
INSERT INTO "events" VALUES(23,1.76722560847405099865e+09,'sprint','S12-P','{"sprint_id": "S12-P", "event": "evaluated", "by": "sprint-evaluator", "from": "evaluating", "state": "awaiting_approval", "round": 1, "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "detail": null, "outcome": {"number": 1, "result": "pass", "score": 87, "hard_fails": []}}');
INSERT INTO "events" VALUES(24,1.76722560847405099865e+09,'message',NULL,'{"from_agent": "coordinator", "to_inbox": "user", "message_type": "approval_request", "message_id": "msg_20260101_000008_6d409e72", "sprint_id": "S12-P"}');
INSERT INTO "events" VALUES(25,1.76722560885203838353e+09,'sprint','S14-P','{"sprint_id": "S14-P", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(26,1.76722560885203838353e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000008_6882e10c", "sprint_id": "S14-P"}');
INSERT INTO "events" VALUES(27,1.76722561008427071576e+09,'sprint','S14-P','{"sprint_id": "S14-P", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "detail": null}');
INSERT INTO "events" VALUES(28,1.76722561008427071576e+09,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20260101_000010_21e7fc62", "sprint_id": "S14-P"}');
INSERT INTO "events" VALUES(29,1.76722561065877699845e+09,'sprint','S14-P','{"sprint_id": "S14-P", "event": "evaluated", "by": "sprint-evaluator", "from": "evaluating", "state": "awaiting_approval", "round": 1, "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "detail": null, "outcome": {"number": 1, "result": "pass", "score": 87, "hard_fails": []}}');
INSERT INTO "events" VALUES(30,1.76722561065877699845e+09,'message',NULL,'{"from_agent": "coordinator", "to_inbox": "user", "message_type": "approval_request", "message_id": "msg_20260101_000010_6ddf372d", "sprint_id": "S14-P"}');
INSERT INTO "events" VALUES(31,1.7672256109318089485e+09,'sprint','S16-FP','{"sprint_id": "S16-FP", "event": "submit", "by": "cli", "from": "new", "state": "implementing", "round": 1, "commit": null, "detail": null}');
INSERT INTO "events" VALUES(32,1.7672256109318089485e+09,'message',NULL,'{"from_agent": "cli", "to_inbox": "sprint-executor", "message_type": "plan_ready", "message_id": "msg_20260101_000010_47bfa127", "sprint_id": "S16-FP"}');
INSERT INTO "events" VALUES(33,1.76722561214637422562e+09,'sprint','S16-FP','{"sprint_id": "S16-FP", "event": "implementation_complete", "by": "sprint-executor", "from": "implementing", "state": "evaluating", "round": 1, "commit": "a55c2c249127e293fe2e689067eca830bd563903", "detail": null}');
INSERT INTO "events" VALUES(34,1.76722561214637422562e+09,'message',NULL,'{"from_agent": "sprint-executor", "to_inbox": "sprint-evaluator", "message_type": "implementation_complete", "message_id": "msg_20260101_000012_132159e1", "sprint_id": "S16-FP"}');
INSERT INTO "events" VALUES(35,1.76722561269746661185e+09,'sprint','S16-FP','{"sprint_id": "S16-FP", "event": "evaluated", "by": "sprint-evaluator", "from": "evaluating", "state": "implementing", "round": 2, "commit": "a55c2c249127e293fe2e689067eca830bd563903", "detail": null, "outcome": {"number": 1, "result": "fail", "score": 67, "hard_fails": ["tests_broken"]}}');
INSERT INTO "events" VALUES(36,1.76722561269746661185e+09,'message',NULL,'{"from_agent": "sprint-evaluator", "to_inbox": "sprint-executor", "message_type": "evaluation_feedback", "message_id": "msg_20260101_000012_8cc8d180", "sprint_id": "S16-FP"}');
INSERT INTO "events" VALUES(37,1.76722561294885373113e+09,'sprint','S12-P','{"sprint_id": "S12-P", "event": "approve", "by": "admin", "from": "awaiting_approval", "state": "merging", "round": 1, "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "detail": null, "override": false}');
INSERT INTO "events" VALUES(38,1.76722561309434556963e+09,'sprint','S14-P','{"sprint_id": "S14-P", "event": "approve", "by": "admin", "from": "awaiting_approval", "state": "merging", "round": 1, "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "detail": null, "override": false}');
INSERT INTO "events" VALUES(39,1.76722561312998270987e+09,'sprint','S14-P','{"sprint_id": "S14-P", "event": "merge_issued", "by": "coordinator", "from": "merging", "state": "merging", "round": 1, "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "detail": null}');
CREATE TABLE idempotency_keys (
	sender TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	message_seq INTEGER NOT NULL, 
	PRIMARY KEY (sender, "key"), 
	FOREIGN KEY(message_seq) REFERENCES messages (seq) ON DELETE CASCADE
);
CREATE TABLE imports (
	id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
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
INSERT INTO "jobs" VALUES(1,'S2-P','execute','/srv/project',1,1,0,1.76722560092817568776e+09,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(2,'S4-P','execute','/srv/project',1,1,1,1.76722560118562746047e+09,NULL,'7:1767225000:0a1b2c3d:anothermachine',1.76722566120743441583e+09);
INSERT INTO "jobs" VALUES(4,'S6-P','evaluate','/srv/project',2,1,0,1.76722560250738501552e+09,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(6,'S8-P','evaluate','/srv/project',2,1,1,1.76722560410064625743e+09,NULL,'7:1767225000:0a1b2c3d:anothermachine',1.76722566417263650894e+09);
INSERT INTO "jobs" VALUES(15,'S16-FP','execute','/srv/project',3,1,0,1.76722561269746661185e+09,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(16,'S12-P','merge','/srv/project',4,1,0,1.76722561294885373113e+09,'merge /srv/project main',NULL,NULL);
INSERT INTO "jobs" VALUES(17,'S14-P','merge','/srv/project',4,1,1,1.76722561309434556963e+09,'merge /srv/project main','7:1767225000:0a1b2c3d:anothermachine',1.76722567311498856548e+09);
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
INSERT INTO "messages" VALUES(1,'95f1ab6e-5486-44ca-ac56-11b3fb947c99','msg_20260101_000000_95f1ab6e','cli','sprint-executor','plan_ready','Sprint S2-P is ready','unread',1.76722560092817568776e+09,NULL,NULL,0,1,'S2-P',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S2-P", "sprint_id": "S2-P", "branch_name": "coordinator/S2-P", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S2-P.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S2-P", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(2,'2d4efbff-bcac-4776-b3fd-dac225bb4a07','msg_20260101_000001_2d4efbff','cli','sprint-executor','plan_ready','Sprint S4-P is ready','read',1.76722560118562746047e+09,1.76722560121245098117e+09,NULL,0,1,'S4-P',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S4-P", "sprint_id": "S4-P", "branch_name": "coordinator/S4-P", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S4-P.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S4-P", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(3,'571d0e86-f656-4efc-8326-52460cff20cb','msg_20260101_000001_571d0e86','cli','sprint-executor','plan_ready','Sprint S6-P is ready','read',1.7672256013600904942e+09,1.76722560138952684404e+09,NULL,0,1,'S6-P',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S6-P", "sprint_id": "S6-P", "branch_name": "coordinator/S6-P", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S6-P.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S6-P", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(4,'053fe579-1d27-44b2-93a4-aebf60f10dbe','msg_20260101_000002_053fe579','sprint-executor','sprint-evaluator','implementation_complete','Evaluate S6-P (Round 1/3)','unread',1.76722560250738501552e+09,NULL,NULL,0,2,'S6-P','eval_S6-P_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_S6-P_round_1", "sprint_id": "S6-P", "branch_name": "coordinator/S6-P", "base_branch": "main", "commit": "aee2aad1e47ab6f412a4d92699e68d42fdd1bf69", "sprint_json_path": ".ailang/state/sprints/sprint_S6-P.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(5,'b88b1132-1315-4990-a532-153a8de40df3','msg_20260101_000002_b88b1132','cli','sprint-executor','plan_ready','Sprint S8-P is ready','read',1.76722560283428740501e+09,1.7672256028637301922e+09,NULL,0,1,'S8-P',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S8-P", "sprint_id": "S8-P", "branch_name": "coordinator/S8-P", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S8-P.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S8-P", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(6,'3488a34f-4d0b-4cc4-8b0a-e14441a520de','msg_20260101_000004_3488a34f','sprint-executor','sprint-evaluator','implementation_complete','Evaluate S8-P (Round 1/3)','read',1.76722560410064625743e+09,1.76722560417448472979e+09,NULL,0,2,'S8-P','eval_S8-P_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_S8-P_round_1", "sprint_id": "S8-P", "branch_name": "coordinator/S8-P", "base_branch": "main", "commit": "8dd67f4d2a6ca176488b387bc9c218c278ccd0c1", "sprint_json_path": ".ailang/state/sprints/sprint_S8-P.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(7,'b51e5ac4-4caf-4735-a14c-25298a2ae0f9','msg_20260101_000004_b51e5ac4','cli','sprint-executor','plan_ready','Sprint S10-P is ready','read',1.76722560439594626431e+09,1.76722560449750232692e+09,NULL,0,1,'S10-P',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S10-P", "sprint_id": "S10-P", "branch_name": "coordinator/S10-P", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S10-P.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S10-P", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(8,'0d4089be-7792-41a9-b321-5cd2b2e3e826','msg_20260101_000005_0d4089be','sprint-executor','sprint-evaluator','implementation_complete','Evaluate S10-P (Round 1/3)','read',1.76722560584098362925e+09,1.76722560594487047196e+09,NULL,0,2,'S10-P','eval_S10-P_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_S10-P_round_1", "sprint_id": "S10-P", "branch_name": "coordinator/S10-P", "base_branch": "main", "commit": "2795217e3878a4d664cd101218174ddf34805c3f", "sprint_json_path": ".ailang/state/sprints/sprint_S10-P.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(9,'f8db5dbd-f3fe-4009-b8c4-0d14e02a632a','msg_20260101_000006_f8db5dbd','coordinator','user','approval_request','needs-evaluation-approval: S10-P passed with 87/100','unread',1.76722560629543733591e+09,NULL,NULL,0,NULL,'S10-P',NULL,NULL,NULL,'{"type": "approval_request", "sprint_id": "S10-P", "branch_name": "coordinator/S10-P", "base_branch": "main", "commit": "2795217e3878a4d664cd101218174ddf34805c3f", "sprint_json_path": ".ailang/state/sprints/sprint_S10-P.json", "max_rounds": 3, "labels": ["needs-evaluation-approval"], "evaluation_round": 1, "scores": [87], "reason": null, "test_changes": [], "open_findings": [{"file": ".ailang/state/sprints/sprint_S10-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low", "since_round": 1}], "summary": "Sprint S10-P passed round 1 with 87/100.\nThe commit to approve is 2795217e3878a4d664cd101218174ddf34805c3f.\nCriteria that rest on the executor''s word alone: 1.\n\nRound 1: pass, 87/100\n\nFindings that never closed:\n- .ailang/state/sprints/sprint_S10-P.json:5: The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed. (since round 1)\n\nNext:\n  ailang coordinator diff S10-P\n  ailang coordinator approve S10-P --commit 2795217e3878\n  ailang coordinator reject S10-P --feedback \"...\"\n  ailang coordinator cancel S10-P"}');
INSERT INTO "messages" VALUES(10,'48a72475-8deb-4c5f-b71b-4b3fc182b058','msg_20260101_000006_48a72475','cli','sprint-executor','plan_ready','Sprint S12-P is ready','read',1767225606.63381,1.76722560678879928586e+09,NULL,0,1,'S12-P',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S12-P", "sprint_id": "S12-P", "branch_name": "coordinator/S12-P", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S12-P.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S12-P", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(11,'2cf87ecc-3e0d-40c9-8b28-3394196153cf','msg_20260101_000008_2cf87ecc','sprint-executor','sprint-evaluator','implementation_complete','Evaluate S12-P (Round 1/3)','read',1767225608.03207,1.76722560810342526433e+09,NULL,0,2,'S12-P','eval_S12-P_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_S12-P_round_1", "sprint_id": "S12-P", "branch_name": "coordinator/S12-P", "base_branch": "main", "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "sprint_json_path": ".ailang/state/sprints/sprint_S12-P.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(12,'6d409e72-c6f6-4eaf-a08b-10b1a36d7976','msg_20260101_000008_6d409e72','coordinator','user','approval_request','needs-evaluation-approval: S12-P passed with 87/100','unread',1.76722560847405099865e+09,NULL,NULL,0,NULL,'S12-P',NULL,NULL,NULL,'{"type": "approval_request", "sprint_id": "S12-P", "branch_name": "coordinator/S12-P", "base_branch": "main", "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "sprint_json_path": ".ailang/state/sprints/sprint_S12-P.json", "max_rounds": 3, "labels": ["needs-evaluation-approval"], "evaluation_round": 1, "scores": [87], "reason": null, "test_changes": [], "open_findings": [{"file": ".ailang/state/sprints/sprint_S12-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low", "since_round": 1}], "summary": "Sprint S12-P passed round 1 with 87/100.\nThe commit to approve is 3005907543f7f5e54ae031a201a25cb487c0d2ed.\nCriteria that rest on the executor''s word alone: 1.\n\nRound 1: pass, 87/100\n\nFindings that never closed:\n- .ailang/state/sprints/sprint_S12-P.json:5: The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed. (since round 1)\n\nNext:\n  ailang coordinator diff S12-P\n  ailang coordinator approve S12-P --commit 3005907543f7\n  ailang coordinator reject S12-P --feedback \"...\"\n  ailang coordinator cancel S12-P"}');
INSERT INTO "messages" VALUES(13,'6882e10c-f234-4d0f-a54a-1cf992f8529a','msg_20260101_000008_6882e10c','cli','sprint-executor','plan_ready','Sprint S14-P is ready','read',1.76722560885203838353e+09,1.76722560893410158156e+09,NULL,0,1,'S14-P',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S14-P", "sprint_id": "S14-P", "branch_name": "coordinator/S14-P", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S14-P.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S14-P", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(14,'21e7fc62-5f14-4745-bf87-33da1a358469','msg_20260101_000010_21e7fc62','sprint-executor','sprint-evaluator','implementation_complete','Evaluate S14-P (Round 1/3)','read',1.76722561008427071576e+09,1.76722561023730492593e+09,NULL,0,2,'S14-P','eval_S14-P_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_S14-P_round_1", "sprint_id": "S14-P", "branch_name": "coordinator/S14-P", "base_branch": "main", "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "sprint_json_path": ".ailang/state/sprints/sprint_S14-P.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(15,'6ddf372d-54ba-4581-9170-829ab49f5ea6','msg_20260101_000010_6ddf372d','coordinator','user','approval_request','needs-evaluation-approval: S14-P passed with 87/100','unread',1.76722561065877699845e+09,NULL,NULL,0,NULL,'S14-P',NULL,NULL,NULL,'{"type": "approval_request", "sprint_id": "S14-P", "branch_name": "coordinator/S14-P", "base_branch": "main", "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "sprint_json_path": ".ailang/state/sprints/sprint_S14-P.json", "max_rounds": 3, "labels": ["needs-evaluation-approval"], "evaluation_round": 1, "scores": [87], "reason": null, "test_changes": [], "open_findings": [{"file": ".ailang/state/sprints/sprint_S14-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low", "since_round": 1}], "summary": "Sprint S14-P passed round 1 with 87/100.\nThe commit to approve is debb370c9c7411368538b5c442e89f7a71aad32e.\nCriteria that rest on the executor''s word alone: 1.\n\nRound 1: pass, 87/100\n\nFindings that never closed:\n- .ailang/state/sprints/sprint_S14-P.json:5: The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed. (since round 1)\n\nNext:\n  ailang coordinator diff S14-P\n  ailang coordinator approve S14-P --commit debb370c9c74\n  ailang coordinator reject S14-P --feedback \"...\"\n  ailang coordinator cancel S14-P"}');
INSERT INTO "messages" VALUES(16,'47bfa127-a73c-47c2-b3d9-e7753fcb94a3','msg_20260101_000010_47bfa127','cli','sprint-executor','plan_ready','Sprint S16-FP is ready','read',1.7672256109318089485e+09,1.7672256110120322704e+09,NULL,0,1,'S16-FP',NULL,NULL,NULL,'{"type": "plan_ready", "correlation_id": "sprint_S16-FP", "sprint_id": "S16-FP", "branch_name": "coordinator/S16-FP", "base_branch": "main", "sprint_json_path": ".ailang/state/sprints/sprint_S16-FP.json", "max_rounds": 3, "evaluation_round": 1, "sprint": {"sprint_id": "S16-FP", "features": [{"id": "F1", "acceptance_criteria": ["It is good"], "passes": null}]}}');
INSERT INTO "messages" VALUES(17,'132159e1-ac1b-415c-a94e-15b04a431d55','msg_20260101_000012_132159e1','sprint-executor','sprint-evaluator','implementation_complete','Evaluate S16-FP (Round 1/3)','read',1.76722561214637422562e+09,1.76722561225319051746e+09,NULL,0,2,'S16-FP','eval_S16-FP_round_1',NULL,NULL,'{"type": "implementation_complete", "correlation_id": "eval_S16-FP_round_1", "sprint_id": "S16-FP", "branch_name": "coordinator/S16-FP", "base_branch": "main", "commit": "a55c2c249127e293fe2e689067eca830bd563903", "sprint_json_path": ".ailang/state/sprints/sprint_S16-FP.json", "max_rounds": 3, "evaluation_round": 1}');
INSERT INTO "messages" VALUES(18,'8cc8d180-070f-4b06-af28-3d208064677a','msg_20260101_000012_8cc8d180','sprint-evaluator','sprint-executor','evaluation_feedback','Evaluation Failed (Round 1/3)','unread',1.76722561269746661185e+09,NULL,NULL,0,3,'S16-FP','eval_S16-FP_round_1',NULL,NULL,'{"type": "evaluation_feedback", "correlation_id": "eval_S16-FP_round_1", "sprint_id": "S16-FP", "branch_name": "coordinator/S16-FP", "base_branch": "main", "commit": "a55c2c249127e293fe2e689067eca830bd563903", "sprint_json_path": ".ailang/state/sprints/sprint_S16-FP.json", "max_rounds": 3, "evaluation_round": 1, "next_round": 2, "score": 67, "hard_fails": ["tests_broken"], "issues": [{"file": null, "line": null, "function": null, "category": "tests", "issue": "`! grep -r bad work` exited with 1. Its output ends: work/S16-FP.txt:bad 1", "suggestion": "Make `! grep -r bad work` exit 0 in a clean checkout.", "severity": "high"}, {"file": ".ailang/state/sprints/sprint_S16-FP.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}]}');
CREATE TABLE notifications (
	sprint_id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	step INTEGER NOT NULL, 
	again_at DOUBLE, 
	PRIMARY KEY (sprint_id, target), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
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
CREATE TABLE reports (
	sprint_id TEXT NOT NULL, 
	round INTEGER NOT NULL, 
	written BOOLEAN NOT NULL, 
	report JSON NOT NULL, 
	PRIMARY KEY (sprint_id, round), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "reports" VALUES('S10-P',1,1,'{"format_version": 1, "sprint_id": "S10-P", "evaluation_round": 1, "timestamp": "2026-01-01T00:00:06.063Z", "evaluator": "built-in", "commit": "2795217e3878a4d664cd101218174ddf34805c3f", "base_commit": "1ab761b1a203b19e86dd4df5008f069981ffe252", "design_doc": null, "sprint_plan": null, "total_score": 87, "pass_threshold": 50, "result": "pass", "score_breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "score_progression": [87], "hard_fails": [], "automated_checks": {"tests_pass": true, "tests_command": "! grep -r bad work", "tests_exit_code": 0, "tests_output": "", "test_counts": null, "failing_tests": [], "flaky_tests": [], "lint_clean": true, "lint_command": null, "file_sizes_ok": true, "todo_hack_count": 0, "coverage_pct": null, "holdout": null}, "acceptance_criteria": [{"feature_id": "F1", "criterion": "It is good", "met": true, "basis": "claimed", "evidence": "Only the executor''s word."}], "test_changes": [], "documentation_check": {"changelog_updated": null, "examples_created": null, "design_doc_status": null}, "design_fidelity": {"score": 0, "notes": "Not judged: no judge is configured."}, "feedback": [{"file": ".ailang/state/sprints/sprint_S10-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "notes": "Only the exit code of the tests is known. That rules out the comparison test by test, reruns of flaky tests, and proof that a named test ran. Have it write JUnit XML for those.", "evaluator_report": null}');
INSERT INTO "reports" VALUES('S12-P',1,1,'{"format_version": 1, "sprint_id": "S12-P", "evaluation_round": 1, "timestamp": "2026-01-01T00:00:08.211Z", "evaluator": "built-in", "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "base_commit": "1ab761b1a203b19e86dd4df5008f069981ffe252", "design_doc": null, "sprint_plan": null, "total_score": 87, "pass_threshold": 50, "result": "pass", "score_breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "score_progression": [87], "hard_fails": [], "automated_checks": {"tests_pass": true, "tests_command": "! grep -r bad work", "tests_exit_code": 0, "tests_output": "", "test_counts": null, "failing_tests": [], "flaky_tests": [], "lint_clean": true, "lint_command": null, "file_sizes_ok": true, "todo_hack_count": 0, "coverage_pct": null, "holdout": null}, "acceptance_criteria": [{"feature_id": "F1", "criterion": "It is good", "met": true, "basis": "claimed", "evidence": "Only the executor''s word."}], "test_changes": [], "documentation_check": {"changelog_updated": null, "examples_created": null, "design_doc_status": null}, "design_fidelity": {"score": 0, "notes": "Not judged: no judge is configured."}, "feedback": [{"file": ".ailang/state/sprints/sprint_S12-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "notes": "Only the exit code of the tests is known. That rules out the comparison test by test, reruns of flaky tests, and proof that a named test ran. Have it write JUnit XML for those.", "evaluator_report": null}');
INSERT INTO "reports" VALUES('S14-P',1,1,'{"format_version": 1, "sprint_id": "S14-P", "evaluation_round": 1, "timestamp": "2026-01-01T00:00:10.388Z", "evaluator": "built-in", "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "base_commit": "1ab761b1a203b19e86dd4df5008f069981ffe252", "design_doc": null, "sprint_plan": null, "total_score": 87, "pass_threshold": 50, "result": "pass", "score_breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "score_progression": [87], "hard_fails": [], "automated_checks": {"tests_pass": true, "tests_command": "! grep -r bad work", "tests_exit_code": 0, "tests_output": "", "test_counts": null, "failing_tests": [], "flaky_tests": [], "lint_clean": true, "lint_command": null, "file_sizes_ok": true, "todo_hack_count": 0, "coverage_pct": null, "holdout": null}, "acceptance_criteria": [{"feature_id": "F1", "criterion": "It is good", "met": true, "basis": "claimed", "evidence": "Only the executor''s word."}], "test_changes": [], "documentation_check": {"changelog_updated": null, "examples_created": null, "design_doc_status": null}, "design_fidelity": {"score": 0, "notes": "Not judged: no judge is configured."}, "feedback": [{"file": ".ailang/state/sprints/sprint_S14-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "notes": "Only the exit code of the tests is known. That rules out the comparison test by test, reruns of flaky tests, and proof that a named test ran. Have it write JUnit XML for those.", "evaluator_report": null}');
INSERT INTO "reports" VALUES('S16-FP',1,1,'{"format_version": 1, "sprint_id": "S16-FP", "evaluation_round": 1, "timestamp": "2026-01-01T00:00:12.338Z", "evaluator": "built-in", "commit": "a55c2c249127e293fe2e689067eca830bd563903", "base_commit": "1ab761b1a203b19e86dd4df5008f069981ffe252", "design_doc": null, "sprint_plan": null, "total_score": 67, "pass_threshold": 50, "result": "fail", "score_breakdown": {"tests_pass": 0, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "score_progression": [67], "hard_fails": [{"condition": "tests_broken", "details": "`! grep -r bad work` exited with 1.", "output_snippet": "work/S16-FP.txt:bad 1"}], "automated_checks": {"tests_pass": false, "tests_command": "! grep -r bad work", "tests_exit_code": 1, "tests_output": "work/S16-FP.txt:bad 1", "test_counts": null, "failing_tests": [], "flaky_tests": [], "lint_clean": true, "lint_command": null, "file_sizes_ok": true, "todo_hack_count": 0, "coverage_pct": null}, "acceptance_criteria": [{"feature_id": "F1", "criterion": "It is good", "met": true, "basis": "claimed", "evidence": "Only the executor''s word."}], "test_changes": [], "documentation_check": {"changelog_updated": null, "examples_created": null, "design_doc_status": null}, "design_fidelity": {"score": 0, "notes": "Not judged: no judge is configured."}, "feedback": [{"file": null, "line": null, "function": null, "category": "tests", "issue": "`! grep -r bad work` exited with 1. Its output ends: work/S16-FP.txt:bad 1", "suggestion": "Make `! grep -r bad work` exit 0 in a clean checkout.", "severity": "high"}, {"file": ".ailang/state/sprints/sprint_S16-FP.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "notes": "", "evaluator_report": null}');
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
INSERT INTO "runs" VALUES('task-6b8bc0fcfd3c','S4-P','execute',1,1,1,1.76722560121245098117e+09,NULL,NULL,'{}','');
INSERT INTO "runs" VALUES('task-8db62cd9d733','S6-P','execute',1,1,1,1.76722560138952684404e+09,1.767225602572024107e+09,'done','{}','$ 
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i ''s/"passes": null/"passes": true/'' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"

');
INSERT INTO "runs" VALUES('task-7fde5ba0ddf2','S8-P','execute',1,1,1,1.7672256028637301922e+09,1.76722560416420459744e+09,'done','{}','$ 
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i ''s/"passes": null/"passes": true/'' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"

');
INSERT INTO "runs" VALUES('task-593197c6957b','S8-P','evaluate',2,1,1,1.76722560417448472979e+09,NULL,NULL,'{}','');
INSERT INTO "runs" VALUES('task-19b773ecf1eb','S10-P','execute',1,1,1,1.76722560449750232692e+09,1.76722560592133307458e+09,'done','{}','$ 
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i ''s/"passes": null/"passes": true/'' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"

');
INSERT INTO "runs" VALUES('task-cdefd5b2b335','S10-P','evaluate',2,1,1,1.76722560594487047196e+09,1.76722560637585234637e+09,'done','{}','[2795217e3878] $ ! grep -r bad work
');
INSERT INTO "runs" VALUES('task-b4be585202a0','S12-P','execute',1,1,1,1.76722560678879928586e+09,1.76722560809070825581e+09,'done','{}','$ 
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i ''s/"passes": null/"passes": true/'' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"

');
INSERT INTO "runs" VALUES('task-32e7c74dfd07','S12-P','evaluate',2,1,1,1.76722560810342526433e+09,1.76722560851171779628e+09,'done','{}','[3005907543f7] $ ! grep -r bad work
');
INSERT INTO "runs" VALUES('task-052ee68547e4','S14-P','execute',1,1,1,1.76722560893410158156e+09,1.76722561021354079248e+09,'done','{}','$ 
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i ''s/"passes": null/"passes": true/'' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"

');
INSERT INTO "runs" VALUES('task-0331a37b1667','S14-P','evaluate',2,1,1,1.76722561023730492593e+09,1.76722561070857048029e+09,'done','{}','[debb370c9c74] $ ! grep -r bad work
');
INSERT INTO "runs" VALUES('task-8c4b3fee8d07','S16-FP','execute',1,1,1,1.7672256110120322704e+09,1.76722561223296499252e+09,'done','{}','$ 
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i ''s/"passes": null/"passes": true/'' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"

');
INSERT INTO "runs" VALUES('task-59b9d20dba6e','S16-FP','evaluate',2,1,1,1.76722561225319051746e+09,1.76722561280757713315e+09,'done','{}','[a55c2c249127] $ ! grep -r bad work
work/S16-FP.txt:bad 1
[1ab761b1a203] $ ! grep -r bad work
');
INSERT INTO "runs" VALUES('task-30d03c7d4d06','S14-P','merge',4,1,1,1.76722561311998105047e+09,NULL,NULL,'{}','');
CREATE TABLE spending (
	id INTEGER NOT NULL, 
	sprint_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	input_tokens BIGINT, 
	output_tokens BIGINT, 
	cached_tokens BIGINT, 
	cost_usd DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(sprint_id) REFERENCES sprints (sprint_id)
);
INSERT INTO "spending" VALUES(1,'S6-P','task-8db62cd9d733','sprint-executor',1.76722560182297110551e+09,NULL,NULL,NULL,NULL);
INSERT INTO "spending" VALUES(2,'S8-P','task-7fde5ba0ddf2','sprint-executor',1.76722560337358784677e+09,NULL,NULL,NULL,NULL);
INSERT INTO "spending" VALUES(3,'S10-P','task-19b773ecf1eb','sprint-executor',1.76722560509832453726e+09,NULL,NULL,NULL,NULL);
INSERT INTO "spending" VALUES(4,'S12-P','task-b4be585202a0','sprint-executor',1.7672256072757203579e+09,NULL,NULL,NULL,NULL);
INSERT INTO "spending" VALUES(5,'S14-P','task-052ee68547e4','sprint-executor',1.76722560931851577757e+09,NULL,NULL,NULL,NULL);
INSERT INTO "spending" VALUES(6,'S16-FP','task-8c4b3fee8d07','sprint-executor',1.76722561146189069752e+09,NULL,NULL,NULL,NULL);
CREATE TABLE sprints (
	sprint_id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	deadline DOUBLE, 
	claimed BOOLEAN NOT NULL, 
	cause_digest TEXT, 
	cause_message TEXT, 
	data JSON NOT NULL, 
	PRIMARY KEY (sprint_id)
);
INSERT INTO "sprints" VALUES('S2-P','implementing',1.76722560092817568776e+09,1.76722560092817568776e+09,NULL,0,'fc82db8c636f0ffd5c16b84a2857be4be135ea72120f7b33fbf7d64be19e1bff','95f1ab6e-5486-44ca-ac56-11b3fb947c99','{"sprint_id": "S2-P", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "implementing", "round": 1, "max_rounds": 3, "step": 1, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S2-P", "sprint_json_path": ".ailang/state/sprints/sprint_S2-P.json", "design_doc_path": null, "commit": null, "judged_commit": null, "fingerprint": null, "judged": false, "seen_commits": [], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}');
INSERT INTO "sprints" VALUES('S4-P','implementing',1.76722560118562746047e+09,1.76722560118562746047e+09,NULL,0,'46cc0a267010c792e52df67852963929acab90eb89fabb62a85d8c817bbe0c1e','2d4efbff-bcac-4776-b3fd-dac225bb4a07','{"sprint_id": "S4-P", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "implementing", "round": 1, "max_rounds": 3, "step": 1, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S4-P", "sprint_json_path": ".ailang/state/sprints/sprint_S4-P.json", "design_doc_path": null, "commit": null, "judged_commit": null, "fingerprint": null, "judged": false, "seen_commits": [], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}');
INSERT INTO "sprints" VALUES('S6-P','evaluating',1.7672256013600904942e+09,1.76722560250738501552e+09,NULL,0,NULL,NULL,'{"sprint_id": "S6-P", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "evaluating", "round": 1, "max_rounds": 3, "step": 2, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S6-P", "sprint_json_path": ".ailang/state/sprints/sprint_S6-P.json", "design_doc_path": null, "commit": "aee2aad1e47ab6f412a4d92699e68d42fdd1bf69", "judged_commit": null, "fingerprint": "94f37bdc812c1bda821e99a7a30dac9f8e3960723cc3551b19578b7b5c81bc96", "judged": false, "seen_commits": ["aee2aad1e47ab6f412a4d92699e68d42fdd1bf69"], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}');
INSERT INTO "sprints" VALUES('S8-P','evaluating',1.76722560283428740501e+09,1.76722560410064625743e+09,NULL,0,NULL,NULL,'{"sprint_id": "S8-P", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "evaluating", "round": 1, "max_rounds": 3, "step": 2, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S8-P", "sprint_json_path": ".ailang/state/sprints/sprint_S8-P.json", "design_doc_path": null, "commit": "8dd67f4d2a6ca176488b387bc9c218c278ccd0c1", "judged_commit": null, "fingerprint": "f73cc168522a43c97f9aa7c78ec3031e4f005d0a8c326655f2d7bfac19ee8fd7", "judged": false, "seen_commits": ["8dd67f4d2a6ca176488b387bc9c218c278ccd0c1"], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}');
INSERT INTO "sprints" VALUES('S10-P','awaiting_approval',1.76722560439594626431e+09,1.76722560629543733591e+09,NULL,0,NULL,NULL,'{"sprint_id": "S10-P", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "awaiting_approval", "round": 1, "max_rounds": 3, "step": 3, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S10-P", "sprint_json_path": ".ailang/state/sprints/sprint_S10-P.json", "design_doc_path": null, "commit": "2795217e3878a4d664cd101218174ddf34805c3f", "judged_commit": "2795217e3878a4d664cd101218174ddf34805c3f", "fingerprint": "d73e0a1db0d813c465c72ecd18455c3dfe102125c181b99b9abc940acc7beb10", "judged": true, "seen_commits": ["2795217e3878a4d664cd101218174ddf34805c3f"], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [{"number": 1, "result": "pass", "score": 87, "commit": "2795217e3878a4d664cd101218174ddf34805c3f", "fingerprint": "d73e0a1db0d813c465c72ecd18455c3dfe102125c181b99b9abc940acc7beb10", "breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "hard_fails": [], "findings": [{"file": ".ailang/state/sprints/sprint_S10-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "unproven": 1, "all_shown": false, "test_changes": []}], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}');
INSERT INTO "sprints" VALUES('S12-P','merging',1767225606.63381,1.76722561294885373113e+09,NULL,0,NULL,NULL,'{"sprint_id": "S12-P", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "merging", "round": 1, "max_rounds": 3, "step": 4, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S12-P", "sprint_json_path": ".ailang/state/sprints/sprint_S12-P.json", "design_doc_path": null, "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "judged_commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "fingerprint": "ca50771e24cd73a39f26d818012d0b94b0bb44e1353e2ed245ef3acee91a6a4b", "judged": true, "seen_commits": ["3005907543f7f5e54ae031a201a25cb487c0d2ed"], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [{"number": 1, "result": "pass", "score": 87, "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "fingerprint": "ca50771e24cd73a39f26d818012d0b94b0bb44e1353e2ed245ef3acee91a6a4b", "breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "hard_fails": [], "findings": [{"file": ".ailang/state/sprints/sprint_S12-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "unproven": 1, "all_shown": false, "test_changes": []}], "verdict": null, "rechecking": false, "guidance": [], "approval": {"by": "admin", "at": "2026-01-01T00:00:12.948Z", "commit": "3005907543f7f5e54ae031a201a25cb487c0d2ed", "override": false}, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}');
INSERT INTO "sprints" VALUES('S14-P','merging',1.76722560885203838353e+09,1.76722561312998270987e+09,NULL,0,NULL,NULL,'{"sprint_id": "S14-P", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "merging", "round": 1, "max_rounds": 3, "step": 4, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S14-P", "sprint_json_path": ".ailang/state/sprints/sprint_S14-P.json", "design_doc_path": null, "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "judged_commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "fingerprint": "c1f77b24fa6f3e9240165514ef73056fd9aa870ee28ac797554a446e04c3f31f", "judged": true, "seen_commits": ["debb370c9c7411368538b5c442e89f7a71aad32e"], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [{"number": 1, "result": "pass", "score": 87, "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "fingerprint": "c1f77b24fa6f3e9240165514ef73056fd9aa870ee28ac797554a446e04c3f31f", "breakdown": {"tests_pass": 20, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "hard_fails": [], "findings": [{"file": ".ailang/state/sprints/sprint_S14-P.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "unproven": 1, "all_shown": false, "test_changes": []}], "verdict": null, "rechecking": false, "guidance": [], "approval": {"by": "admin", "at": "2026-01-01T00:00:13.094Z", "commit": "debb370c9c7411368538b5c442e89f7a71aad32e", "override": false}, "attended": false, "held": null, "merge_issued": true, "merged_commit": null, "reason": null, "resume": "implementing"}');
INSERT INTO "sprints" VALUES('S16-FP','implementing',1.7672256109318089485e+09,1.76722561269746661185e+09,NULL,0,NULL,NULL,'{"sprint_id": "S16-FP", "route": {"executor": {"id": "sprint-executor", "inbox": "sprint-executor", "kind": "launched", "timeout": 3600.0}, "evaluator": {"id": "sprint-evaluator", "inbox": "sprint-evaluator", "kind": "builtin", "timeout": 3600.0}, "workspace": "/srv/project", "base_branch": "main", "max_attempts": 3, "needs_label": "needs-evaluation-approval", "approved_label": "evaluation-approved", "forge": null, "auto_merge": false, "config": "/srv/config.yaml", "marker": "8a43684d-7612-4a1e-bcd1-390ea7876093"}, "state": "implementing", "round": 2, "max_rounds": 3, "step": 3, "attempt": 1, "waits": 0, "not_before": null, "depends_on": [], "awaits": [], "branch": "coordinator/S16-FP", "sprint_json_path": ".ailang/state/sprints/sprint_S16-FP.json", "design_doc_path": null, "commit": "a55c2c249127e293fe2e689067eca830bd563903", "judged_commit": "a55c2c249127e293fe2e689067eca830bd563903", "fingerprint": "ff3ffe86d7333500b39f3ccaa01506e5c42e0159600a308e45fed209b9a8b47d", "judged": true, "seen_commits": ["a55c2c249127e293fe2e689067eca830bd563903"], "built_on": ["1ab761b1a203b19e86dd4df5008f069981ffe252"], "submitted_head": null, "dropped": [], "unfinished": [], "rounds": [{"number": 1, "result": "fail", "score": 67, "commit": "a55c2c249127e293fe2e689067eca830bd563903", "fingerprint": "ff3ffe86d7333500b39f3ccaa01506e5c42e0159600a308e45fed209b9a8b47d", "breakdown": {"tests_pass": 0, "lint_clean": 10, "acceptance_criteria": 30, "code_quality": 12, "documentation": 15, "design_fidelity": 0}, "hard_fails": ["tests_broken"], "findings": [{"file": null, "line": null, "function": null, "category": "tests", "issue": "`! grep -r bad work` exited with 1. Its output ends: work/S16-FP.txt:bad 1", "suggestion": "Make `! grep -r bad work` exit 0 in a clean checkout.", "severity": "high"}, {"file": ".ailang/state/sprints/sprint_S16-FP.json", "line": 5, "function": null, "category": "sprint_file", "issue": "The sprint file is incomplete: F1 has no `completed` or `notes`; its status is not completed.", "suggestion": "Give each finished feature `\"passes\": true`, `completed` and `notes`, and set the sprint''s `status` to \"completed\".", "severity": "low"}], "unproven": 1, "all_shown": false, "test_changes": []}], "verdict": null, "rechecking": false, "guidance": [], "approval": null, "attended": false, "held": null, "merge_issued": false, "merged_commit": null, "reason": null, "resume": "implementing"}');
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
CREATE UNIQUE INDEX messages_id ON messages (id);
CREATE UNIQUE INDEX messages_message_id ON messages (message_id);
CREATE INDEX messages_inbox ON messages (to_inbox, seq);
CREATE INDEX messages_sender ON messages (from_agent, seq);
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
CREATE INDEX messages_unread_seq ON messages (seq) WHERE status = 'unread';
CREATE INDEX spending_sprint ON spending (sprint_id);
CREATE INDEX spending_started ON spending (started_at);
CREATE INDEX publications_due ON publications (due_at) WHERE due_at IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',39);
INSERT INTO "sqlite_sequence" VALUES('messages',18);
INSERT INTO "sqlite_sequence" VALUES('jobs',17);
COMMIT;
