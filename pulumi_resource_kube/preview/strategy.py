"""The choice between a dry run and inputs alone."""

from collections.abc import Container

from pulumi_resource_kube.apply.intent import Intent
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, has_unknown
from pulumi_resource_kube.preview import dry_run, inputs_only

_CRD_CHANGES = "this run changes its CustomResourceDefinition"


async def preview(api: Api, intent: Intent, *, enabled: bool, changing_kinds: Container[tuple[str, str]]) -> Object:
    """The outputs that the write is expected to give. Says once for each cause when the server did not check them."""
    if not enabled:
        return inputs_only.predict(intent)
    kind = Kind.of(intent.desired).group_kind
    if has_unknown(intent.desired):
        cause: str | None = "some of its inputs are not known until the update"
    elif kind in changing_kinds:
        cause = _CRD_CHANGES
    else:
        try:
            return await dry_run.predict(api, intent)
        except KubeError as error:
            # With no dependency between them, the CRD's preview may have overtaken this one.
            cause = _CRD_CHANGES if kind in changing_kinds else dry_run.obstacle(error)
            if cause is None:
                raise
    api.operation.report.warn_once(f"the server did not check this resource, or others like it: {cause}.")
    return inputs_only.predict(intent)
