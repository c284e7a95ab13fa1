"""The forges, by the name that is their `type` in the configuration.

A new forge is a module with a `ForgeType` and an adapter, and an entry here. The configuration's
valid names, the webhook routes and the detection in `init` all come from this dictionary.
"""

from coordinator.forge import gitea, github
from coordinator.forge.base import ForgeType

FORGES: dict[str, ForgeType] = {
    "github": github.GitHubType(),
    "gitea": gitea.GiteaType(),
}
