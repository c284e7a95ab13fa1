"""The example that ends each command's help."""

EXAMPLES = {
    "messages send": "user 'The build is green' --title Status",
    "messages list": "--inbox user --unread",
    "messages search": "needs-human-review --inbox user",
    "messages read": "--latest --inbox user",
    "messages ack": "--all --inbox user",
    "messages unack": "3f2a91c0",
    "messages claim": "sprint-executor --wait 10m --json",
    "messages forward": "3f2a91c0 --to sprint-planner",
    "messages watch": "--inbox user",
    "messages cleanup": "--older-than 7d --dry-run",
    "messages import": "~/.ailang/state/collaboration.db",
    "sprint new": (
        "'Add greet(name)' --criterion 'test_greet passes' --check 'grep -q greet README.md'"
    ),
    "sprint check": "design_docs/planned/cache.md",
    "sprint submit": "M-CACHE",
    "sprint run": "M-CACHE",
    "sprint evaluate": "M-CACHE --base main",
    "sprint history": ".ailang/state/evaluations",
    "coordinator verify": "--base main --format markdown",
    "coordinator init": "--approver your-login",
    "coordinator doctor": "--quick",
    "coordinator start": "--workers 4",
    "coordinator add": "~/src/website",
    "coordinator remove": "~/src/website",
    "coordinator worker": "--workers 2 --log-format json",
    "coordinator stop": "",
    "coordinator status": "--json",
    "coordinator digest": "--since 16h --format markdown",
    "coordinator list": "--state needs_human_review",
    "coordinator pending": "",
    "coordinator show": "M-CACHE",
    "coordinator logs": "-f M-CACHE",
    "coordinator diff": "M-CACHE",
    "coordinator spend": "--days 30",
    "coordinator approve": "M-CACHE --commit 3f2a91c0",
    "coordinator reject": "M-CACHE --feedback 'Evict the oldest entry, not the newest.'",
    "coordinator retry": "M-CACHE --rounds 2 --allow-test-change tests/test_cache.py",
    "coordinator cancel": "M-CACHE",
    "coordinator token": "sprint-executor",
    "coordinator backup": "coordinator.backup",
    "coordinator restore": "coordinator.backup",
    "coordinator demo": "--keep",
    "evals list": "--json",
    "evals run": "docs/install.eval.md --repeat 3",
    "evals run-all": "--isolate",
    "evals create": "install",
    "evals calibrate": "--commits 20",
    "mcp": "--agent sprint-executor",
    "completion": "bash >> ~/.bashrc",
}


def example(command: str) -> str:
    """Return the example for a command such as `messages send`."""
    return f"example:\n  ailang {command} {EXAMPLES[command]}".rstrip()
