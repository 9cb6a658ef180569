"""Create, Read, Update and Delete."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

from pulumi.runtime.proto.provider_pb2 import ReadRequest

from ..harness import manifests
from ..harness.cluster import unique
from ..harness.plugin import State
from ..harness.provider import token_of
from ..harness.wire import Secret, in_the_clear
from .monitor import construct
from .subject import config_map, idle_deployment, must_fail


def check_no_diff_at_rest(subject):
    """Server defaults and other spellings cause no diff after a create or a refresh."""
    manifest = idle_deployment()
    container = manifest["spec"]["template"]["spec"]["containers"][0]
    container |= {"resources": {"limits": {"cpu": "1000m", "memory": "0.5Gi"}}, "env": [{"name": "A", "value": ""}]}
    resource = subject.create(manifest)
    assert resource.preview().op == "same", "there is a diff straight after the create"
    resource.assert_quiet()


def check_drift(subject):
    """A refresh finds drift, and the next update repairs it."""
    resource = subject.create(config_map(a="1"))
    subject.cluster.patch(resource.manifest, {"data": {"a": "2"}}, manager="kubectl-edit")
    assert resource.refresh().op == "update", "the refresh missed the drift"
    resource.up()
    assert subject.cluster.get(resource.manifest)["data"] == {"a": "1"}, "the update left the drift"


def check_import(subject):
    """An import returns inputs and outputs, and those inputs cause no diff."""
    live = subject.cluster.create(manifests.web(unique("web"), replicas=0))
    id = f"{live['metadata']['namespace']}/{live['metadata']['name']}"
    resource = subject.provider.import_(token_of(live, package=subject.package), id)
    assert resource.uid == live["metadata"]["uid"], "the outputs are not those of the object"
    assert resource.inputs, "the import returned no inputs"
    assert resource.inputs["spec"]["selector"] == live["spec"]["selector"], "the inputs lack what was set"
    resource.assert_quiet()


def check_not_found(subject):
    """Read answers for a missing object with no id and no properties."""
    resource = subject.create(config_map())
    subject.cluster.delete(resource.manifest, wait=True)
    token = token_of(resource.manifest, package=subject.package)
    answer = subject.plugin.call("Read", ReadRequest(urn=resource.urn, id=resource.id, type=token, properties={}))
    assert not answer.HasField("properties"), "an import of a missing object has properties, so it counts as found"
    assert resource.refresh().op == "delete", "a deleted object stays in state"


def check_repeated_delete(subject):
    """Delete may repeat, and spares a newer object of the same name."""
    resource = subject.create(config_map())
    state = resource.state
    resource.destroy()
    assert not subject.cluster.find(resource.manifest), "the object is still there"
    subject.plugin.delete(resource.urn, state)
    subject.cluster.create(resource.manifest)
    subject.plugin.delete(resource.urn, state)
    assert subject.cluster.find(resource.manifest), "someone else's object was deleted"


def check_create_never_adopts(subject):
    """Create refuses an existing object and leaves it alone."""
    theirs = config_map(a="theirs")
    before = subject.cluster.create(theirs)
    resource = subject.declare(theirs | {"data": {"b": "ours"}})
    with must_fail("creating an object that exists"):
        resource.up()
    assert not resource.state, "the refused object entered the state"
    assert subject.cluster.get(theirs) == before, "the existing object was changed"


def check_secrets(subject):
    """A secret is marked wherever it is returned or logged, and its neighbours are not."""
    canary = unique("canary")
    forms = [canary, base64.b64encode(canary.encode()).decode()]
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": unique("login")}, "stringData": {"a": canary}}
    for manifest in secret, config_map(hidden=Secret(canary), shown="neighbour"):
        resource = subject.declare(manifest)
        edited = manifests.merged(manifest, {"metadata": {"labels": {"a": "b"}}})
        for step in (
            resource.preview(),
            resource.up(),
            resource.refresh(),
            resource.preview(edited),
            resource.up(edited),
        ):
            readable = json.dumps(in_the_clear([step.inputs, step.outputs]), default=repr) + str(subject.provider.logs)
            assert not any(form in readable for form in forms), f"a {manifest['kind']}'s secret is in the clear"
    assert resource.outputs["data"] == {"hidden": Secret(canary), "shown": "neighbour"}, "the wrong values are hidden"
    assert subject.cluster.get(manifest)["data"]["hidden"] == canary, "the cluster did not get the plain value"


def check_values(subject):
    """Any text, and whole numbers, reach the cluster and come back unchanged."""
    text = "é \U0001f600 \x7f \x85 \u2028 \ufeff \x00 \r\n \t yes ${a} %s"
    resource = subject.create(config_map(text=text))
    assert subject.cluster.get(resource.manifest)["data"]["text"] == text, "the cluster got other text"
    assert resource.refresh().outputs["data"]["text"] == text, "other text came back"
    large = subject.create(manifests.merged(idle_deployment(), {"spec": {"progressDeadlineSeconds": 2**31 - 2}}))
    assert subject.cluster.get(large.manifest)["spec"]["progressDeadlineSeconds"] == 2**31 - 2, "a number changed"


def check_large_payloads(subject):
    """Messages over gRPC's default limit of 4 MiB are accepted."""
    resource = subject.create(config_map(text="x" * 1_000_000))
    padded = State(resource.id, resource.outputs | {"__padding": "x" * 2**22}, resource.inputs)
    assert not subject.plugin.diff(resource.urn, padded, resource.inputs).changed, "a large object differs from itself"


def check_deep_payloads(subject):
    """A CRD nested past protobuf's default limit is created and read."""
    schema = {"type": "string"}
    for _ in range(30):
        schema = {"type": "object", "properties": {"inner": schema}}
    resource = subject.create(subject.cluster.delete_later(manifests.crd(schema)))
    versions = resource.refresh().outputs["spec"]["versions"]
    assert versions == resource.manifest["spec"]["versions"], "the schema came back changed"
    resource.destroy()


def check_concurrent_calls(subject):
    """Concurrent calls each get their own answer."""
    resources = [subject.declare(config_map(n=str(n))) for n in range(48)]
    with ThreadPoolExecutor(len(resources)) as threads:
        steps = list(threads.map(lambda resource: resource.up(), resources))
    assert [step.outputs["data"]["n"] for step in steps] == [str(n) for n in range(48)], "answers were mixed up"


def check_reentrant_calls(subject):
    """While Construct waits for its children, the same process checks and creates them."""
    objects = [config_map(), config_map()]
    children = construct(
        subject.provider, "yaml/v2:ConfigGroup", unique("group"), {"objs": objects}, timeout=subject.patience
    )
    assert len(children) == len(objects), f"{len(children)} children were registered for {len(objects)} objects"
    assert all(subject.cluster.find(manifest) for manifest in objects), "a child was not created"
