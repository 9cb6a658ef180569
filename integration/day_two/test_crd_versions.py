"""A CRD drops a version. Only etcd can show that its objects have moved, so that is where these tests look."""

import itertools
import re

import pytest

from integration.day_two.samples import PATIENT
from integration.day_two.test_kills import killed_after, side_by_side
from integration.harness import manifests
from integration.harness.plugin import PluginError, Secret
from integration.harness.polling import eventually
from integration.harness.programs import declare_component
from integration.harness.webhook import Denied, admission_webhook, conversion_webhook
from integration.lifecycle.conftest import new_crd  # noqa: F401
from integration.lifecycle.samples import with_spec
from integration.lifecycle.test_crds import METHODS
from integration.standin.conftest import make_stand_in, stand_in  # noqa: F401

OLD, NEW = "v1alpha1", "v1"
PIN = 739105284
CRDS = {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["*"]}
CRD_STATUS = CRDS | {"resources": ["customresourcedefinitions/status"], "verbs": ["patch"]}


def version(name, fields=("size", "weight"), *, storage=False, served=True):
    counts = {"type": "object", "properties": {field: {"type": "integer"} for field in fields}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": counts, "status": counts}}}
    return {"name": name, "served": served, "storage": storage, "schema": schema, "subresources": {"status": {}}}


def only(crd, name, **options):
    return with_spec(crd, versions=[version(name, storage=True, **options)])


@pytest.fixture
def deploy(cluster, new_crd):  # noqa: F811
    """A CRD's resource, with two objects that are stored in its first version and were applied through its last."""

    def deployed(provider, *versions, **spec):
        crd = with_spec(new_crd(), versions=list(versions) or [version(OLD, storage=True)], **spec)
        resource = provider.create(crd["spec"]["group"], crd, timeout=PATIENT)
        for name in "one", "two":
            widget = manifests.widget(crd, name, version=crd["spec"]["versions"][-1]["name"], size=7)
            eventually(lambda: cluster._serves(widget["apiVersion"], "Widget"))  # noqa: B023
            cluster.apply(widget, manager="team")
        return resource, crd

    return deployed


def assert_moved(cluster, crd, to=NEW, spec=None):
    live, stored = cluster.get(crd), cluster.in_etcd(crd)
    assert [each["name"] for each in live["spec"]["versions"]] == live["status"]["storedVersions"] == [to]
    assert len(stored) >= 2
    for obj in stored:
        entries = obj["metadata"]["managedFields"]
        assert {each["apiVersion"] for each in (obj, *entries)} == {f"{crd['spec']['group']}/{to}"}
        assert obj["spec"] == (spec or {"size": 7})


def writes_of(cluster, refusal, *calls):
    with cluster.audit.recording() as requests:
        for call in calls:
            with pytest.raises(PluginError, match=refusal) as caught:
                call()
            assert not caught.value.partial
    return [request for request in requests if request.writes]


def test_one_edit_moves_the_objects_and_their_managers(make_provider, make_stand_in, cluster, deploy):  # noqa: F811
    def case(provider, *versions):
        resource, crd = deploy(provider, *versions)
        widget = manifests.widget(crd, version=OLD)
        cluster.patch(widget, {"status": {"size": 7}}, subresource="status", manager="operator")
        before = cluster.in_etcd(crd)
        predicted = resource.preview(only(crd, NEW)).outputs
        assert cluster.in_etcd(crd) == before
        assert f"move any field manager at {OLD} to {NEW}" in str(provider.logs)

        assert resource.up(only(crd, NEW)).op == "update"
        assert_moved(cluster, crd)
        assert predicted["spec"]["versions"] == resource.outputs["spec"]["versions"]
        applied = cluster.apply(manifests.widget(crd, weight=1), manager="team")
        assert (applied["spec"], applied["status"]) == ({"weight": 1}, {"size": 7})
        assert {each["manager"] for each in applied["metadata"]["managedFields"]} == {"team", "operator"}
        resource.assert_quiet()

    never_stored = [make_provider(), version(NEW, storage=True), version(OLD)]
    side_by_side(case, [never_stored, [make_stand_in()], *([make_provider(each)] for each in METHODS.values())])


def test_many_objects_are_listed_in_pages_and_written_once(provider, cluster, deploy):
    resource, crd = deploy(provider)
    extra = [[manifests.widget(crd, f"w{number}", version=OLD, size=7)] for number in range(520)]
    side_by_side(cluster.create, extra)
    with cluster.audit.recording() as requests:
        resource.up(only(crd, NEW))
    assert_moved(cluster, crd)
    about_widgets = [request for request in requests if request.resource == "widgets" and request.code == 200]
    assert sum(request.writes for request in about_widgets) == len(extra) + 2
    reads = [request for request in about_widgets if request.verb != "patch"]
    assert all(request.verb == "list" and "limit" in request.query for request in reads)
    assert len(reads) <= 4 * (len(extra) // 500 + 1) + 2


def test_the_data_guard_goes_first(provider, cluster, deploy):
    resource, crd = deploy(provider)
    narrow = version(NEW, ["weight"], storage=True)
    cluster.patch(crd, {"spec": {"versions": [narrow, version(OLD, served=False)]}}, manager="kubectl-edit")
    eventually(lambda: cluster._serves(f"{crd['spec']['group']}/{NEW}", "Widget"))
    resource.refresh()
    dropping = with_spec(crd, versions=[narrow])
    calls = (lambda: resource.preview(dropping)), (lambda: resource.up(dropping))
    assert not writes_of(cluster, f"data loss: 2 Widget objects may have values.*until {OLD} is served again", *calls)

    cluster.patch(crd, {"spec": {"versions": [narrow, version(OLD)]}}, manager="kubectl-edit")
    eventually(lambda: cluster._serves(f"{crd['spec']['group']}/{OLD}", "Widget"))
    resource.refresh()
    assert not writes_of(cluster, r"data loss: 2 Widget objects would lose values.*spec\.size", *calls)

    # The field comes back in the same edit, so the rewrite must wait for the new schema.
    resource.up(only(crd, NEW))
    assert_moved(cluster, crd)


def test_nothing_is_written_unless_every_step_can_be(provider, make_provider, cluster, deploy):
    resource, crd = deploy(provider)
    calls = (lambda: resource.preview(only(crd, NEW))), (lambda: resource.up(only(crd, NEW)))

    def widgets(*verbs):
        return {"apiGroups": [crd["spec"]["group"]], "resources": ["widgets"], "verbs": list(verbs)}

    def as_account(*rules):
        resource.using(make_provider(kubeconfig=cluster.account([], cluster_rules=[CRDS, *rules])))

    for lacking, rules in {
        "cannot list": [CRD_STATUS, widgets("patch")],
        "cannot patch": [CRD_STATUS, widgets("list")],
        "customresourcedefinitions/status": [widgets("list", "patch")],
    }.items():
        as_account(*rules)
        assert not writes_of(cluster, f"(?s){lacking}.*Give this account that right", *calls)

    def review(request):
        if request["name"] == "two":
            raise Denied("two is frozen")

    as_account(CRD_STATUS, widgets("list", "patch"))
    with admission_webhook(cluster, review, resources=["widgets"]):
        assert not writes_of(cluster, "(?s)two is frozen.*Mend that", *calls)
    resource.up(only(crd, NEW))
    assert_moved(cluster, crd)


def test_the_guard_knows_what_the_server_prunes_where_a_schema_ends(provider, cluster, new_crd):  # noqa: F811
    item = {"type": "object", "properties": {"size": {"type": "integer"}}}

    def case(old, value, new):
        def holding(name, parts):
            schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": {"parts": parts}}}}
            return with_spec(crd, versions=[version(name, storage=True) | {"schema": {"openAPIV3Schema": schema}}])

        crd = new_crd()
        resource = provider.create(crd["spec"]["group"], holding(OLD, old), timeout=PATIENT)
        eventually(lambda: cluster._serves(f"{crd['spec']['group']}/{OLD}", "Widget"))
        cluster.create(manifests.widget(crd, version=OLD, parts=value))
        with pytest.raises(PluginError, match=r"data loss.*spec\.parts.*\.size"):
            resource.up(holding(NEW, new))
        resource.up(manifests.annotated(holding(NEW, new), allowDataLoss="true"))
        assert "size" not in str([each["spec"] for each in cluster.in_etcd(crd)])

    any_key = {"type": "object", "additionalProperties": True}
    listed = {"type": "array", "items": item}, [{"size": 7}], item
    side_by_side(case, [listed, ({"type": "object", "additionalProperties": item}, {"a": {"size": 7}}, any_key)])


def test_a_refused_rewrite_names_the_object_and_quotes_none_of_its_secrets(provider, cluster, deploy):
    resource, crd = deploy(provider)
    provider.create("three", manifests.widget(crd, "three", version=OLD, size=Secret(PIN)))

    def review(request):
        if request["name"] == "three":
            raise Denied(f"a size of {request['object']['spec']['size']} is too large")

    with admission_webhook(cluster, review, resources=["widgets"]), pytest.raises(PluginError) as caught:
        resource.up(only(crd, NEW))
    assert re.search(r"Widget \S+/three: .*is too large", caught.value.message)
    assert str(PIN) not in caught.value.message


def test_a_webhook_that_goes_with_the_version_converts_the_objects_first(provider, cluster, deploy):
    def convert(obj, api_version):
        field = "size" if api_version.endswith(OLD) else "weight"
        return obj | {"apiVersion": api_version, "spec": {field: sum(obj.get("spec", {}).values())}}

    with conversion_webhook(cluster, convert) as conversion:
        versions = version(NEW, ["weight"]), version(OLD, ["size"], storage=True)
        resource, crd = deploy(provider, *versions, conversion=conversion)
        resource.up(with_spec(only(crd, NEW, fields=["weight"]), conversion=None))
    assert_moved(cluster, crd, spec={"weight": 7})
    assert cluster.get(crd)["spec"]["conversion"] == {"strategy": "None"}


def test_the_next_update_finishes_after_a_kill(provider, make_provider, cluster, deploy):
    """The writes are the interim CRD, each of two objects, the status, and the CRD."""

    def case(writes, refreshes, to=NEW):
        resource, crd = deploy(provider)
        assert killed_after(writes, cluster, make_provider, resource, only(crd, NEW))
        if refreshes:
            resource.refresh()
        resource.preview(only(crd, to))
        resource.up(only(crd, to))
        assert_moved(cluster, crd, to)
        resource.assert_quiet()

    side_by_side(case, [*itertools.product(range(1, 6), [False, True]), (2, True, OLD), (4, True, OLD)])


def test_a_group_moves_its_own_objects_with_the_version(stack, cluster, new_crd):  # noqa: F811
    crd = new_crd()

    def program(name):
        objects = [only(crd, name), *(manifests.widget(crd, each, version=name, size=7) for each in ("one", "two"))]
        return lambda: declare_component("kube:yaml/v2:ConfigGroup", "shop", {"objs": objects})

    stack.up(program(OLD))
    uids = [each["metadata"]["uid"] for each in cluster.in_etcd(crd)]
    assert "rewrite every Widget object" in stack.preview(program(NEW)).output
    stack.up(program(NEW))
    assert_moved(cluster, crd)
    assert [each["metadata"]["uid"] for each in cluster.in_etcd(crd)] == uids
