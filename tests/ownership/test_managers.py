import pytest

from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.ownership.managers import default_manager, describe_manager, is_resource_manager


def urn(name):
    return Urn.parse(f"urn:pulumi:dev::shop::kube:core/v1:ConfigMap::{name}")


@pytest.mark.parametrize("name", ["web", "x" * 500, "名" * 100, "line\nbreak", "a::b/c", "web-patch"])
@pytest.mark.parametrize("patch", [False, True])
def test_any_resource_name_gives_a_manager_that_the_server_accepts(name, patch):
    manager = default_manager(urn(name), "0123456789abcdef", patch=patch)
    assert len(manager.encode()) <= 128
    assert manager.isprintable()
    assert manager.startswith("pulumi-kube/shop/dev/")
    assert manager.endswith("01234567")
    assert is_resource_manager(manager) != patch


def test_a_manager_is_described_as_its_resource():
    assert describe_manager("pulumi-kube/shop/dev/a/b-01234567").startswith('resource "a/b" of stack shop/dev')
    assert describe_manager("helm") == 'field manager "helm"'
