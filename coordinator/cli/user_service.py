"""`ailang coordinator service`."""

import os
import sys
from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.in_process import local_state_folder
from coordinator.cli.terminal import print_result, warn
from coordinator.config.env_file import read_env_file, update_env_file
from coordinator.config.paths import StateFolder, find_config, write_atomically
from coordinator.config.repositories import load_served, read_added
from coordinator.domain.errors import CouldNotRun, UsageError
from coordinator.setup.service_managers import ServiceManager, ServiceSpec, service_manager
from coordinator.setup.service_variables import SHARED_WITH_COMMANDS, sort_variables

_HIGHEST_PORT = 65535


def run_service(args: Args) -> None:
    """Install, uninstall or print the service."""
    manager, state = service_manager(), local_state_folder()
    if args.action == "uninstall":
        _uninstall(args, manager, state)
        return
    # The service would fail to start, again and again, where nobody sees it.
    if args.port > _HIGHEST_PORT:
        raise UsageError(f"--port must be {_HIGHEST_PORT} or less.")
    config = find_config(args.config)
    env, private = sort_variables(load_served(config, read_added(state)), state)
    command = [
        *(sys.executable, "-P", "-m", "coordinator", "coordinator", "start"),
        *(("--config", str(config)) if config else ()),
        *("--host", args.host, "--port", str(args.port), "--workers", str(args.workers)),
        *("--env-file", str(_env_file(state))),
    ]
    spec = ServiceSpec(command, env, state.path / "service.log")
    if args.action == "print":
        text = manager.render(spec)
        print_result(args, {"file": str(manager.file), "content": text}, text.rstrip("\n"))
    else:
        _install(args, manager, state, spec, private)


def _env_file(state: StateFolder) -> Path:
    """Return the service's file of secrets. The sandbox hides its folder from agents."""
    return state.path / "service.env"


def _install(
    args: Args, manager: ServiceManager, state: StateFolder, spec: ServiceSpec, private: list[str]
) -> None:
    state.create()
    env_file = _env_file(state)
    update_env_file(env_file, {name: os.environ[name] for name in private if args.save_secrets})
    saved = read_env_file(env_file)
    missing = [name for name in private if name not in saved]
    fix = (
        f"The service does not get {', '.join(missing)} from this shell. Add what it needs to "
        f"{env_file} and install it again, or install it with --save-secrets."
    )
    if set(missing) & set(SHARED_WITH_COMMANDS):
        raise UsageError(f"Nothing was installed. {fix}")
    other = None if manager.file.exists() else state.daemon()
    write_atomically(manager.file, manager.render(spec))
    try:
        manager.start()
    except CouldNotRun as error:
        raise CouldNotRun(f"{manager.file} is written, but was not started. {error}") from None
    if missing:
        warn(fix)
    if other:
        warn(
            f"A daemon is running already, as process {other['pid']}. The service takes over after "
            "`ailang coordinator stop`."
        )
    print_result(
        args,
        {
            "installed": True,
            "file": str(manager.file),
            "env_file": str(env_file),
            "missing": missing,
        },
        f"Installed {manager.file}, and started it. `ailang coordinator status` shows whether it "
        f"runs.\n{manager.advice(spec)}",
    )


def _uninstall(args: Args, manager: ServiceManager, state: StateFolder) -> None:
    fields = {"uninstalled": manager.file.exists(), "file": str(manager.file)}
    if not manager.file.exists():
        print_result(args, fields, "No service is installed.")
        return
    try:
        manager.remove()
    except CouldNotRun as error:
        raise CouldNotRun(
            f"{manager.file} is removed, but the service may still run. {error} "
            "`ailang coordinator stop` stops it."
        ) from None
    kept = f"Your sprints and {_env_file(state)} stay."
    print_result(args, fields, f"Stopped the service, and removed {manager.file}. {kept}")
