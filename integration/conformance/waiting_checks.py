"""Waits that do not end well. They wait on a ConfigMap's key, so that they need no node."""

from concurrent.futures import ThreadPoolExecutor, wait

from ..harness import manifests
from .subject import config_map, must_fail


def check_timeout(subject):
    """A Create that outlasts its timeout fails with the object in partial state."""
    resource = _timed_out(subject)
    assert resource.uid == subject.cluster.get(resource.manifest)["metadata"]["uid"], "the state is of another object"
    assert resource.state.reasons, "the partial state gives no reason"


def check_resumption(subject):
    """The next update resumes a failed wait, even after a refresh."""
    resource = _timed_out(subject)
    resource.refresh()
    with must_fail("an update of a resource that is still not ready"):
        resource.up(timeout=1)
    subject.cluster.patch(resource.manifest, {"data": {"ready": "yes"}})
    resource.up()
    assert not resource.state.reasons, "the resource is still partial"


def check_cancel(subject):
    """Cancel ends a wait with partial state."""
    with ThreadPoolExecutor(1) as thread, subject.configured() as provider:
        resource = provider.resource("cancelled", _never_ready())
        creating = thread.submit(resource.up)
        subject.cluster.wait_for(resource.manifest)
        provider.plugin.cancel()
        assert wait([creating], subject.patience).done, "the Create is still waiting"
        with must_fail("a cancelled Create") as caught:
            creating.result()
        assert resource.state, f"the cancelled Create left no partial state: {caught[0].message}"


def _never_ready():
    return manifests.annotated(config_map(), waitFor="jsonpath={.data.ready}=yes")


def _timed_out(subject):
    resource = subject.declare(_never_ready())
    with must_fail("a Create that cannot become ready") as caught:
        resource.up(timeout=3)
    assert resource.state, f"the failed Create left no partial state: {caught[0].message}"
    return resource
