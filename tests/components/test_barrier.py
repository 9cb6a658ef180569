"""When a component has a barrier between its operator and its custom resources, and when that is renewed."""

import pytest

from pulumi_resource_kube.components.barrier import next_barrier
from pulumi_resource_kube.manifests.ordering import Identity, Operators


def children(parts, resources):
    return Operators(
        frozenset(Identity("example.com", "Widget", "shop", str(n)) for n in range(resources)),
        frozenset(Identity("", "ConfigMap", "shop", str(n)) for n in range(parts)),
    )


@pytest.mark.parametrize(
    ("stored", "before", "after", "is_selective", "expected"),
    [
        pytest.param(None, (0, 0), (20, 20), False, 1, id="many of both"),
        pytest.param(None, (0, 0), (4, 100), False, None, id="few parts"),
        pytest.param(None, (20, 20), (20, 20), False, None, id="never the only change"),
        pytest.param(None, (20, 20), (20, 21), True, None, id="never new under a target"),
        pytest.param(1, (20, 20), (21, 2), True, 1, id="stays while its parts do"),
        pytest.param(1, (20, 20), (19, 20), False, 2, id="renewed with a part"),
        pytest.param(1, (20, 20), (4, 20), False, None, id="goes with most parts"),
        pytest.param(1, (20, 20), (20, 0), False, None, id="goes with the last resource"),
    ],
)
def test_the_next_barrier(stored, before, after, is_selective, expected):
    old, new = children(*before), children(*after)
    keys = [each.parts | each.resources for each in (old, new)]
    assert next_barrier(stored, *keys, new, is_selective=is_selective) == expected
