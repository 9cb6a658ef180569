"""The kinds that add to the API: CustomResourceDefinitions and APIServices."""

import re

from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.query import Look
from pulumi_resource_kube.readiness.status import condition, condition_with, explained
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Verdict, Waiting


def crd_readiness(crd: Object, look: Look) -> Verdict:
    refusal = condition_with(crd, "NamesAccepted", "False")
    if refusal and _is_about_present_names(crd, refusal):
        return Failed(explained("its names were refused", refusal))
    if not refusal and condition_with(crd, "Established"):
        return Ready()
    return Waiting("it is not established yet")


def api_service_readiness(api_service: Object, look: Look) -> Verdict:
    if condition_with(api_service, "Available"):
        return Ready()
    return Waiting(explained("it is not available", condition(api_service, "Available")))


def _is_about_present_names(crd: Object, refusal: Object) -> bool:
    """A CRD's status records no generation, but a refusal quotes the names that it is about."""
    names = dig(crd, "spec", "names", default={})
    present = {*names.get("shortNames", ()), *(name for name in names.values() if isinstance(name, str))}
    quoted = re.findall(r'"([^"]+)"', refusal.get("message", ""))
    return not quoted or not present.isdisjoint(quoted)
