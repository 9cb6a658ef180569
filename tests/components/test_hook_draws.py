"""A hook gets the random values that the objects keep."""

import base64
import hashlib

import pytest

from pulumi_resource_kube.helm.draws import Sample
from pulumi_resource_kube.helm.hook_draws import hooks_only_quote, with_draws_of
from pulumi_resource_kube.manifests.objects import Manifest


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(text):
    return Manifest(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "data": {"key": encoded(text)}}
    )


def hook(text, event="pre-delete"):
    metadata = {"name": "farewell", "annotations": {"helm.sh/hook": event}}
    return Manifest({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"key": text, "n": "1"}})


def sample_of(quote, event="pre-delete"):
    return Sample(*([secret(drawn), hook(quote(drawn), event)] for drawn in ("first-draw", "other-draw")))


@pytest.mark.parametrize(
    "quote",
    [str, encoded, "postgres://app:{}@db".format, lambda drawn: encoded(f"user:{drawn}"), lambda drawn: "constant"],
    ids=["itself", "base64", "in a URL", "in other base64", "not at all"],
)
def test_a_hook_that_quotes_a_value_gets_the_one_in_use(quote):
    assert hooks_only_quote([secret("in-use")], sample_of(quote))
    assert with_draws_of([secret("in-use")], [hook(quote("third-draw"))], sample_of(quote)) == [hook(quote("in-use"))]


@pytest.mark.parametrize("work", [str.upper, lambda drawn: hashlib.sha256(drawn.encode()).hexdigest()])
def test_one_that_works_on_it_cannot_be_settled_unless_it_never_runs(work):
    assert not hooks_only_quote([secret("in-use")], sample_of(work))
    assert hooks_only_quote([secret("in-use")], sample_of(work, "test"))


def test_a_value_of_its_own_does_not_cost_it_the_one_in_use():
    def rendering(password, nonce):
        return [secret(password), hook(password).with_metadata(labels={"nonce": nonce})]

    sample = Sample(rendering("first-draw", "abc"), rendering("other-draw", "xyz"))
    in_use, expected = rendering("in-use", "own")
    assert with_draws_of([in_use], rendering("third-draw", "own")[1:], sample) == [expected]


def test_a_short_text_that_differs_too_is_not_replaced_inside_others():
    def rendering(password, revision):
        count = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "count"}, "data": {"n": revision}}
        return [secret(password), Manifest(count), hook(password)]

    sample = Sample(rendering("first-draw", "1"), rendering("other-draw", "2"))
    assert with_draws_of(rendering("in-use-1", "7")[:2], [hook("third-draw")], sample) == [hook("in-use-1")]


def test_nor_is_it_replaced_in_base64():
    def rendering(password, revision):
        return [secret(password).with_metadata(labels={"revision": revision}), hook(encoded(f"user:{password}"))]

    sample = Sample(rendering("first-draw", "2"), rendering("other-draw", "3"))
    in_use, expected = rendering("in-use", "7")
    assert with_draws_of([in_use], rendering("third-draw", "2")[1:], sample) == [expected]
