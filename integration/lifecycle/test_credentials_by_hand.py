"""A password that a person puts into a managed object is neither shown nor stored in clear."""

from integration.harness.manifests import web
from integration.harness.wire import in_the_clear

CANARY = "canary-3e81d0a7"


def with_variables(image, **values):
    manifest = web(image=image, replicas=0)
    variables = [{"name": name, "value": value} for name, value in values.items()]
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] = variables
    return manifest


def test_added_or_edited_it_is_hidden_and_its_neighbours_are_not(provider, cluster):
    def assert_hidden():
        shown = str([provider.messages(), *in_the_clear([resource.inputs, resource.outputs])])
        assert CANARY not in shown
        assert "verbose" in shown

    resource = provider.create("web", with_variables("example.invalid/app:1", API_TOKEN="placeholder"))
    cluster.kubectl("set", "env", "deployment/web", f"PGPASSWORD={CANARY}-added", "LOG=verbose")
    resource.up(with_variables("example.invalid/app:2", API_TOKEN="placeholder"))
    assert_hidden()
    cluster.kubectl("set", "env", "deployment/web", f"API_TOKEN={CANARY}-edited")
    resource.refresh()
    assert_hidden()
    resource.up()
    assert_hidden()
    assert "placeholder" in str(in_the_clear(resource.outputs))
    resource.assert_quiet()
