import asyncio
import contextlib
import random

import pytest

from integration.harness.client import ref
from integration.harness.cluster import unique
from integration.harness.manifests import config_map, crd, merged, web, widget
from pulumi_resource_kube import __version__
from pulumi_resource_kube.cluster.errors import ClusterError, Conflict, Invalid, NotFound, ServerError
from pulumi_resource_kube.cluster.messages import MAX_BODY_BYTES
from pulumi_resource_kube.cluster.transport import MAX_IN_FLIGHT
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.kinds.configuration import CONFIG_MAP
from pulumi_resource_kube.model.refs import Kind, Ref

CLUSTER_ROLE = Kind("rbac.authorization.k8s.io", "v1", "ClusterRole")


async def test_each_verb_is_one_request_with_no_discovery(api, cluster):
    with cluster.audit.recording(discovery=True, agent=f"pulumi-resource-kube/{__version__}") as requests:
        live = await api.create(config_map(), manager="m")
        target = Ref.of(live)
        await api.replace(merged(live, {"data": {"b": "2"}}), manager="m")
        await api.merge_patch(target, {"data": {"c": "3"}}, manager="m")
        await api.json_patch(target, [{"op": "remove", "path": "/data/a"}], manager="m")
        await api.apply(config_map(c="4"), manager="a & b=c/é", force=True)
        await api.apply(config_map(c="5"), manager="m", force=True, dry_run=True)
        found = await api.get(target)
        assert await api.delete(target, uid=found["metadata"]["uid"]) is None
        assert await api.find(target) is None
    assert found["data"] == {"b": "2", "c": "4"}
    assert "a & b=c/é" in {entry["manager"] for entry in found["metadata"]["managedFields"]}
    assert [request.verb for request in requests] == ["create", "update", *["patch"] * 4, "get", "delete", "get"]


async def test_a_list_pages_and_its_items_know_their_kind(api, namespace):
    for name in "abc":
        await api.apply(merged(config_map(name), {"metadata": {"labels": {"x": "y"}}}), manager="m")
    first = await api.list(CONFIG_MAP, namespace, labels="x in (y, z)", limit=2)
    rest = await api.list(CONFIG_MAP, namespace, labels="x in (y, z)", continue_token=first["metadata"]["continue"])
    assert [Ref.of(item) for item in first["items"] + rest["items"]] == [Ref(CONFIG_MAP, namespace, n) for n in "abc"]


async def test_a_delete_keeps_to_its_guards_and_returns_an_object_that_lingers(api):
    target = Ref.of(await api.apply(merged(config_map(), {"metadata": {"finalizers": ["a.b/c"]}}), manager="m"))
    for guard in ({"uid": "another"}, {"resource_version": "1"}):
        with pytest.raises(Conflict):
            await api.delete(target, **guard)
    assert (await api.delete(target))["metadata"]["deletionTimestamp"]
    await api.merge_patch(target, {"metadata": {"finalizers": None}}, manager="m")


async def test_errors_are_typed_and_carry_their_causes(api):
    with pytest.raises(Invalid) as invalid:
        await api.apply(web(replicas=-1), manager="m")
    assert [cause.field for cause in invalid.value.causes] == ["spec.replicas"]
    with pytest.raises(NotFound) as absent:
        await api.apply(merged(config_map(), {"metadata": {"namespace": "absent"}}), manager="m", dry_run=True)
    assert absent.value.missing_namespace
    with pytest.raises(NotFound) as absent:
        await api.get(Ref(NAMESPACE, "ignored", "absent"))
    assert not absent.value.missing_namespace


@pytest.mark.parametrize("mistake", [{"dta": {}}, {"data": {"a": 1}}, {"data": "text"}], ids=str)
async def test_a_500_that_no_retry_cures_is_raised_at_once(api, mistake):
    with pytest.raises(ServerError, match="failed to create typed patch object") as caught:
        await api.apply(config_map() | mistake, manager="m")
    assert not api.operation.report.statuses
    assert not caught.value.in_doubt


async def test_an_oversized_object_is_refused_without_retries(api, cluster):
    definition = cluster.install_crd(crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True}))
    with pytest.raises(ClusterError, match=r"too large|larger than max"):
        await api.apply(widget(definition, text="x" * (MAX_BODY_BYTES - 1000)), manager="m")
    with cluster.audit.recording() as requests, pytest.raises(ClusterError, match="takes at most 3,145,728"):
        await api.apply(widget(definition, text="x" * MAX_BODY_BYTES), manager="m")
    assert not requests
    assert not api.operation.report.statuses


async def test_every_code_point_reads_back_identical(api):
    everything = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF)
    for start in range(0, len(everything), 200_000):
        text = everything[start : start + 200_000]
        assert (await api.apply(config_map(text=text), manager="m", dry_run=True))["data"]["text"] == text


_AWKWARD = [*" \t\r\n\x00\x7f\x85\xa0\u2028\u2029\ufeff\uffff\\\"'#:&*!%<>aé😀", "---", "...", "\\u0085"]


async def test_any_text_reads_back_identical(api):
    seeded = random.Random(0)
    for _ in range(5):
        data = {f"k{n}": "".join(seeded.choices(_AWKWARD, k=seeded.randrange(12))) for n in range(1000)}
        assert (await api.apply(config_map(**data), manager="m", dry_run=True))["data"] == data


@pytest.mark.parametrize(
    "name", ["a:b", "a?watch=true", "a#b", "a b", "a+b", "a;b", "a\\b", "...", "..a", "é😀", "a\nb"]
)
async def test_an_awkward_name_reaches_exactly_its_object(api, cluster, name):
    name += unique("")
    role = cluster.delete_later(cluster.create(ref(CLUSTER_ROLE.api_version, "ClusterRole", name)))
    target = Ref.from_id(CLUSTER_ROLE, name)
    assert (await api.get(target))["metadata"]["uid"] == role["metadata"]["uid"]
    await api.delete(target)
    assert cluster.find(role) is None


@pytest.mark.parametrize("text", ["..", ".", "a/b", "../secrets/a", "a/status", "%2e%2e", "a%2Fb", "x" * 5000])
async def test_text_that_would_lead_elsewhere_is_refused_unsent(api, cluster, text):
    targets = [Ref(CONFIG_MAP, "default", text), Ref(CONFIG_MAP, text, "a"), Ref(Kind("", text, "ConfigMap"), "a", "b")]
    with cluster.audit.recording(discovery=True) as requests:
        for target in [*targets, Ref(CONFIG_MAP, "default", "")]:
            with pytest.raises(ClusterError, match=r"is not a valid|is longer than"):
                await api.delete(target)
    assert not requests


async def test_warnings_are_shown_and_deprecations_can_be_hidden(connect, cluster):
    definition = crd()
    definition["spec"]["versions"][0]["deprecated"] = True
    cluster.install_crd(definition)
    loud, quiet = connect(), connect(suppressDeprecationWarnings=True)
    for api in loud, quiet:
        await api.apply(widget(definition), manager="m")
        twice = web()
        twice["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A"}, {"name": "A"}]
        await api.create(twice, manager="m", dry_run=True)
    deprecation, other = loud.operation.report.warnings
    assert "Widget is deprecated" in deprecation
    assert '"A"' in other
    assert quiet.operation.report.warnings == [other]


async def test_open_watches_leave_room_for_requests_and_carry_large_events(api, namespace):
    since = (await api.apply(config_map("first"), manager="m"))["metadata"]["resourceVersion"]
    await api.apply(config_map("first", a="2"), manager="m")
    async with contextlib.AsyncExitStack() as held:
        watches = [
            await held.enter_async_context(
                contextlib.aclosing(api.watch(CONFIG_MAP, namespace, resource_version=since))
            )
            for _ in range(MAX_IN_FLIGHT + 1)
        ]
        await asyncio.gather(*map(anext, watches))
        await api.apply(config_map("large", text="é" * 200_000), manager="m")
        async for event in watches[0]:
            if event["object"]["metadata"].get("name") == "large":
                break
        assert event["object"]["data"]["text"] == "é" * 200_000


async def test_a_write_waits_for_its_namespace_and_a_dry_run_does_not(api, cluster):
    later = unique("later")
    manifest = merged(config_map(), {"metadata": {"namespace": later}})
    with pytest.raises(NotFound):
        await api.create(manifest, manager="m", dry_run=True)
    assert not api.operation.report.statuses
    applying = asyncio.create_task(api.apply(manifest, manager="m"))
    await api.operation.report.status_with(later)
    cluster.delete_later(cluster.create(ref("v1", "Namespace", later)))
    assert (await applying)["metadata"]["namespace"] == later


async def test_helm_and_kubectl_get_a_private_kubeconfig_that_does_not_linger(api, cluster, namespace):
    async with api.cluster.kubeconfig_for_tools(api.operation) as file:
        assert file.stat().st_mode & 0o077 == 0
        assert namespace in cluster.kubectl(f"--kubeconfig={file}", "get", "serviceaccount", "default", "-o=json")
    assert not file.parent.exists()
