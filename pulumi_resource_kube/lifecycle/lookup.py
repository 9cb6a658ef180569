"""Finding an object whose API version may have been retired since it was stored."""

from dataclasses import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import KindNotServed, NotFound
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object


async def find_at_any_version(api: Api, ref: Ref) -> Object | None:
    """None only if the server says that the object is not there, or that its kind is not, at any version."""
    try:
        return await api.get(ref)
    except NotFound:
        return None
    except KindNotServed:
        versions = await api.served_versions(ref.kind)
    return await api.find(replace(ref, kind=versions[0])) if versions else None
