"""What a person reads first about a sprint, and what they can say when they decide."""

from sqlalchemy import event

from tests.support.project import BAD, SPRINT, sprint_file, unit_test, work


def passed(world, project, criteria, then="echo I chose 2 as the factor."):
    def file(done):
        return sprint_file(done, criteria, description="Add doubling", design_doc=None)

    project.commit({SPRINT: file(False)})
    world.manage(project, world.replaying(work() | {SPRINT: file(True)}, then=then))
    world.submit()
    world.work()


def test_the_digest_and_show_lead_with_the_same_evidence(world, project):
    passed(world, project, ["test_double passes", "Doubling is fast"])
    evidence = world.sprint()["evidence"]
    assert (evidence["group"], evidence["claimed"]) == ("look", ["Doubling is fast"])
    assert (
        evidence["size"].startswith("3 files, +")
        and "8 of these lines in tests" in evidence["size"]
    )
    for command in (["digest"], ["show", "M-1"]):
        text = world.cli("coordinator", *command).out
        leading = (
            "Add doubling",
            evidence["verdict"],
            "Only claimed",
            evidence["size"],
            "I chose 2",
        )
        assert max(text.index(words) for words in leading) < text.index("90")


def test_a_proven_sprint_is_in_a_group_of_its_own(world, project):
    passed(world, project, ["test_double passes"])
    assert (
        "Proven (1):\n  M-1: Add doubling\n    It is proven"
        in world.cli("coordinator", "digest").out
    )


def test_a_failed_sprint_says_what_is_not_met(world, project):
    world.manage(project, world.replaying(work(BAD)), max_rounds=1)
    world.submit()
    world.work()
    text = world.cli("coordinator", "digest").out
    assert "Needs a decision (1):" in text and "Not met: test_double passes" in text
    assert "Round 1 failed: Test.test_double fails" in text


def test_the_digest_is_as_short_and_as_cheap_with_many_sprints_as_with_few(world):
    def cost(count):
        for number in range(world.get("/api/sprints")["count"], count):
            world.complete(f"S-{number}")
            world.verdict(1, "pass", 88, f"S-{number}")
        queries = []
        with world.ctx.db.read() as tx:
            engine = tx.db.engine

        def note(*_):
            queries.append(1)

        event.listen(engine, "before_cursor_execute", note)
        found = world.get("/api/digest", limit=10)
        event.remove(engine, "before_cursor_execute", note)
        assert (len(found["needs_person"]), found["counts"]["look"]) == (10, count)
        return len(queries)

    assert 0 < cost(11) == cost(25)
    assert "And 15 more" in world.cli("coordinator", "digest").out
    assert len(world.cli("coordinator", "digest", "--json").json["needs_person"]) == 25


def test_a_retry_with_nothing_asked_does_not_throw_a_pass_away(world, project):
    passed(world, project, ["test_double passes"])
    world.decide("retry")
    world.work()
    assert world.sprint()["proven"]
    world.decide("reject", feedback="Name it twice")
    world.work(1)
    assert world.sprint()["rounds"][-1]["hard_fails"] == ["no_progress"]


def test_a_test_change_is_allowed_and_instructions_are_given_together(world, project):
    bent = {"calc.py": work()["calc.py"].replace("a + b", "a + b + 1")}
    bent["test_add.py"] = unit_test("add", "calc.add(1, 2), 4")
    world.manage(project, world.replaying(work() | bent), max_rounds=1)
    world.submit()
    world.work()
    comment = {"file": "calc.py", "line": 2, "text": "Say why"}
    said = {"feedback": "Keep the change", "comments": [comment], "by": "ada"}
    assert (
        world.decide("retry", allow_test_changes=["test_add.py"], **said)["state"] == "implementing"
    )
    issues = [
        (i["file"], i["line"], i["issue"]) for i in world.payloads("sprint-executor")[-1]["issues"]
    ]
    assert {(None, None, "Keep the change"), ("calc.py", 2, "Say why")} < set(issues)
    entry = world.get("/api/sprints/M-1/history")["events"][-1]
    assert entry["by"] == "ada" and entry["detail"].startswith(
        "Allowed changes to test_add.py. Keep"
    )
