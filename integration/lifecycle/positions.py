"""Every position in a manifest, for tests that try something at each."""

import copy

from pulumi_resource_kube.model.paths import children, value_at


def positions(value, path=()):
    for step, child in children(value):
        yield (*path, step)
        yield from positions(child, (*path, step))


def with_value_at(manifest, path, value):
    result = copy.deepcopy(manifest)
    value_at(result, path[:-1])[path[-1]] = value
    return result
