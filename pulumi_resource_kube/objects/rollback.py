"""`rollbackOnFailure`: a workload whose rollout fails gets its last good pod template back, and the update still fails.

The way back is an ordinary update, to the new inputs with the old template. State records those as what was written, so
the edit is a change again in the next run.

The last good template is usually in the stored inputs. A refresh can overwrite those, so for as long as a workload is
in trouble its state keeps the template apart, with its secret markers.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.kinds.stateful_claims import unmet_mounts
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, dig, identical, opened, reveal
from pulumi_resource_kube.model.verbs import ChangeRequest
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.readiness.rule import label_selector
from pulumi_resource_kube.resources.resource import Context
from pulumi_resource_kube.run.state import last_good_template, remembering
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.waiting.awaiter import NotReady

# Updates the resource in that context, and gives its outputs.
WayBack = Callable[[Context, ChangeRequest], Awaitable[Object]]


async def after_failure(
    resource: LiveResource, request: ChangeRequest, failure: PartialFailure, way_back: WayBack
) -> PartialFailure:
    """What a workload's failed update comes to."""
    good = last_good_template(request.old_inputs, request.old_outputs)
    # The edit may have made a secret of a value that the template has in clear.
    good = Redactor(request.inputs).mark(good)
    is_cancelled = resource.operation.cancelled.is_set()
    if resource.rolls_back(request.inputs) and _is_failed_rollout(failure) and not is_cancelled:
        if obstacle := _obstacle(good, request.inputs):
            failure = _saying(failure, f"Nothing was rolled back, because {obstacle}.")
        else:
            failure = await _roll_back(resource, request, failure, good, way_back)
    failure.outputs = remembering(failure.outputs, lastGood=good)
    return failure


def _is_failed_rollout(failure: PartialFailure) -> bool:
    return isinstance(failure.__cause__, NotReady) and failure.__cause__.is_conclusive


def _obstacle(good: Any, inputs: Object) -> str | None:
    spec, template = reveal(inputs.get("spec")), reveal(good)
    if template is None:
        return "no earlier pod template is known to have been ready"
    if identical(template, dig(spec, "template")):
        return "the pod template is the last good one already"
    labels = dig(template, "metadata", "labels", default={})
    if not all(requirement.holds(labels) for requirement in label_selector(dig(spec, "selector", default={}))):
        return "the last good pod template does not match the new selector"
    # What both templates lack, admission gives the pods.
    missing = unmet_mounts({"spec": spec | {"template": template}}) - unmet_mounts({"spec": spec})
    if missing:
        return f"the last good pod template mounts {', '.join(sorted(missing))}, whose claim template is gone"
    return None


async def _roll_back(
    resource: LiveResource, request: ChangeRequest, failure: PartialFailure, good: Any, way_back: WayBack
) -> PartialFailure:
    ref = Ref.from_id(resource.kind, request.id)
    restored = request.inputs | {"spec": opened(request.inputs["spec"]) | {"template": good}}
    # The failed wait may have used up all the time.
    operation = resource.operation.restarted()
    context = replace(resource.context, api=Api(resource.api.cluster, operation))
    resource.report.warn(f"{ref} is not ready, and is being rolled back to its last good pod template.")
    try:
        outputs = await way_back(context, replace(request, inputs=restored, old_outputs=failure.outputs))
    except PartialFailure as second:
        reasons = [*failure.reasons, f"The rollback of {ref} did not finish:", *second.reasons]
        return PartialFailure(request.id, second.outputs, reasons, restored)
    except KubeError as error:
        return _saying(failure, f"It could not be rolled back: {error}")
    done = f"{ref} was rolled back to its last good pod template, and is ready. The next update tries the edit again."
    return PartialFailure(request.id, remembering(outputs, inputs=restored), [*failure.reasons, done], restored)


def _saying(failure: PartialFailure, reason: str) -> PartialFailure:
    return PartialFailure(failure.id, failure.outputs, [*failure.reasons, reason], failure.inputs)
