"""The loopback server through which Helm's dry runs read the cluster."""

import aiohttp
import pytest
from yarl import URL

from integration.harness.manifests import config_map
from integration.harness.processes import free_ports
from pulumi_resource_kube.cluster.errors import Unreachable
from pulumi_resource_kube.cluster.relay import relay
from pulumi_resource_kube.cluster.snapshot import Snapshot


async def send(method, url):
    async with aiohttp.request(method, url) as response:
        return response.status, await response.json()


async def test_it_only_reads_for_its_own_program_while_that_runs(api, cluster, namespace):
    cluster.create(config_map(a="1"))
    path = f"/api/v1/namespaces/{namespace}/configmaps/settings"
    snapshot = Snapshot(api.cluster)
    async with relay(snapshot, api.operation) as address, relay(snapshot, api.operation) as other:
        url = URL(address + path)
        with cluster.audit.recording() as requests:
            for stranger in url.with_user(None), url.with_password(URL(other).password):
                assert (await send("GET", stranger))[0] == 401
            for method in "POST", "PUT", "PATCH", "DELETE":
                assert (await send(method, url))[0] == 405
        assert not requests

        assert (await send("GET", url))[1]["data"] == {"a": "1"}
        cluster.patch(config_map(), {"data": {"a": "2"}})
        assert (await send("GET", other + path))[1]["data"] == {"a": "1"}
        status, refusal = await send("GET", f"{address}{path}-absent")
        assert (status, refusal["reason"]) == (404, "NotFound")
    assert snapshot.read == {path, f"{path}-absent"}
    with pytest.raises(aiohttp.ClientConnectorError):
        await send("GET", url)


async def test_a_program_cannot_pass_over_a_cluster_that_gives_no_answer(connect, cluster):
    api = connect(cluster.kubeconfig_for(server=f"https://127.0.0.1:{free_ports(1)[0]}"))
    with pytest.raises(Unreachable):
        async with relay(Snapshot(api.cluster), api.operation) as address:
            await send("GET", f"{address}/api/v1/namespaces/default")
