"""The files by which a tree steers a coding program that is started in it."""

_NAMES = {
    *("claude.md", "claude.local.md", ".claude", ".claude-plugin", ".mcp.json"),
    *("agents.md", "agents.override.md", ".agents", ".codex"),
    *("gemini.md", ".gemini", ".geminiignore"),
    *("opencode.json", "opencode.jsonc", ".opencode", "context.md", ".env"),
}


def steers(name: str) -> bool:
    """Whether a file or folder of this name does, at any depth. Some disks ignore case."""
    return name.casefold() in _NAMES
