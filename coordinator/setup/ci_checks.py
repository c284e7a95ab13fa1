"""Whether the checks run what the project's CI runs."""

import os
from collections.abc import Iterator

from coordinator.evaluation import detect, subprojects
from coordinator.evaluation.project_folder import ProjectFolder
from coordinator.evaluation.rules import Rules
from coordinator.repo.papers import RULES_FILE
from coordinator.repo.repository import Repository
from coordinator.setup.diagnosis import Diagnosis


def diagnoses(workspace: Repository, base: str, rules: Rules) -> Iterator[Diagnosis]:
    root = ProjectFolder(workspace, base, os.environ.get("PATH", os.defpath))
    ours = detect.projects(workspace, base, rules, root.search_path)
    for folder in subprojects.find(root):
        if folder.path not in ours and not subprojects.names_folder(
            ours[""].test or "", folder.path
        ):
            detail = f"No command runs the tests in {folder.path}. List it under `projects` in"
            yield Diagnosis("projects", "warning", f"{detail} {RULES_FILE}.")
