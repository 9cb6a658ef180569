"""Predicting a write from the inputs alone."""

from pulumi_resource_kube.apply.write import Modify, Write
from pulumi_resource_kube.diffing.merge import keeping_live, three_way
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.ownership.fieldset import without_fields
from pulumi_resource_kube.preview.server_set import with_creation_unknown, with_update_unknown


def predict(write: Write) -> Object:
    if isinstance(write, Modify) and write.stored:
        desired = keeping_live(write.desired, write.stored, write.ignored, write.shape)
        kept = without_fields(write.stored, write.unwanted)
        merged = write.outcome or three_way(write.previous, desired, kept, write.shape)
        predicted = with_update_unknown(merged, write.desired, write.stored)
        # A field that leaves the program may come back as a default.
        may_get_defaults = dig(write.stored, "spec", default={})
    else:
        predicted = with_creation_unknown(write.desired, write.desired, write.shape)
        may_get_defaults = write.shape.child("spec").fields
    if isinstance(predicted.get("spec"), dict):
        predicted["spec"] = dict.fromkeys(may_get_defaults, UNKNOWN) | predicted["spec"]
    return predicted
