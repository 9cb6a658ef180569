"""Whether ten times the work takes more than ten times as long."""

import json
import time

from pulumi.runtime.proto import provider_pb2 as pb

from integration.bench.driver import check_request, launched
from integration.bench.measuring import Row, bare_api_server
from integration.bench.throughput import in_new_namespace, with_plugin
from integration.bench.workloads import large_crd, mixed

USUAL_CRD_FIELDS = 500


def rows(plan):
    count = plan.count(1000)
    with bare_api_server() as plane:
        in_new_namespace(plane, with_plugin, mixed(count))
        [(tenth, _)] = plan.medians(lambda: in_new_namespace(plane, with_plugin, mixed(count + 1)))
        whole, _ = in_new_namespace(plane, with_plugin, mixed(10 * count + 1))
    yield Row(f"Check and Create of {10 * count:,} mixed objects", whole, "s", "a tenth of them", tenth, 11)

    fields = plan.count(USUAL_CRD_FIELDS)
    with bare_api_server() as plane, launched(plane) as provider:
        deploy_crd(provider, 1)
        whole, tenth = plan.medians(lambda: deploy_crd(provider, 10 * fields), lambda: deploy_crd(provider, fields))
    size = len(json.dumps(large_crd(10 * fields))) / 1000
    yield Row(f"Create, then Check and Diff, of a {size:,.0f} kB CRD", whole, "ms", "one a tenth the size", tenth, 11)


def deploy_crd(provider, fields):
    stub, manifest = provider.plugin.stub, large_crd(fields)
    check = check_request(manifest)
    names = {"urn": check.urn, "type": check.type, "name": check.name}

    started = time.perf_counter()
    inputs = stub.Check(check).inputs
    created = stub.Create(pb.CreateRequest(**names, properties=inputs))
    check.MergeFrom(pb.CheckRequest(olds=inputs, old_outputs=created.properties))
    news = stub.Check(check).inputs
    diff = stub.Diff(pb.DiffRequest(**names, id=created.id, olds=created.properties, old_inputs=inputs, news=news))
    assert diff.changes == pb.DiffResponse.DIFF_NONE
    return 1000 * (time.perf_counter() - started)
