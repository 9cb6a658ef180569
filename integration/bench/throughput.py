"""Creating many objects, beside a bare HTTP client and kubectl."""

import asyncio
import json
import ssl

import aiohttp

from integration.bench.driver import PARALLEL, launched, time_creating, time_in_parallel
from integration.bench.measuring import Row, bare_api_server, seconds
from integration.bench.workloads import mixed
from integration.harness.client import PATCH_TYPES, ref
from integration.harness.cluster import unique
from integration.harness.manifests import merged


def rows(plan):
    count = plan.count(1000)
    manifests = mixed(count + 1)
    with bare_api_server() as plane:
        in_new_namespace(plane, with_bare_client, manifests)  # The server is slower until it has met each kind.
        ours, bare, kubectl = plan.medians(
            lambda: in_new_namespace(plane, with_plugin, manifests),
            lambda: in_new_namespace(plane, with_bare_client, manifests),
            lambda: in_new_namespace(plane, with_kubectl, manifests[1:]),
        )
    work = f"Check and Create of {count:,} mixed objects, {PARALLEL} at a time"
    yield Row(work, ours, "s", "a bare aiohttp client", bare, 1.5)
    yield Row("The same", ours, "s", "`kubectl apply --server-side`", kubectl, 0.5)


def in_new_namespace(plane, measure, manifests):
    plane.namespace = plane.create(ref("v1", "Namespace", unique("bench")))["metadata"]["name"]
    return measure(plane, manifests)


def with_plugin(plane, manifests):
    with launched(plane) as provider:
        return time_creating(provider, manifests)


def with_bare_client(plane, manifests):
    headers = {"Authorization": f"Bearer {plane.token}", "Content-Type": PATCH_TYPES["apply"]}
    tls = ssl.create_default_context(cafile=plane.authority.certificate)
    # As the plugin sends them: create-only, strictly validated, and under a manager of each object's own.
    placed = {"metadata": {"namespace": plane.namespace, "resourceVersion": "1"}}
    query = "fieldValidation=Strict&fieldManager=pulumi-kube/project/test/{}-00000000"
    applies = [(f"{plane.path(m)}?{query.format(m['metadata']['name'])}", merged(m, placed)) for m in manifests]

    async def run():
        async with aiohttp.ClientSession(plane.server, headers=headers, raise_for_status=True) as session:

            async def send(apply):
                path, manifest = apply
                async with session.patch(path, data=json.dumps(manifest).encode(), ssl=tls) as response:
                    await response.json()

            return await time_in_parallel(send, applies)

    return asyncio.run(run())


def with_kubectl(plane, manifests):
    text = "\n".join(map(json.dumps, manifests))
    return seconds(plane.kubectl, "apply", "--server-side", "--filename=-", stdin=text)
