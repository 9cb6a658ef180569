import asyncio
import socket
import threading

import pytest

from integration.harness import proxy as faults
from integration.harness.manifests import config_map, merged
from integration.harness.processes import free_ports
from integration.harness.webhook import admission_webhook
from pulumi_resource_kube.cluster import transport
from pulumi_resource_kube.cluster.errors import Conflict, ConnectionLost, NotFound, ServerError, Unreachable
from pulumi_resource_kube.model.errors import Cancelled
from pulumi_resource_kube.model.refs import Ref


@pytest.mark.parametrize("fault", [faults.reset_after_commit, faults.timeout_after_commit, faults.truncated])
async def test_a_repeated_write_says_that_it_was_repeated(connect, proxy, fault):
    api = connect(proxy.kubeconfig)
    await api.server_version()
    proxy.inject(fault)
    with pytest.raises(Conflict) as conflict:
        await api.create(config_map(), manager="m")
    proxy.inject(fault)
    with pytest.raises(NotFound) as absent:
        await api.delete(Ref.of(config_map()))
    assert conflict.value.replayed
    assert absent.value.replayed


async def test_a_create_with_a_generated_name_is_repeated_only_when_it_surely_failed(connect, proxy, cluster):
    api, manifest = connect(proxy.kubeconfig), merged(config_map(None), {"metadata": {"generateName": "made-"}})
    proxy.inject(faults.throttled, faults.reset_after_commit)
    with pytest.raises(ConnectionLost, match="may have been made"):
        await api.create(manifest, manager="m")
    assert sum(item["metadata"]["name"].startswith("made-") for item in cluster.list("v1", "ConfigMap")) == 1


async def test_retries_end_at_the_deadline_with_the_servers_message(connect, proxy):
    proxy.choose = lambda _: faults.unavailable
    with pytest.raises(ServerError, match="currently unable"):
        await connect(proxy.kubeconfig, timeout=1).get(Ref.of(config_map()))


async def test_a_cluster_that_refuses_connections_is_not_retried(connect, cluster):
    api = connect(cluster.kubeconfig_for(server=f"https://127.0.0.1:{free_ports(1)[0]}"))
    with pytest.raises(Unreachable, match=r"127\.0\.0\.1:\d+: connection refused"):
        await api.apply(config_map(), manager="m")
    assert not api.operation.report.statuses


async def test_a_silent_cluster_is_dialled_once_for_all_resources(connect, cluster, monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api = connect(cluster.kubeconfig_for(server=f"https://127.0.0.1:{silent.getsockname()[1]}"))
        for name in "abc":
            with pytest.raises(Unreachable, match="no answer in time"):
                await api.apply(config_map(name), manager="m")
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


async def test_cancel_ends_a_read_at_once(connect, proxy):
    api = connect(proxy.kubeconfig, timeout=600)
    proxy.inject(faults.stalled)
    reading = asyncio.create_task(api.server_version())
    await asyncio.to_thread(proxy.stalling.wait, 60)
    api.operation.cancelled.set()
    with pytest.raises(Cancelled):
        await reading
    assert not api.operation.report.statuses


async def test_cancel_lets_a_write_in_flight_finish_and_starts_no_other(connect, proxy):
    api, arrived, release = connect(proxy.kubeconfig), threading.Event(), threading.Event()

    def held(exchange):
        arrived.set()
        release.wait(60)
        exchange.relay()

    proxy.inject(held)
    writing = asyncio.create_task(api.apply(config_map(), manager="m"))
    await asyncio.to_thread(arrived.wait, 60)
    api.operation.cancelled.set()
    with pytest.raises(Cancelled):
        await api.apply(config_map("next"), manager="m")
    release.set()
    assert (await writing)["metadata"]["uid"]
    assert len(proxy.seen) == 1


async def test_a_dry_run_gives_up_on_a_webhook_that_a_write_outlasts(api, cluster):
    with admission_webhook(cluster, lambda _: None) as hook:
        hook.reachable = False
        writing = asyncio.create_task(api.apply(config_map(), manager="m"))
        with pytest.raises(ServerError, match="failed calling webhook"):
            await api.apply(config_map("preview"), manager="m", dry_run=True)
        hook.reachable = True
        assert (await writing)["metadata"]["uid"]


async def test_the_client_settings_throttle_requests(connect, proxy):
    api = connect(proxy.kubeconfig, timeout=600, kubeClientSettings={"qps": 0.005, "burst": 2})
    calls = [asyncio.create_task(api.server_version()) for _ in range(3)]
    finished = asyncio.as_completed(calls)
    await next(finished), await next(finished)
    api.operation.cancelled.set()
    with pytest.raises(Cancelled):
        await next(finished)
    assert len(proxy.seen) == 2
