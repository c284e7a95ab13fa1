from tests.support.world import script

# An agent that carries out the task's `run:` lines, so each eval says how it will end.
OBEYING = "sed -n 's/^run: //p' | sh"
RUNNER = {"id": "runner", **script(OBEYING)}


def eval_text(command="echo SUCCESS", expectation="It works.", title="A title"):
    return (
        f"# {title}\n\n<prompt>\nrun: {command}\n</prompt>\n\n"
        f"<expectation>\n{expectation}\n</expectation>\n"
    )


def suite_text(
    scorers='first_tool_call("read_file")',
    twin='call("read_file", path="a.txt"), "Done."',
    bad="",
    top="",
):
    return f'''"""Reading."""
from coordinator.evals.in_memory import Ask
from coordinator.evals.scorers import *
from coordinator.evals.suite import Case, call
{top}
task = Ask("Look at a.txt.", {{"a.txt": "one"}}, {{"^cat": lambda files: (0, files["a.txt"])}})
CASES = [Case("reads", task, [{scorers}], [{twin}], [{bad}])]
'''
