"""The URNs that objects had under pulumi-kubernetes' older components, which name their children in another way.

They become aliases only for a component that the program aliases to one of the older types. A URN does not hold its
parent's name, so without that a new component could take the objects of an older one that is still in the program.
"""

from collections.abc import Iterator

from pulumi_resource_kube.model.refs import PREDECESSOR_PACKAGE
from pulumi_resource_kube.model.values import dig, reveal
from pulumi_resource_kube.model.verbs import Child
from pulumi_resource_kube.rpc.protocol import provider

_FILE = "kubernetes:yaml:ConfigFile"
# For each type, the types between it and its objects. A group makes a ConfigFile for each of its files.
_DESCENTS = {
    _FILE: ("",),
    "kubernetes:yaml:ConfigGroup": ("", f"${_FILE}"),
    "kubernetes:kustomize:Directory": ("",),
    "kubernetes:helm.sh/v3:Chart": ("",),
}


def older_urns(request: provider.ConstructRequest, component_urn: str, child: Child) -> list[str]:
    """Most exact first, since the engine takes the first that it finds."""
    name, namespace = (reveal(dig(child.inputs, "metadata", key)) for key in ("name", "namespace"))
    if not name or not request.aliases:
        return []
    token = f"{PREDECESSOR_PACKAGE}:{child.token.partition(':')[2]}"
    given = request.inputs.fields.get("resourcePrefix")
    prefix = f"{given.string_value}-" if given and given.string_value else ""
    return [
        f"{ancestors}${token}::{prefix}{id}"
        for id in ([f"{namespace}/{name}", name] if namespace else [name])
        for ancestors in _older_ancestors(request, component_urn)
    ]


def _older_ancestors(request: provider.ConstructRequest, component_urn: str) -> Iterator[str]:
    """A URN up to the end of its types."""
    for alias in request.aliases:
        stack, project, types, _ = (alias.urn or component_urn).split("::", 3)
        *parents, own = types.split("$")
        own = alias.spec.type or own
        for descent in _DESCENTS.get(own, ()):
            yield f"{stack}::{project}::{'$'.join([*parents, own])}{descent}"
