import pytest

from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import UNKNOWN, Secret
from pulumi_resource_kube.preview.changes import ObjectChange, effect_on_pods, hook_changes, value_changes, with_draws
from pulumi_resource_kube.preview.summary import remark, summary
from pulumi_resource_kube.secrets.redaction import Redactor

DEPLOYMENT = Kind("apps", "v1", "Deployment")
CONFIG_MAP = Kind("", "v1", "ConfigMap")


def workload(*, spec=None, status=None, metadata=None, **container):
    template = {"metadata": metadata or {}, "spec": {"containers": [{"name": "app", "image": "app:1", **container}]}}
    return {"spec": {"replicas": 3, "template": template, **(spec or {})}, "status": status or {}}


def env(**variables):
    return workload(env=[{"name": name, "value": value} for name, value in variables.items()])


def told(old, new, kind=DEPLOYMENT, live=None):
    found = value_changes(old, new, kind, Redactor(old, new), live=live)
    return [str(each).removeprefix("spec.template.").removeprefix("spec.containers[app].") for each in found]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (env(A="1", DB="x"), env(DB="y", A="1"), ['env[DB].value: "x" => "y"', "env is reordered"]),
        (
            env(A="1"),
            env(B="2"),
            ['env[B] is added: {"name": "B", "value": "2"}', 'env[A] is removed: {"name": "A", "value": "1"}'],
        ),
        (env(A="1", B="$(A)"), env(B="$(A)", A="1"), ["env is reordered"]),
        (env(A="1"), env(A=UNKNOWN), ["env[A].value is not known until the update"]),
        (workload(args=["-a", "-b"]), workload(args=["-v", "-a", "-b"]), ['args[0] is added: "-v"']),
        (workload(args=["-a", "-b"]), workload(args=["-a", "-c"]), ['args[1]: "-b" => "-c"']),
        (workload(args=["-a", "-b"]), workload(args=["-b", "-a"]), ["args is reordered"]),
        (workload(resources={"limits": {"cpu": 0.5}}), workload(resources={"limits": {"cpu": "500m"}}), []),
        (workload(), workload(args=[], stdin=False), []),
        (env(A="one\ntwo"), env(A="one\n2"), ['env[A].value, in one line: "two" => "2"']),
        (workload(), workload(image="app:" + "a" * 40), [f'image: "app:1" => "app:{"a" * 40}"']),
    ],
)
def test_only_real_changes_are_told(old, new, expected):
    assert told(old, new) == expected


def test_a_value_that_the_object_has_already_is_no_change():
    assert not told(workload(), workload(imagePullPolicy="Always"), live=workload(imagePullPolicy="Always"))


def test_long_values_are_cut_to_where_they_differ():
    [line] = told(env(A="x" * 300 + "old"), env(A="x" * 300 + "new"))
    assert len(line) < 120
    assert 'old" => ' in line


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (env(A=Secret("canary-1")), env(A=Secret("canary-2"))),
        (env(A="canary-1"), env(A=Secret("canary-2"))),
        (env(A=Secret("canary-1")), env(A="plain")),
        (env(A=Secret("canary-1")), env()),
        (env(), env(A=Secret("canary-1"))),
        (env(A=Secret("canary-1")), env(A="plain", B="user:canary-1")),
        (workload(env=[{"name": Secret("canary"), "value": "1"}]), env()),
        (workload(env=Secret([{"name": "canary", "value": "1"}])), workload(env=Secret([{"name": "canary"}]))),
        (workload(), workload(metadata={"labels": Secret({"canary": "1"})})),
        (workload(), workload(metadata={"annotations": {"checksum/secret": "canary"}})),
        (env(A="ca" * 32), env(A="ac" * 32)),
    ],
)
def test_no_secret_and_no_digest_is_told(old, new):
    text = "\n".join(told(old, new))
    assert text
    assert "canary" not in text
    assert "caca" not in text


def test_a_secrets_keys_are_named_and_its_values_are_not():
    old, new = {"data": {"a": "MQ==", "b": "MQ=="}}, {"data": Secret({"a": "Mg==", "b": "MQ=="})}
    assert told(old, new, Kind("", "v1", "Secret")) == ["data.a changes (value hidden)"]


def partition(number):
    return {"updateStrategy": {"rollingUpdate": {"partition": number}}}


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected"),
    [
        ("Deployment", workload(), workload(image="app:2"), "restarts 3 pods"),
        ("Deployment", workload(), workload(spec={"replicas": 5}), ""),
        ("Deployment", workload(), workload(image="app:2", spec={"replicas": 1}), "restarts 1 pod"),
        ("Deployment", workload(spec={"replicas": 0}), workload(image="app:2"), ""),
        ("Deployment", workload(), workload(image=UNKNOWN), "may restart 3 pods"),
        ("Deployment", workload(), workload(image="app:2", spec={"replicas": Secret(2)}), "restarts its pods"),
        ("Deployment", workload(), workload(image="app:2", spec={"paused": True}), ""),
        ("Deployment", workload(spec={"paused": True}), workload(), "restarts 3 pods"),
        ("Deployment", workload(spec={"paused": True}, status={"updatedReplicas": 3}), workload(), ""),
        ("StatefulSet", workload(), workload(image="app:2", spec=partition(2)), "restarts 1 pod"),
        ("StatefulSet", workload(spec=partition(2), status={"updatedReplicas": 1}), workload(), "restarts 2 pods"),
        ("StatefulSet", workload(), workload(image="app:2", spec={"updateStrategy": {"type": "OnDelete"}}), ""),
        (
            "DaemonSet",
            workload(spec={"replicas": None}, status={"currentNumberScheduled": 7}),
            workload(spec={"replicas": None}, image="app:2"),
            "restarts 7 pods",
        ),
        ("Deployment", {"spec": Secret(workload()["spec"])}, workload(spec={"replicas": 5}), ""),
        ("Deployment", workload(imagePullPolicy="IfNotPresent"), workload(), ""),
        ("ReplicaSet", workload(), workload(image="app:2"), ""),
    ],
)
def test_restarts(kind, old, new, expected):
    kind = Kind("apps", "v1", kind)
    assert effect_on_pods("update", kind, old, new, value_changes(old, new, kind, Redactor())) == expected


def settings(name, version="1", team="a", **data):
    labels = {"helm.sh/chart": f"app-{version}", "app.kubernetes.io/version": version, "team": team}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}, "data": data}


def update(old, new):
    return ObjectChange("update", Ref.of(new), value_changes(old, new, CONFIG_MAP, Redactor()))


def test_a_summary_counts_version_labels_and_joins_repeats():
    changes = [update(settings(name), settings(name, "2", "b")) for name in "abc"]
    changes.append(update(settings("d", level="info"), settings("d", "2", "b", level="debug")))
    assert summary("Chart app", changes).splitlines() == [
        "Chart app will:",
        '  update ConfigMap d: data.level: "info" => "debug"',
        '  in 4 objects: metadata.labels.team: "a" => "b"',
        "  change 8 version labels in 4 objects",
    ]


def test_a_drawn_value_is_named_and_not_shown():
    change = update(settings("a", token="old"), settings("a", token="new"))
    [change] = with_draws([change], [(settings("a", token="new"), settings("a", token="other"))])
    assert [str(each) for each in change.values] == ["data.token gets a new random value"]


def test_a_hook_is_followed_through_a_new_name():
    old, new = settings("migrate-1", level="1"), settings("migrate-2", level="2")
    [change] = hook_changes([old, settings("same")], [new, settings("same")], [], Redactor())
    assert (change.verb, str(change.values[0])) == ("change the hook", 'data.level: "1" => "2"')


def test_nothing_is_said_of_what_the_engine_shows_well():
    assert remark(update(settings("a", level="1"), settings("a", level="2"))) is None
