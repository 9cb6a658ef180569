"""The other tests trust the harness to observe truly and to leave nothing running."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from integration.harness import manifests
from integration.harness.client import ApiError, Client
from integration.harness.control_plane import ControlPlane, StartFailed
from integration.harness.polling import eventually
from integration.harness.tools import ROOT
from integration.harness.webhook import Denied, admission_webhook


def running_in(folder):
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True)
    return [line for line in listing.stdout.splitlines() if str(folder) in line]


def test_controllers_make_pods_that_kubectl_sees(cluster, namespace):
    cluster.apply(manifests.web(replicas=2))
    eventually(lambda: len(cluster.list("v1", "Pod")) == 2)
    assert cluster.kubectl("get", "pods", "--output=name").count("pod/web-") == 2


def test_audit_log_tells_writes_from_reads_and_dry_runs(cluster, namespace):
    with cluster.audit.recording(agent="outside") as requests:
        cluster.apply(manifests.config_map(), dryRun="All")
        cluster.find(manifests.config_map())
        cluster.create(manifests.config_map())
    seen = [(request.verb, request.code, request.writes) for request in requests if request.namespace == namespace]
    assert seen == [("patch", 201, False), ("get", 404, False), ("create", 201, True)]


def test_accounts_have_only_the_rules_they_were_given(cluster, namespace):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]
    cluster.grant(namespace, rules)
    cluster.create(manifests.config_map())
    for kubeconfig in cluster.account(rules), cluster.kubeconfig_for(cluster.client_certificate(namespace)):
        reader = Client(kubeconfig)
        live = reader.get(cluster.get(manifests.config_map()))
        with pytest.raises(ApiError, match="403"):
            reader.delete(live)


def test_webhook_mutates_denies_and_can_be_down(cluster, namespace):
    def review(request):
        if request["name"] == "bad":
            raise Denied("not that one")
        return [{"op": "add", "path": "/data/added", "value": "yes"}]

    with admission_webhook(cluster, review) as hook:
        assert cluster.create(manifests.config_map("good"))["data"]["added"] == "yes"
        with pytest.raises(ApiError, match="not that one"):
            cluster.create(manifests.config_map("bad"))
        hook.reachable = False
        with pytest.raises(ApiError, match="failed calling webhook"):
            cluster.create(manifests.config_map("late"))
    assert cluster.create(manifests.config_map("bad"))["data"] == {"a": "1"}


def test_api_server_cannot_dial_an_address_that_no_test_forwarded(cluster, namespace):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        with (
            admission_webhook(cluster, lambda _: None, clientConfig={"url": f"https://{address}/"}),
            pytest.raises(ApiError, match="failed calling webhook"),
        ):
            cluster.create(manifests.config_map())
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert address in cluster.egress.refused


def test_a_failed_start_explains_itself_and_leaves_nothing():
    plane = ControlPlane(flags=["--no-such-flag"])
    with pytest.raises(StartFailed, match="no-such-flag"), plane:
        pass
    assert not plane.folder.exists()
    eventually(lambda: not running_in(plane.folder))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_nothing_outlives_its_owner(ending):
    script = (
        "import signal, sys; from integration.harness.control_plane import ControlPlane\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with ControlPlane(controllers=False) as plane: print(plane.folder, flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        folder = Path(owner.stdout.readline().decode().strip())
        assert any("kube-apiserver" in line for line in running_in(folder))
        owner.send_signal(ending)
        eventually(lambda: not running_in(folder) and not folder.exists())
