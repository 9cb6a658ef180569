import asyncio

import pytest

from integration.harness.client import ref
from integration.harness.cluster import unique
from integration.harness.manifests import config_map, crd, merged, widget
from integration.harness.polling import eventually
from integration.harness.proxy import Exchange, gateway_404
from pulumi_resource_kube.cluster import discovery
from pulumi_resource_kube.cluster.errors import ClusterError, KindNotServed, NotFound
from pulumi_resource_kube.cluster.messages import builtin_plural
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.kinds.configuration import CONFIG_MAP
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_scope, is_builtin


def accepting_only(media_type):
    def older_server(exchange):
        exchange.headers.replace_header("Accept", media_type)
        Exchange.relay(exchange)

    return lambda seen: older_server if seen.path == "/apis" else None


@pytest.fixture(params=["aggregated", "per group"])
def api(request, connect, proxy):
    if request.param == "per group":
        proxy.choose = accepting_only("application/json")
    return connect(proxy.kubeconfig)


@pytest.fixture
def broken_kind(cluster, namespace, monkeypatch):
    monkeypatch.setattr(discovery, "BROKEN_GROUP_SECONDS", 0)
    group = f"{unique('broken')}.example.com"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10}
    spec |= {"insecureSkipTLSVerify": True, "service": {"namespace": namespace, "name": "absent"}}
    cluster.delete_later(cluster.create(ref("apiregistration.k8s.io/v1", "APIService", f"v1.{group}") | {"spec": spec}))
    eventually(lambda: cluster.send("GET", f"/apis/{group}/v1").status_code == 503)
    return Kind(group, "v1", "Thing")


async def served_kinds(api):
    _, kinds = await Snapshot(api.cluster).version_and_kinds(api.operation)
    return kinds


async def test_built_in_plurals_and_scopes_are_what_the_server_says(connect, cluster):
    kinds = [kind for kind in await served_kinds(connect()) if is_builtin(kind)]
    assert len(kinds) > 40
    for kind in kinds:
        served = cluster.resource(kind.api_version, kind.name)
        assert (builtin_plural(kind.name), builtin_scope(kind)) == (served["name"], served["namespaced"])


async def test_concurrent_callers_share_discovery_and_later_ones_need_none(api, proxy, cluster):
    definition = merged(crd(versions=("v1", "v2")), {"spec": {"names": {"plural": "odd"}}})
    definition["metadata"]["name"] = f"odd.{definition['spec']['group']}"
    cluster.install_crd(definition)
    await asyncio.gather(*(api.apply(widget(definition, f"w{n}"), manager="m") for n in range(12)))
    versions = await api.served_versions(Kind.of(widget(definition)))
    assert [kind.version for kind in versions] == ["v2", "v1"]
    reads = [seen.path for seen in proxy.seen if seen.method == "GET"]
    assert len(reads) == len(set(reads))
    await api.apply(widget(definition, version="v2"), manager="m")
    assert [seen.path for seen in proxy.seen if seen.method == "GET"] == reads


async def test_a_kind_comes_and_goes(api, cluster):
    definition = crd()
    target = Ref.of(widget(definition))
    with pytest.raises(KindNotServed, match="CustomResourceDefinition is installed"):
        await api.apply(widget(definition), manager="m", dry_run=True)
    applying = asyncio.create_task(api.apply(widget(definition), manager="m"))
    await api.operation.report.status_with("does not serve Widget")
    cluster.delete_later(cluster.create(definition))
    assert (await applying)["spec"] == {"size": 1}
    cluster.delete(definition, wait=True)
    eventually(lambda: cluster.send("GET", f"/apis/{target.kind.api_version}").status_code == 404)
    with pytest.raises(KindNotServed):
        await api.get(target)


async def test_a_group_that_is_listed_before_it_is_served_is_not_broken(connect, proxy, cluster):
    kind, older = Kind.of(widget(cluster.install_crd(crd()))), accepting_only("application/json")
    proxy.choose = lambda seen: older(seen) or (lambda exchange: exchange.answer(404, b"404 page not found", []))
    with pytest.raises(KindNotServed):
        await connect(proxy.kubeconfig).is_namespaced(kind)


async def test_a_removed_api_version_is_not_a_missing_object(api):
    with pytest.raises(KindNotServed, match=r"Deployment \(apps/v1beta1\)\. Use apps/v1\."):
        await api.get(Ref(Kind("apps", "v1beta1", "Deployment"), None, "web"))
    with pytest.raises(KindNotServed):
        await api.apply(ref("batch/v1beta1", "CronJob", "a"), manager="m")
    assert not api.operation.report.statuses


async def test_a_broken_group_fails_alone_and_never_as_absent(api, cluster, broken_kind):
    healthy = widget(cluster.install_crd(crd()))
    assert await api.apply(healthy, manager="m")
    assert {Kind.of(healthy), CONFIG_MAP} <= set(await served_kinds(api))
    with pytest.raises(ClusterError, match=f"kubectl get apiservice v1.{broken_kind.group}"):
        await api.find(Ref(broken_kind, None, "a"))


async def test_a_gateways_404_is_not_absence(connect, proxy, cluster):
    api = connect(proxy.kubeconfig)
    targets = [Ref.of(await api.apply(o, manager="m")) for o in (config_map(), widget(cluster.install_crd(crd())))]
    for broken in (lambda _: True, lambda seen: "/namespaces/" in seen.path):
        proxy.choose = lambda seen, broken=broken: gateway_404 if broken(seen) else None
        for target in targets:
            with pytest.raises(ClusterError, match="default backend") as caught:
                await api.find(target)
            assert not isinstance(caught.value, NotFound | KindNotServed)


async def test_a_custom_kinds_shape_is_fetched_once(connect, proxy, cluster):
    api = connect(proxy.kubeconfig)
    kind = Kind.of(widget(cluster.install_crd(crd())))
    eventually(lambda: cluster.send("GET", f"/openapi/v3/apis/{kind.api_version}").ok)
    assert api.cluster.shapes.known(kind) is UNKNOWN_KIND
    await asyncio.gather(*(api.shape(kind) for _ in range(8)), api.shape(CONFIG_MAP))
    assert api.cluster.shapes.known(kind).child("spec").child("size").type == "integer"
    assert len(proxy.seen) == 1
    assert await api.shape(Kind("absent.example.com", "v1", "Thing")) is UNKNOWN_KIND
