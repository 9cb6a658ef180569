"""Whether what Helm has recorded can have come from the chart that gave a sample."""

import pytest

from pulumi_resource_kube.helm.draws import Sample
from pulumi_resource_kube.manifests.objects import Manifest


def rendering(data):
    return [Manifest({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data})]


SAMPLE = Sample(
    *(rendering({"key": drawn, "file": f"key: {drawn}\nmode: fast\n", "text": "a\n\n"}) for drawn in ("one", "two"))
)
RECORDED = {"key": "six", "file": "key: six\nmode: fast\n", "text": "a\n\n"}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({}, True),
        ({"text": "a\n"}, True),
        ({"text": "a"}, False),
        ({"text": 1}, False),
        ({"added": "1"}, False),
        ({"file": "key: six\nmode: slow\n"}, False),
        ({"file": "password: six\nmode: fast\n"}, False),
        ({"file": "key: six\nmode: fast\ndebug: on\n"}, False),
    ],
)
def test_only_random_values_and_blank_lines_at_the_end_may_differ(edit, expected):
    assert SAMPLE.could_give(rendering(RECORDED | edit)) is expected


def test_an_object_more_or_less_counts():
    assert not SAMPLE.could_give([])
    assert not SAMPLE.could_give(rendering(RECORDED) * 2)
