"""Why an object that someone else makes is not there, and whether it can still come."""

import contextlib

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.discovery import BrokenGroup
from pulumi_resource_kube.cluster.errors import ClusterError, KindNotServed, MisspeltKind, NotFound
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.spelling import VERY_CLOSE, nearest
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.schema.builtin import is_builtin

NOT_THERE = "it does not exist yet"
_MOST_NAMES_COMPARED = 500


async def look_for(api: Api, ref: Ref) -> Object | str:
    """The object, or what stands in its way. Raises if the cluster will never serve its kind."""
    try:
        live = await api.get(ref)
    except NotFound:
        return NOT_THERE
    except BrokenGroup as error:
        return str(error).removesuffix(".")
    except KindNotServed as error:
        is_slip = isinstance(error, MisspeltKind) and error.is_certain
        may_get_crd = "." in ref.kind.group and not is_builtin(ref.kind)
        if is_slip or not may_get_crd:
            raise
        return str(error).removesuffix(".")
    return "the one that has its name is being deleted" if is_terminating(live) else live


async def closer_look(api: Api, ref: Ref, reason: str) -> str:
    """The reason, with what the object's surroundings add to it as far as the account may see them."""
    if reason != NOT_THERE:
        return reason
    with contextlib.suppress(ClusterError):
        has_namespace = await api.is_namespaced(ref.kind)
        if has_namespace and ref.namespace and not await api.find(Ref(NAMESPACE, None, ref.namespace)):
            return f"its namespace, {ref.namespace}, does not exist yet"
    with contextlib.suppress(ClusterError):
        page = await api.list(ref.kind, ref.namespace, limit=_MOST_NAMES_COMPARED, metadata_only=True)
        others = {each["metadata"]["name"] for each in page["items"]} - {ref.name}
        if meant := nearest(ref.name, sorted(others), cutoff=VERY_CLOSE):
            return f'{reason}, though "{meant}" does'
    return reason
