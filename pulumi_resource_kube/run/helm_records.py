"""What Helm's own records tell of a release that is not in this stack."""

import hashlib

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.kinds.configuration import HELM_STORES

# A Release puts it on its records, and so finds the releases that it made.
OWNER_LABEL = "pulumi.com/resource"


def pinned_id(id: str, first_deployed: str) -> str:
    """An import by this id takes one installation of the release, and no later one.

    The resource keeps it, since the engine replaces a resource whose id is not that of its `import` option.
    """
    return f"{id}@{hashlib.sha256(first_deployed.encode()).hexdigest()[:8]}"


def unpinned_id(id: str) -> str:
    return id.partition("@")[0]


async def is_some_stacks(api: Api, release: str) -> bool:
    """Whether a Release made it, and it is still installed. True too if this account may not know."""
    namespace, _, name = release.partition("/")
    labels = f"owner=helm,name={name},status!=uninstalled,status!=superseded,{OWNER_LABEL}"
    try:
        for store in dict.fromkeys(HELM_STORES.values()):
            if (await api.list(store, namespace, labels=labels, metadata_only=True))["items"]:
                return True
    except Forbidden:
        return True
    return False
