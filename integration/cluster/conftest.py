"""The cluster layer, used in this process against the real API server."""

import asyncio
import contextlib

import pytest

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.settings import parse_settings


class Report:
    def __init__(self):
        self.statuses, self.warnings, self.notes, self.debug_lines = [], [], [], []
        self.status, self.warn_once = self.statuses.append, self.warnings.append
        self.info, self.debug = self.notes.append, self.debug_lines.append

    async def status_with(self, text):
        async with asyncio.timeout(90):
            while not any(text in status for status in self.statuses):
                await asyncio.sleep(0.01)


@pytest.fixture
async def connect(cluster, namespace):
    """`connect(kubeconfig, timeout=..., **settings)` gives the Api of a new Cluster."""
    async with contextlib.AsyncExitStack() as opened:

        def connect(kubeconfig=None, *, timeout=90, **settings):
            config = {"kubeconfig": str(kubeconfig or cluster.kubeconfig), "namespace": namespace, **settings}
            ours = Cluster(parse_settings(config, {}))
            opened.push_async_callback(ours.close)
            return Api(ours, Operation(Report(), asyncio.Event(), timeout))

        yield connect


@pytest.fixture
def api(connect):
    return connect()
