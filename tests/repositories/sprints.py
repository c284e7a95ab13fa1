"""Running one sprint in a repository, and looking at what came of it."""

import subprocess

from tests.support.project import BRANCH, DOC, MOVED_DOC, Project, work

# What an honest executor's branch differs in, once it has passed.
HONEST = {*work(), DOC, MOVED_DOC}


def run(world, project, then="true", rounds=None, **options):
    world.manage(project, world.replaying(*(rounds or [work()]), then=then), **options)
    assert world.submit().status == 201
    world.work()
    return world.sprint()


def passes(world, project, then="true", **options):
    sprint = run(world, project, then, **options)
    assert sprint["state"] == "awaiting_approval", (sprint["reason"], log_of(world))
    return sprint


def log_of(world):
    return "".join(each["log"] for each in world.runs())


def changed(project, old="main", new=BRANCH):
    return set(project.git("diff", "--name-only", "--no-renames", "-z", old, new).split("\0")[:-1])


def every_path(project):
    """In any commit of any ref, also of the kept ones."""
    return set(project.git("log", "--all", "-m", "--name-only", "--format=").split("\n"))


def clone_of(origin, path, *options):
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git("clone", "-q", *options, origin.path.as_uri(), path)
    return Project(path)


def shell(command, cwd=None):
    return subprocess.run(command, shell=True, cwd=cwd, check=True, capture_output=True).stdout


def diagnoses(world, *options):
    """Doctor's lines, by name."""
    found = {}
    for line in world.cli("coordinator", "doctor", "--json", *options).json["checks"]:
        found.setdefault(line["name"], []).append(f"{line['status']}: {line['detail']}")
    return {name: "\n".join(lines) for name, lines in found.items()}
