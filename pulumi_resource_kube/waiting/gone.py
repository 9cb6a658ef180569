"""Waiting for a deleted object to go, and saying what holds it."""

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import NAMESPACE, Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.status import condition_with, is_terminating
from pulumi_resource_kube.waiting.news import News

_FINALIZER_MEANINGS = {
    "foregroundDeletion": "the objects that it owns are still going",
    "kubernetes.io/pvc-protection": "a pod still uses it",
    "kubernetes.io/pv-protection": "a claim is still bound to it",
    "customresourcecleanup.apiextensions.k8s.io": "objects of its kind are still going",
    "service.kubernetes.io/load-balancer-cleanup": "its load balancer is still there",
}
_NAMESPACE_OBSTACLES = (
    "NamespaceContentRemaining",
    "NamespaceFinalizersRemaining",
    "NamespaceDeletionDiscoveryFailure",
    "NamespaceDeletionContentFailure",
    "NamespaceDeletionGroupVersionParsingFailure",
)


async def until_gone(api: Api, live: Object) -> None:
    """Return once the object with that UID is gone, even if another has taken its name."""
    operation, news = api.operation, News(api.operation)
    with api.cluster.watches.follow(api, live, news.announce) as followed:
        # Some kinds answer a finished delete with the object, and then no event follows.
        if not (is_terminating(live) and live["metadata"].get("finalizers")):
            followed.lose_track()
        while True:
            await followed.catch_up()
            if followed.gone:
                return
            obstacles = "; ".join(what_holds(followed.latest))
            if not operation.remaining:
                raise KubeError(
                    f"{followed.ref} was still there {operation.timeout:g} s after it was deleted: {obstacles}. "
                    "Run again to go on waiting. Remove a finalizer by hand only if its controller is gone."
                )
            operation.report.status(f"deleting: {obstacles}")
            await news.wait()


def what_holds(obj: Object) -> list[str]:
    obstacles = [
        f"finalizer {name} ({meaning})" if (meaning := _FINALIZER_MEANINGS.get(name)) else f"finalizer {name}"
        for name in dig(obj, "metadata", "finalizers", default=())
    ]
    if Kind.of(obj) == NAMESPACE:
        obstacles += (held["message"] for name in _NAMESPACE_OBSTACLES if (held := condition_with(obj, name)))
        obstacles += (
            f"finalizer {name}" for name in dig(obj, "spec", "finalizers", default=()) if name != "kubernetes"
        )
        return obstacles or ["its contents are being removed"]
    if node := obj["kind"] == "Pod" and dig(obj, "spec", "nodeName"):
        obstacles.append(f"node {node} has not confirmed that it has stopped")
    return obstacles or ["the server has not removed it"]
