import pytest

from integration.harness import manifests


@pytest.fixture(params=["server-side", "client-side"])
def either_mode(request, make_provider):
    return make_provider({"enableServerSideApply": request.param == "server-side", "enableDryRun": True})


@pytest.fixture
def new_crd(cluster):
    """A CRD manifest that is removed after the test, whoever creates it."""
    return lambda *arguments, **options: cluster.delete_later(manifests.crd(*arguments, **options))
