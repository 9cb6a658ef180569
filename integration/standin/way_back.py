"""What pulumi-kubernetes needs of the state that the stand-in leaves. Its plugin is not among the test tools."""

import json
import re

_NOT_OBJECTS = ("pulumi:", "kubernetes:helm.sh/")


def objects_in(stack):
    """The stored Kubernetes objects and patches that the stack manages, by URN, with their secrets readable."""
    stored = stack.export(show_secrets=True)["deployment"].get("resources", [])
    managed = [each for each in stored if each.get("custom") and not each.get("external")]
    assert not [each["urn"] for each in stored if re.search(r"(?<![\w-])kube:|:Hooks::", each["urn"])]
    assert "4.999" not in json.dumps(stored), "pulumi-kubernetes has no such version to download"
    return {each["urn"]: each for each in managed if not each["type"].startswith(_NOT_OBJECTS)}


def assert_readable(stack, cluster, recorded=None):
    """`recorded` is what `objects_in` gave for the state that pulumi-kubernetes wrote."""
    objects = objects_in(stack)
    assert objects
    for urn, resource in objects.items():
        inputs, outputs = resource["inputs"], resource["outputs"]
        declared = _spelt_for_sdks({key: value for key, value in inputs.items() if not key.startswith("__")})
        assert _shape(outputs["__inputs"]) == _shape(declared), urn
        assert outputs["__initialApiVersion"] == inputs["apiVersion"], urn
        if earlier := (recorded or {}).get(urn):
            assert outputs["__fieldManager"] == earlier["outputs"]["__fieldManager"], urn
        if "__kube" in outputs:
            assert outputs["__inputs"] == declared, urn
        if outputs.get("__kube", {}).keys() & {"applier", "lastWrite"}:
            entries = cluster.get(outputs)["metadata"].get("managedFields", [])
            ours = {entry["manager"] for entry in entries if entry["manager"].startswith("pulumi")}
            assert outputs["__fieldManager"] in ours or not ours, urn


def _spelt_for_sdks(inputs):
    text = re.sub(r'"x-kubernetes-[a-z-]+":', lambda match: match[0].replace("-", "_"), json.dumps(inputs))
    return json.loads(text)


def _shape(value):
    """pulumi-kubernetes prunes the live object to the keys and lengths of `__inputs`. Secrets must stay marked."""
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items()}
    return [_shape(item) for item in value] if isinstance(value, list) else None
