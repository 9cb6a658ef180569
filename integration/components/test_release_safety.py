"""A Release loses no data and shows no secret, whatever Helm is asked to do."""

import hashlib
import json
import socket
from urllib.parse import quote_plus

import pytest

from integration.components.samples import GREETING, RELEASE, as_yaml, assert_no_leak, hook, job, write_chart
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.manifests import config_map, merged
from integration.harness.plugin import PluginError, Secret
from integration.harness.programs import declare
from integration.harness.wire import in_the_clear
from integration.lifecycle.samples import bind, is_intact

ALLOWING = {"PULUMI_K8S_ALLOW_DATA_LOSS": "true"}
KEEP = {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}
CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


@pytest.fixture
def provider(make_provider, helm):
    return make_provider(env=helm.env)


def claim(name="data", namespace=None):
    return ref("v1", "PersistentVolumeClaim", name, namespace) | {"spec": CLAIM_SPEC}


def stateful_set(name, when_deleted):
    spec = {
        "replicas": 0,
        "serviceName": name,
        "volumeClaimTemplates": [{"metadata": {"name": "disk"}, "spec": CLAIM_SPEC}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted},
    }
    return merged(manifests.web(name), {"kind": "StatefulSet", "spec": spec})


def test_an_upgrade_drops_no_stored_data(provider, make_provider, helm, cluster, namespace, tmp_path):
    definition, inner = manifests.crd(), ref("v1", "Namespace", f"{namespace}-inner")
    volume_spec = {"accessModes": ["ReadOnlyMany"], "capacity": {"storage": "1Mi"}, "hostPath": {"path": "/none"}}
    volume_spec["persistentVolumeReclaimPolicy"] = "Delete"
    volume = ref("v1", "PersistentVolume", namespace) | {"spec": volume_spec}
    shouted = merged(claim("shouted"), {"metadata": {"annotations": {"helm.sh/resource-policy": "Keep"}}})
    lost = [claim(), shouted, volume, stateful_set("deleting", "Delete"), inner, definition]
    spared = [merged(claim("kept"), KEEP), stateful_set("retaining", "Retain")]
    for each in volume, inner, definition:
        cluster.delete_later(each)
    inputs = {"chart": write_chart(tmp_path / "full", GREETING, *lost, *spared), "name": "db", "skipAwait": True}
    release = provider.create("db", inputs, token=RELEASE)
    made = [claim("theirs", f"{namespace}-inner"), claim("disk-deleting-0"), claim("disk-retaining-0")]
    for each in claim(), claim("kept"), claim("shouted"), *map(cluster.create, made):
        bind(cluster, each)
    cluster.create(manifests.widget(definition))

    emptied = inputs | {"chart": write_chart(tmp_path / "emptied")}
    for attempt in release.preview, release.up:
        with pytest.raises(PluginError, match="allowDataLoss") as refusal:
            attempt(emptied)
        named = [line.split()[0] for line in str(refusal.value).splitlines() if line.startswith("  ")]
        assert sorted(named) == sorted(each["kind"] for each in lost)
    assert all(is_intact(cluster, each) for each in [*lost, *spared])
    assert len(json.loads(helm("history", "db", "--output=json"))) == 1

    release.using(make_provider(env=helm.env | ALLOWING)).up(emptied)
    assert not is_intact(cluster, claim())
    assert is_intact(cluster, claim("kept"))


def test_an_upgrade_recreates_no_claim(provider, cluster, tmp_path):
    """Helm deletes a hook's object before it creates it. `forceUpdate` deletes nothing: it writes by PUT."""
    as_hook = hook(claim("hooked"), "pre-install,pre-upgrade")
    inputs = {"chart": write_chart(tmp_path / "a", GREETING, claim(), as_hook), "name": "db", "skipAwait": True}
    release = provider.create("db", inputs, token=RELEASE)
    uids = [bind(cluster, each)["metadata"]["uid"] for each in (claim(), as_hook)]
    with pytest.raises(PluginError, match=r"PersistentVolumeClaim \S+/hooked"):
        release.up(inputs | {"values": {"greeting": "new"}})

    other_mode = merged(claim(), {"spec": {"accessModes": ["ReadWriteMany"]}})
    forced = inputs | {"chart": write_chart(tmp_path / "b", GREETING, other_mode), "forceUpdate": True}
    for attempt in release.preview, release.up:
        with pytest.raises(PluginError, match="immutable"):
            attempt(forced)
    assert [cluster.get(each)["metadata"]["uid"] for each in (claim(), as_hook)] == uids
    assert is_intact(cluster, claim())


def test_a_replacement_is_guarded(provider, cluster, tmp_path):
    chart = write_chart(tmp_path / "chart", claim("{{ .Release.Name }}"))
    inputs = {"chart": chart, "name": "db", "skipAwait": True}
    release = provider.create("db", inputs, token=RELEASE)
    bind(cluster, claim("db"))
    with pytest.raises(PluginError, match=r"(?s)replaces the Helm release.*allowDataLoss"):
        release.preview(inputs | {"name": "renamed"})
    provider.restart()
    with pytest.raises(PluginError, match=r"(?s)was not uninstalled.*allowDataLoss"):
        release.up(replace=True, delete_before_replace=True)
    assert is_intact(cluster, claim("db"))


def test_a_crd_is_kept_for_the_objects_of_others(provider, cluster, tmp_path):
    fields = {"size": {"type": "integer"}, "colour": {"type": "string"}}
    definition = manifests.crd({"type": "object", "properties": fields})
    cluster.delete_later(definition)
    inputs = {"chart": write_chart(tmp_path / "chart", definition), "name": "operator"}
    release = provider.create("operator", inputs, token=RELEASE)
    write_chart(tmp_path / "chart", definition, manifests.widget(definition, "own", size=1))
    release.up()
    theirs = cluster.create(manifests.widget(definition, "theirs", colour="red"))

    narrower = json.loads(json.dumps(definition).replace('"colour"', '"shade"'))
    with pytest.raises(PluginError, match=r"theirs: spec\.colour"):
        release.preview(inputs | {"chart": write_chart(tmp_path / "narrower", narrower)})

    provider.restart()
    with pytest.raises(PluginError, match=r"1 Widget object would be deleted with it \(\S+/theirs\)"):
        release.destroy()
    cluster.delete(theirs, wait=True)
    release.destroy()
    assert not is_intact(cluster, definition)


QUOTING_JOB = """\
apiVersion: batch/v1
kind: Job
metadata: {name: step}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: run
        image: example.invalid/run:{{ .Values.tag }}
        env:
        - {name: URL, value: "postgres://app:{{ .Values.password | urlquery }}@db/{{ randAlpha 8 }}"}
        - {name: LOUD, value: {{ .Values.password | upper | quote }}}
        - {name: HASH, value: {{ .Values.password | sha256sum | quote }}}
        - name: KEY
          value: |
            settings:
            {{- .Values.key | nindent 14 }}
"""


@pytest.mark.parametrize("refuses_decoys", [False, True])
def test_no_error_shows_what_a_template_made_of_a_secret(provider, tmp_path, refuses_decoys):
    password, key = "canary&pass word", "canary-line-1\ncanary-line-2"
    check = '{{ if not (hasPrefix "can" .Values.password) }}{{ fail "bad password" }}{{ end }}\n' * refuses_decoys
    values = {"password": Secret(password), "key": Secret(key), "tag": "1"}
    inputs = {"chart": write_chart(tmp_path / "chart", check + QUOTING_JOB), "values": values, "skipAwait": True}
    release = provider.create("app", inputs, token=RELEASE)
    shown = []
    for attempt in release.preview, release.up:
        with pytest.raises(PluginError, match="field is immutable") as failure:
            attempt(inputs | {"values": values | {"tag": "2"}})
        shown.append(str(failure.value))
    assert refuses_decoys or "example.invalid/run:2" in shown[-1]
    shown += [str(release.state.reasons), str(provider.logs), str(list(in_the_clear(release.outputs)))]
    for form in "canary", "CANARY", quote_plus(password), hashlib.sha256(password.encode()).hexdigest():
        assert_no_leak(form, *shown)


def test_a_chart_that_fails_with_a_secret_does_not_show_it(provider, make_provider, helm, tmp_path):
    chart = write_chart(tmp_path / "chart", "{{ fail (print (nindent 4 .Values.key) (urlquery .Values.key)) }}")
    inputs = {"chart": chart, "values": {"key": Secret("canary: the first line\ncanary: the second line")}}
    rendering = make_provider({"renderYamlToDirectory": str(tmp_path / "out")}, env=helm.env)
    release, rendered = (each.resource("app", inputs, token=RELEASE) for each in (provider, rendering))
    for attempt in release.preview, release.up, rendered.up, lambda: release.preview(inputs | {"lint": True}):
        with pytest.raises(PluginError, match=r"(?s)all\.yaml|helm install failed") as failure:
            attempt()
        assert_no_leak("canary", str(failure.value))


def test_a_value_that_is_made_secret_leaves_state_and_does_not_come_back(provider, helm, tmp_path):
    inputs = {"chart": write_chart(tmp_path / "chart"), "name": "app", "values": {"greeting": "canary-one"}}
    release = provider.create("app", inputs, token=RELEASE)
    assert release.up(inputs | {"values": {"greeting": Secret("canary-one")}}).op == "update"
    assert_no_leak("canary-", str(list(in_the_clear([release.inputs, release.outputs]))))
    release.assert_quiet()

    release.up(inputs | {"values": {"token": Secret("canary-two"), "size": "large"}})
    helm("rollback", "app", "2")
    assert release.refresh().op == "update"
    assert_no_leak("canary-", str(list(in_the_clear([release.inputs, release.outputs]))))


def test_a_release_outlives_the_replacement_of_what_it_depends_on(stack, cluster, tmp_path):
    chart = write_chart(tmp_path / "chart", as_yaml(config_map()))

    def program(image):
        step = declare("step", job("step", image))
        namespace = step.id.apply(lambda id: id.partition("/")[0])
        declare("app", {"chart": chart, "name": "app", "namespace": namespace}, token=RELEASE)

    stack.up(lambda: program("example.invalid/run:1"))
    uid = cluster.get(config_map())["metadata"]["uid"]
    assert stack.up(lambda: program("example.invalid/run:2"), skip_preview=False).step("step").op == "replace"
    assert cluster.get(config_map())["metadata"]["uid"] == uid


def test_an_upgrade_that_was_skipped_is_made_later(provider, make_provider, helm, cluster, tmp_path):
    inputs = {"chart": write_chart(tmp_path / "chart"), "name": "app"}
    release = provider.create("app", inputs, token=RELEASE)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = cluster.kubeconfig_for(server=f"https://127.0.0.1:{deaf.getsockname()[1]}")
        release.using(make_provider({"skipUpdateUnreachable": True}, kubeconfig=down, env=helm.env))
        assert release.up(inputs | {"values": {"greeting": "later"}}).op == "same"
    release.using(provider).refresh()
    assert release.up().op == "update"
    assert cluster.get(config_map("app"))["data"]["greeting"] == "later"


def test_an_uninstall_keeps_an_item_of_a_list_that_asks_for_it(provider, cluster, tmp_path):
    """Helm looks for the policy only on the list itself."""
    both = {"apiVersion": "v1", "kind": "List", "items": [merged(claim(), KEEP), config_map("item")]}
    release = provider.create("db", {"chart": write_chart(tmp_path / "chart", both), "skipAwait": True}, token=RELEASE)
    bind(cluster, claim())
    release.destroy()
    assert is_intact(cluster, claim())
    assert not cluster.find(config_map("item"))
