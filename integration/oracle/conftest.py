import pytest

from integration.harness.client import ref
from integration.harness.control_plane import ControlPlane


@pytest.fixture(scope="session")
def server():
    """An API server of these tests' own, with no controllers, so that an object changes only when a test changes it."""
    with ControlPlane(controllers=False) as plane:
        for name in ("default", "other"):  # no pod is admitted without its account
            plane.create(ref("v1", "ServiceAccount", name))
        yield plane
