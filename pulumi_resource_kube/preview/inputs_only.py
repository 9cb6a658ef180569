"""Predicting a write from the inputs alone."""

from pulumi_resource_kube.apply.intent import Intent
from pulumi_resource_kube.diffing.ignoring import keeping_live
from pulumi_resource_kube.diffing.merge import three_way
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.preview.server_set import with_creation_unknown, with_update_unknown


def predict(intent: Intent) -> Object:
    if intent.stored:
        desired = keeping_live(intent.desired, intent.stored, intent.ignored, intent.shape)
        merged = three_way(intent.previous, desired, intent.stored, intent.shape)
        predicted = with_update_unknown(merged, intent.desired, intent.stored)
        if isinstance(spec := predicted.get("spec"), dict):
            # A field that leaves the program may come back as a default.
            predicted["spec"] = dict.fromkeys(dig(intent.stored, "spec", default={}), UNKNOWN) | spec
    else:
        predicted = with_creation_unknown(intent.desired, intent.desired, intent.shape)
        if isinstance(spec := predicted.get("spec"), dict):
            # Any of these may get a default.
            predicted["spec"] = dict.fromkeys(intent.shape.child("spec").fields, UNKNOWN) | spec
    return predicted
