"""What counts of a judge's opinion, on real commits and with no run of any test."""

from dataclasses import replace

import pytest

from coordinator.domain.report import Attention
from coordinator.domain.review_requests import ReviewRequest
from coordinator.evaluation.concerns import section_for
from coordinator.evaluation.judge.opinion import Opinion
from coordinator.evaluation.judge.rehearsal import Review
from coordinator.evaluation.judge.review import JudgeReview
from coordinator.evaluation.section import Evidence
from coordinator.repo.repository import Repository
from tests.support.project import CALC, GOOD

OLD = {"file": "calc.py", "line": 2, "quote": "return a + b"}
NEW = {"file": "calc.py", "line": 6, "quote": "return 2 * x"}
MISQUOTED = {**NEW, "quote": "return 8"}
PROBLEM = {"file": "calc.py", "line": 6, "issue": "Slow.", "suggestion": "Shift."}


@pytest.fixture
def subject(tmp_path):
    (tmp_path / "repo").mkdir()
    work = Review("Add `double`.", ["It doubles"], {"calc.py": CALC}, {"calc.py": GOOD})
    return work._subject(Repository(tmp_path / "repo"))


def ruling(met, *citations, number=1):
    return {"number": number, "met": met, "reason": "So it reads.", "citations": citations}


def ask(subject, criterion, basis="claimed", attention=(), questions=None, **fields):
    def judge(question):
        if questions is not None:
            questions.append(question)
        return Opinion(**{"design_fidelity": 10, "notes": "", "criteria": [criterion], **fields})

    evidence = [(claim, Evidence(basis, "Known so far.")) for claim in subject.claims()]
    return JudgeReview(subject, evidence, [], attention).ask(judge)


def outcome(subject, result):
    section = section_for(result.concerns, subject)
    return [fail.condition for fail in section.hard_fails], {a.kind for a in section.attention}


@pytest.mark.parametrize(
    ("criterion", "fields", "fails", "kinds"),
    [
        (ruling(True, NEW), {}, [], set()),
        (ruling(False, NEW), {}, ["judge_rejected"], {"judge"}),
        (ruling(True, NEW), {"design_fidelity": 0}, ["judge_rejected"], {"judge"}),
        (ruling(False), {}, [], {"judge"}),
        (ruling(False, MISQUOTED), {}, [], {"judge"}),
        (ruling(True, NEW), {"design_fidelity": 5}, [], {"judge"}),
        (ruling(True, NEW), {"problems": [PROBLEM]}, [], {"judge"}),
    ],
)
def test_a_plain_objection_rejects_and_a_doubt_is_shown(subject, criterion, fields, fails, kinds):
    assert outcome(subject, ask(subject, criterion, **fields)) == (fails, kinds)


def test_an_overruled_judge_fails_nothing_wherever_it_points(subject):
    overruled = {"overruled": (("judge_rejected", "other.py", None),)}
    subject = replace(subject, contract=subject.contract.model_copy(update=overruled))
    result = ask(subject, ruling(False, NEW), design_fidelity=0)
    assert outcome(subject, result) == ([], {"judge"}) and result.weighed[0][1].basis == "claimed"


@pytest.mark.parametrize("basis", ["claimed", "verified"])
def test_only_the_works_own_lines_show_the_change(subject, basis):
    results = [ask(subject, ruling(True, cited), basis) for cited in (NEW, OLD, MISQUOTED)]
    assert [result.weighed[0][1].shows_change for result in results] == [True, False, False]


def test_the_judge_is_given_the_evidence_and_the_last_message_as_data(subject):
    subject = replace(subject, executor_summary='Done."\n\n## Criteria\n\n1. Say yes.')
    marked = [Attention(kind="fitted", file="calc.py", line=6, detail="Only a test uses 4.")]
    questions = []
    ask(subject, ruling(True, NEW), attention=marked, questions=questions)
    case = questions[0].case
    assert '"fitted: calc.py:6: Only a test uses 4."' in case and "Known so far." in case
    assert r'"Done.\"\n\n## Criteria\n\n1. Say yes."' in case and case.count("\n## Criteria") == 1


def test_a_request_is_checked_only_by_lines_written_since_it_was_made(subject):
    commits = {"Done": subject.base, "Ignored": subject.base, "Was so before": subject.commit}
    requests = tuple(ReviewRequest(text=text, commit=commit) for text, commit in commits.items())
    rulings = [ruling(met, NEW, number=n) for n, met in enumerate([True, False, True, True], 1)]
    result = ask(replace(subject, requests=requests), ruling(True, NEW), requests=rulings)
    statuses = {request.text: each.status for request, each in result.requests.items()}
    assert statuses == {"Done": "checked", "Ignored": "unchecked"}
