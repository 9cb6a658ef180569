"""The secrets that a pod could print, which the request that is waiting for it may know nothing of."""

import base64
from collections.abc import Iterator
from typing import Any

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import SECRET, Ref
from pulumi_resource_kube.model.values import Object, Secret, dig
from pulumi_resource_kube.secrets.redaction import SHORTEST_EMBEDDED, Redactor


async def redactor_for(api: Api, pod: Object) -> Redactor | None:
    """None unless every secret that the pod is given can be read."""
    spec = pod["spec"]
    if any("secret" in dig(volume, "csi", "driver", default="") for volume in spec.get("volumes", ())):
        return None
    values = [text for text in _literal_variables(spec) if "\n" in text.strip()]
    for name, optional in dict.fromkeys(_secret_references(spec)):
        try:
            secret = await api.find(Ref(SECRET, pod["metadata"]["namespace"], name))
        except KubeError:
            return None
        if secret is None and not optional:
            return None
        values += (base64.b64decode(data).decode(errors="replace") for data in dig(secret, "data", default={}).values())
    # The tail of a log may start in the middle of a value that has several lines.
    lines = [line for text in values for line in text.splitlines() if len(line.strip()) >= SHORTEST_EMBEDDED]
    return Redactor(Secret([*values, *lines]))


def _containers(spec: Object) -> list[Object]:
    return [*spec.get("initContainers", ()), *spec["containers"]]


def _literal_variables(spec: Object) -> Iterator[str]:
    for container in _containers(spec):
        yield from (variable.get("value", "") for variable in container.get("env", ()))


def _secret_references(spec: Object) -> Iterator[tuple[str, bool]]:
    sources: list[Any] = []
    for container in _containers(spec):
        sources += (dig(variable, "valueFrom", "secretKeyRef") for variable in container.get("env", ()))
        sources += (source.get("secretRef") for source in container.get("envFrom", ()))
    for volume in spec.get("volumes", ()):
        sources.append(volume.get("secret"))
        sources += (source.get("secret") for source in dig(volume, "projected", "sources", default=()))
    for source in filter(None, sources):
        yield source.get("name") or source["secretName"], bool(source.get("optional"))
