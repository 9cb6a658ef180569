"""What a failed run drew, and when the next keeps it. A chart with no hooks has no stage, so its objects must tell."""

import base64

import pytest

from integration.components.samples import CHART, GREETING, hook, one_helm, program, write_chart
from integration.components.test_chart_memory import DRAW, DRAWN, HOLDS_IT, SEEN, password
from integration.components.test_release_conversion import UPSERT, as_chart, as_release
from integration.harness.client import ref
from integration.harness.manifests import config_map, merged

COPY = ref("v1", "Secret", "copy")
ISSUE = "{{ $ca := genCA `ca` 9 }}{{ $cert := genSignedCert .Values.host nil nil 9 $ca }}"
LASTING = "dig `data` `ca` (randAlpha 9) (lookup `v1` `ConfigMap` .Release.Namespace `authority`)"
CHECKSUM = f"{{{{ {LASTING} | sha256sum }}}}"
AUTHORITY = config_map("authority", ca="{{ $ca.Cert | b64enc }}", since="{{ now | unixEpoch }}", sum=CHECKSUM)
CERTIFICATE = ref("v1", "Secret", "tls") | {"data": {"crt": "{{ $cert.Cert | b64enc }}"}}
REFUSED = config_map("gate") | {"data": {"not a key": "1"}}


def after(manifest, other):
    """It is not written until the other is ready."""
    target = f"/namespaces/{{{{ .Release.Namespace }}}}/{other['kind']}/{other['metadata']['name']}"
    return merged(manifest, {"metadata": {"annotations": {"config.kubernetes.io/depends-on": target}}})


def test_certificates_and_times_are_kept_until_the_chart_is_edited(stack, cluster, tmp_path):
    chart = write_chart(tmp_path, ISSUE, AUTHORITY, after(CERTIFICATE, AUTHORITY), after(REFUSED, CERTIFICATE))

    def fail(host, **options):
        assert not stack.up(program(CHART, chart=chart, values={"host": host}), check=False, **options).ok
        return cluster.get(AUTHORITY)["data"] | cluster.get(CERTIFICATE)["data"]

    first = fail("wrong.example")
    assert fail("wrong.example", refresh=True) == first
    mended = fail("right.example")
    assert mended["ca"] != first["ca"]
    assert b"right.example" in base64.b64decode(b"".join(base64.b64decode(mended["crt"]).splitlines()[1:-1]))


def test_the_values_of_two_failed_runs_are_never_mixed(stack, cluster, tmp_path):
    def deploy(*templates):
        return stack.up(program(CHART, chart=write_chart(tmp_path, DRAW, *templates)), check=False)

    first, second = DRAWN | HOLDS_IT, COPY | HOLDS_IT
    assert deploy(first, second).ok
    assert not deploy(first, after(second, first), after(REFUSED, second)).ok
    # An edit beside the password has it drawn again, and this run writes only the first of the two.
    first = merged(first, {"stringData": {"user": "ann"}})
    assert not deploy(first, after(REFUSED, first), after(second, REFUSED)).ok
    assert password(cluster) != password(cluster, COPY)
    assert deploy(first, second).ok
    assert password(cluster) == password(cluster, COPY)


@pytest.mark.parametrize("has_hooks", [False, True])
@pytest.mark.parametrize("is_upgrade", [False, True])
def test_values_are_kept_only_while_lookup_finds_what_they_were_made_from(
    stack, cluster, tmp_path, has_hooks, is_upgrade
):
    found = "dig `data` `a` `` (lookup `v1` `ConfigMap` .Release.Namespace `settings`)"
    salted = f"{{{{ $password := print ({found}) (randAlpha 9) }}}}"
    # Each run also finds more of the chart's own objects.
    own = config_map("authority", ca=f"{{{{ {LASTING} }}}}")
    hooks = [hook(SEEN | HOLDS_IT, "pre-install,pre-upgrade")] if has_hooks else []
    holder = after(DRAWN | HOLDS_IT, own)
    cluster.create(config_map(a="old"))
    if is_upgrade:
        stack.up(program(CHART, chart=write_chart(tmp_path, salted, holder, own, *hooks)))
    broken = program(CHART, chart=write_chart(tmp_path, salted, holder, own, *hooks, after(REFUSED, DRAWN)))

    def fail(**settings):
        cluster.patch(config_map(), {"data": settings})
        assert not stack.up(broken, check=False).ok
        assert not has_hooks or password(cluster, SEEN) == password(cluster)
        return password(cluster)

    first = fail(a="old")
    assert fail(b="unread") == first
    rotated = fail(a="new")
    assert rotated.startswith("new")
    assert fail(b="again") == rotated


@one_helm
def test_a_conversion_that_failed_keeps_the_values_of_the_objects_that_it_did_not_reach(
    make_stack, helm, cluster, tmp_path
):
    settings = config_map("app")
    chart = write_chart(tmp_path / "chart", DRAW, GREETING, DRAWN | HOLDS_IT)
    halting = after(REFUSED, settings), after(DRAWN | HOLDS_IT, REFUSED)
    stack = make_stack(UPSERT, env=helm.env)
    stack.up(as_release(chart))
    drawn = password(cluster)
    assert not stack.up(as_chart(write_chart(tmp_path / "broken", DRAW, GREETING, *halting)), check=False).ok
    stack.up(as_chart(chart))
    assert password(cluster) == drawn
