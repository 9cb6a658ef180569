"""Fixtures for the integration tests. The docstring of `integration.harness` shows them in use."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from integration.harness.control_plane import ControlPlane, cluster_under_test
from integration.harness.engine import Stack
from integration.harness.provider import Provider
from integration.harness.proxy import fault_proxy


@pytest.fixture(scope="session")
def cluster():
    with cluster_under_test() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def second_cluster():
    """Another API server, with no controllers."""
    with ControlPlane(controllers=False) as plane:
        yield plane


@pytest.fixture
def namespace(cluster):
    """The name of a new namespace, which is also where `cluster` looks by default during the test."""
    with cluster.fresh_namespace() as name:
        yield name


@pytest.fixture(scope="session")
def corpus():
    """A folder of manifests and charts from real projects."""
    if not (folder := os.environ.get("KUBE_TEST_CORPUS")):
        pytest.skip("KUBE_TEST_CORPUS names no folder of real manifests")
    return Path(folder).resolve(strict=True)


@pytest.fixture
def make_provider(cluster, namespace, tmp_path, background):
    """Start another provider. `config` overrides the test's kubeconfig and namespace; a None in it removes a key."""
    # Asking for `background` ends the plugins before its threads are joined, so no blocked call can hang a test.
    with contextlib.ExitStack() as started:

        def make(config=None, *, kubeconfig=None, **options):
            place = {"kubeconfig": kubeconfig or cluster.kubeconfig, "namespace": namespace}
            return started.enter_context(Provider(place | (config or {}), **{"cwd": tmp_path} | options))

        yield make


@pytest.fixture
def provider(make_provider):
    return make_provider()


@pytest.fixture
def make_stack(cluster, namespace, tmp_path_factory):
    """Start another stack, with `config` as for `make_provider`."""
    with contextlib.ExitStack() as started:

        def make(config=None, **options):
            place = {"kubeconfig": cluster.kubeconfig, "namespace": namespace}
            return started.enter_context(Stack(tmp_path_factory.mktemp("stack"), place | (config or {}), **options))

        yield make


@pytest.fixture
def stack(make_stack):
    return make_stack()


@pytest.fixture
def proxy(cluster, namespace):
    """A FaultProxy in front of the API server."""
    with fault_proxy(cluster) as running:
        yield running


@pytest.fixture
def background():
    """`background(function, *args)` runs it on a thread and returns a Future."""
    with ThreadPoolExecutor(64) as threads:
        yield threads.submit
