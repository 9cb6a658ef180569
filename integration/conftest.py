"""Fixtures for the integration tests. The docstring of `integration.harness` shows them in use."""

import os
from pathlib import Path

import pytest

from integration.harness.control_plane import ControlPlane, cluster_under_test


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
