"""Quotas and service-account tokens, which a controller must fill in before they work."""

from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.query import Look
from pulumi_resource_kube.readiness.verdict import Ready, Verdict, Waiting


def quota_readiness(quota: Object, look: Look) -> Verdict:
    wanted, enforced = dig(quota, "spec", "hard", default={}), dig(quota, "status", "hard", default={})
    if wanted.keys() == enforced.keys() and all(_same_amount(wanted[name], enforced[name]) for name in wanted):
        return Ready()
    return Waiting("its limits are not enforced yet")


def secret_readiness(secret: Object, look: Look) -> Verdict:
    if secret.get("type") != "kubernetes.io/service-account-token" or dig(secret, "data", "token"):
        return Ready()
    account = dig(secret, "metadata", "annotations", "kubernetes.io/service-account.name")
    return Waiting(f"no token has been issued for ServiceAccount {account}, which must exist first")


def _same_amount(left: str, right: str) -> bool:
    """The controller leaves the status alone when only the spelling of a limit changes."""
    if left == right:
        return True
    from kubernetes.utils.quantity import parse_quantity

    return bool(parse_quantity(left) == parse_quantity(right))
