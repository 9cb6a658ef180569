from datetime import UTC, datetime

import pytest

from pulumi_resource_kube.releases.earlier_data import Outset


@pytest.mark.parametrize(
    ("uid", "second", "is_new"),
    [("listed", 5, False), ("listed", 6, False), ("elsewhere", 4, False), ("made", 5, True), ("made", 6, True)],
)
def test_a_claim_of_the_same_second_is_the_rollouts_only_if_it_was_not_there(uid, second, is_new):
    outset = Outset(datetime(2026, 1, 1, 0, 0, 5, tzinfo=UTC), frozenset({"listed"}))
    claim = {"metadata": {"uid": uid, "creationTimestamp": f"2026-01-01T00:00:0{second}Z"}}
    assert outset.precedes(claim) == is_new
