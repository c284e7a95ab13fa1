"""The registry of providers: the valid values of an agent's `provider`.

A new coding program is a module of its name in `runners/providers`, and a name in `PROGRAM_NAMES`.
The names are listed here, below the runners, so that the configuration can be checked against them.
"""

# Each is also the program's command. `init` prefers the earlier ones.
PROGRAM_NAMES = ("claude", "codex", "gemini", "opencode")
# The built-in agent, which calls a model's API and starts no program.
MODEL_PROVIDER = "model"
PROVIDERS = (*PROGRAM_NAMES, MODEL_PROVIDER)
