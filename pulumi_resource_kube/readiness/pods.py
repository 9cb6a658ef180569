"""Pods, alone and as the members of a workload."""

from collections.abc import Sequence

from pulumi_resource_kube.model.refs import POD
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.query import Look, Query, having_labels, label_selector
from pulumi_resource_kube.readiness.status import UNOBSERVED, condition_with, explained, lags
from pulumi_resource_kube.readiness.troubles import INVALID_IMAGE, trouble_of
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Unready, Verdict, Waiting


def pod_readiness(pod: Object, look: Look) -> Verdict:
    phase = dig(pod, "status", "phase")
    if phase == "Succeeded":
        return Ready()
    if phase == "Failed":
        return Failed(explained("the pod has failed", pod["status"]), [pod])
    if lags(pod, pod.get("status")):
        return UNOBSERVED
    return Ready() if condition_with(pod, "Ready") else held_up("the pod is not ready", pod["spec"], [pod])


def selected_pods(workload: Object, look: Look) -> Sequence[Object]:
    selector = dig(workload, "spec", "selector", default={})
    labels = having_labels(selector) if workload["kind"] == "ReplicationController" else label_selector(selector)
    return look(Query(POD, workload["metadata"]["namespace"], labels, optional=True)) or ()


def template_of(workload: Object) -> Object:
    pod_spec: Object = dig(workload, "spec", "template", "spec", default={})
    return pod_spec


def held_up(reason: str, pod_spec: Object, pods: Sequence[Object]) -> Unready:
    """Waiting for these pods, unless one can never start. An image that `pod_spec` has dropped is on its way out."""
    images = [container.get("image") for key in ("initContainers", "containers") for container in pod_spec.get(key, ())]
    for pod in pods:
        trouble = trouble_of(pod)
        if trouble and trouble.reason == INVALID_IMAGE and (image := _image_of(pod, trouble.container)) in images:
            return Failed(f'"{image}" is not a valid image name', pods)
    return Waiting(reason, pods)


def _image_of(pod: Object, container: str | None) -> str:
    statuses = (*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ()))
    return next(str(status.get("image")) for status in statuses if status["name"] == container)
