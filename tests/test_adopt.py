"""The pure rules of `adopt`: what counts as a secret, what is left out, and names that become paths."""

import base64
import json
import re
from urllib.parse import quote_plus

import pytest

from pulumi_resource_kube.adopt.choosing import Namespace, Reason
from pulumi_resource_kube.adopt.listing import Listing, declarable_kinds, distinct
from pulumi_resource_kube.adopt.project import slug
from pulumi_resource_kube.adopt.releases import edited_templates, latest_records, secret_paths, source_inputs
from pulumi_resource_kube.adopt.writing import write_new
from pulumi_resource_kube.cluster.messages import ApiResource
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import without_paths
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Secret, has_secret
from pulumi_resource_kube.releases.importing import with_secrets_marked
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.secrets.repeats import Repeats

PASSWORD = "p@ss/word-42"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUb3xq7\n-----END CERTIFICATE-----\n"
KEY = "-----BEGIN PRIVATE KEY-----\nMIGHAgEAMBMGByqGSM49AgEGCCqG\n-----END PRIVATE KEY-----\n"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def an(kind, name="one", api_version="v1", metadata=None, **fields):
    names = {"name": name, "namespace": "shop", "uid": f"{kind}-{name}"}
    return {"apiVersion": api_version, "kind": kind, "metadata": names | (metadata or {}), **fields}


def secret(**data):
    return an("Secret", "db", data={key: encoded(value) for key, value in data.items()})


def written_by(manager):
    return {"managedFields": [{"manager": manager, "apiVersion": "v1", "fieldsV1": {"f:data": {"f:a": {}}}}]}


@pytest.mark.parametrize(
    ("data", "text", "is_repeat"),
    [
        ({"a": PASSWORD}, PASSWORD, True),
        ({"a": f"{PASSWORD}\n"}, f"--password={PASSWORD}", True),
        ({"a": PASSWORD}, f"postgres://me:{quote_plus(PASSWORD)}@db", True),
        *(({"a": PASSWORD}, encoded(f"{'x' * offset}{PASSWORD}!"), True) for offset in range(3)),
        ({"a": 'say "hi" \\ there'}, json.dumps({"b": 'say "hi" \\ there'}), True),
        ({"url": "postgres://me:hunter2@db/shop"}, "hunter2", True),
        ({".dockerconfigjson": '{"auths": {"r": {"password": "hunter2"}}}'}, "hunter2", True),
        ({"tls.key": KEY}, KEY.replace("\n", "\n    "), True),
        ({"pin": "4711"}, 4711, True),
        ({"pin": "4711"}, "port-47110", False),
        ({"db-password": "swordfish"}, "swordfish", True),
        ({"username": "svc-8f2a"}, "svc-8f2a", True),
        ({"username": "admin", "port": "5432"}, ["admin", 5432], False),
        ({"flag": "true", "empty": ""}, ["true", True, ""], False),
        ({"ca.crt": CERTIFICATE}, CERTIFICATE, False),
        ({"a": "postgres"}, "postgres", False),
        ({"a": PASSWORD}, {PASSWORD: "as a key"}, True),
        ({"password": "admin"}, ["admin", "/admin", "cluster-admin"], False),
        ({"password": "secret"}, {"secretKeyRef": "secrets"}, False),
        ({"a": "db.shop.svc.cluster.local", "b": "10.0.0.1"}, "db.shop.svc.cluster.local 10.0.0.1", False),
        ({"DB_HOST": "db-1.c9akci3q.example.com"}, "db-1.c9akci3q.example.com:5432", False),
        ({"APP_URL": "https://shop.example.com/"}, "https://shop.example.com/cart", False),
        ({"AWS_REGION": "eu-west-1", "TIMEOUT": "3600s"}, ["eu-west-1", "3600s"], False),
        ({"HOOK_URL": "https://example.com/T0/x7Qa"}, "https://example.com/T0/x7Qa", True),
        ({"DB_URL": "postgres://me:swordfish@db"}, "swordfish", True),
        ({"host-password": "sword.fish"}, "sword.fish", True),
    ],
)
def test_what_repeats_a_secret(data, text, is_repeat):
    pod = an("Pod", spec={"containers": [{"image": "postgres:17"}], "initContainers": None})
    assert bool(Repeats([secret(**data), pod]).first_in({"field": text})) == is_repeat


@pytest.mark.parametrize(
    ("values", "with_a_secret", "without_one"),
    [
        ({"tag": "6.1.0", "replicas": 2, "enabled": True, "blank": "", "dropped": None}, False, False),
        ({"tolerations": [{"key": "visible"}], "existingSecret": "visible"}, False, False),
        ({"subchart": {"login": "in-the-secret"}}, True, False),
        ({"seed": "only its hash is rendered"}, True, False),
        ({"code": 123456}, True, False),
        ({"both": "shown-and-hidden"}, True, False),
        ({"adminPassword": "visible"}, True, True),
        ({"env": [{"value": f"url:{PASSWORD}"}]}, True, True),
        ({"users": {PASSWORD: "visible"}}, True, True),
        ({"env": [{"name": "DB_PASSWORD", "value": "visible"}]}, True, True),
        ({"database": "postgres://me:swordfish@db"}, True, True),
        ({"level": "ima"}, True, False),
        ({"level": "hid"}, False, False),
    ],
)
def test_which_values_of_a_release_are_secret(values, with_a_secret, without_one):
    shown = Manifest(an("ConfigMap", data={"a": "image:6.1.0 visible shown-and-hidden hid"}))
    hidden = Manifest(an("Secret", data={"a": encoded("me:in-the-secret")}, stringData={"b": "shown-and-hidden"}))
    assert has_secret(with_secrets_marked(values, [shown, hidden], [secret(a=PASSWORD)])) == with_a_secret
    assert has_secret(with_secrets_marked(values, [shown], [secret(a=PASSWORD)])) == without_one


@pytest.mark.parametrize(
    ("marked", "paths", "public"),
    [
        ({"a": {"b": Secret("x"), "c": 1}}, [("a", "b")], {"a": {"c": 1}}),
        ({"a": ["x", {"b": Secret("x")}], "${c}": 1}, [("a",)], {"${c}": 1}),
        *(({"a": {key: Secret("x")}}, [("a",)], {}) for key in ("${b}", "fn::join", "*", 'q"', "")),
    ],
)
def test_secret_values_are_cut_out_where_a_program_can_name_the_place(marked, paths, public):
    assert list(secret_paths(marked)) == paths
    assert without_paths(marked, paths) == public


@pytest.mark.parametrize(
    ("obj", "reason"),
    [
        (an("ConfigMap", metadata=written_by("kubectl-create")), None),
        (an("ServiceAccount", "web"), None),
        (an("PersistentVolumeClaim", "data-my-db-backup"), None),
        (an("PersistentVolumeClaim", "my-data-my-db-12"), Reason.CONTROLLERS),
        (an("ServiceAccount", "default"), Reason.CONTROLLERS),
        (an("ConfigMap", "kube-root-ca.crt"), Reason.CONTROLLERS),
        (an("Lease", "lock", "coordination.k8s.io/v1", spec={"renewTime": "now"}), Reason.CONTROLLERS),
        (an("Endpoints", metadata=written_by("kube-controller-manager")), Reason.CONTROLLERS),
        (an("ConfigMap", metadata={"ownerReferences": [{"uid": "1"}]}), Reason.CONTROLLERS),
        (an("ConfigMap", metadata=written_by("shop-operator")), Reason.MAYBE_A_CONTROLLERS),
        (an("ConfigMap", metadata=written_by("pulumi-kubernetes-0a1b2c3d")), Reason.OTHER_STACKS),
        (an("ConfigMap", metadata=written_by("pulumi-kube/shop/dev/one-0a1b2c3d")), Reason.OTHER_STACKS),
        (an("ConfigMap", metadata=written_by("helm") | {"annotations": {"helm.sh/hook": "test"}}), Reason.HELMS),
        (an("ConfigMap", metadata={"deletionTimestamp": "now"}), Reason.IMPOSSIBLE),
        (an("Secret", type="kubernetes.io/service-account-token"), Reason.SECRET),
    ],
)
def test_what_is_left_out(obj, reason):
    maker = an("StatefulSet", "my-db", "apps/v1", spec={"volumeClaimTemplates": [{"metadata": {"name": "my-data"}}]})
    shapes = {Kind.of(obj): builtin_shape(Kind.of(obj)) or UNKNOWN_KIND}
    choice = Namespace(Listing([obj, maker], frozenset([obj["metadata"]["uid"]]), shapes)).choose()
    assert [each.reason for each in choice.left_out] == ([reason] if reason else [])
    assert len(choice.manifests) == (reason is None)


def test_each_object_is_listed_once():
    verbs = "list", "create"
    preferred, older = (Kind("example.com", version, "Widget") for version in ("v2", "v1"))
    resources = [
        *(ApiResource(kind, "", True, verbs=verbs) for kind in (preferred, older, Kind("", "v1", "Event"))),
        ApiResource(Kind("metrics.k8s.io", "v1beta1", "PodMetrics"), "", True, verbs=("list",)),
        ApiResource(Kind("", "v1", "Node"), "", False, verbs=verbs),
    ]
    assert declarable_kinds(resources) == [preferred]
    role = an("Role", api_version="rbac.authorization.k8s.io/v1")
    assert distinct([role, role | {"apiVersion": "authorization.openshift.io/v1"}]) == [role]


def test_a_releases_latest_record_counts():
    def record(name, status):
        return an("Secret", f"sh.helm.release.v1.{name}", metadata={"labels": {"owner": "helm", "status": status}})

    records = [record("a.v1.v10", "deployed"), record("a.v1.v9", "superseded"), record("b.v1", "uninstalled")]
    assert latest_records(records) == {"a.v1": records[0]}


@pytest.mark.parametrize("source", ["./web", "saved/web", "oci://example.com/web", "https://example.com/web-1.tgz"])
def test_only_a_repositorys_url_needs_the_charts_name(source):
    assert source_inputs(source, "web") == {"chart": source}
    in_repository = {"chart": "web", "repositoryOpts": {"repo": "https://example.com/charts"}}
    assert source_inputs("https://example.com/charts", "web") == in_repository


def test_a_chart_differs_by_its_own_templates_and_not_by_their_line_ends():
    recorded = {"templates": [{"name": f"templates/{name}", "data": encoded("a\nb\n")} for name in "abc"]}
    files = {"templates/a": b"a\r\nb\r\n", "templates/b": b"a\n", "templates/d": b"", "charts/x/templates/a": b""}
    assert edited_templates(recorded, files) == ["templates/b", "templates/c", "templates/d"]


def test_names_become_distinct_and_harmless_file_names():
    names = ["web", "Web", "a-b", "a.b", "a:b", "a/b", "..", "../x", ".x", "con", "nul.txt", "*", "é", "x" * 4000]
    slugs = [slug(name) for name in [*names, "x" * 4001]]
    assert len(set(slugs)) == len(slugs)
    assert all(re.fullmatch(r"[a-z0-9_-]{1,80}", each) and each not in ("con", "nul") for each in slugs)
    assert slug("my-web-2") == "my-web-2"


def test_a_failed_write_leaves_only_what_was_there(tmp_path):
    (tmp_path / "mine").write_text("kept")
    with pytest.raises(KubeError, match="Nothing was kept"):
        write_new(tmp_path, {"a/b/one": "1", "two": "2", "mine": "3"})
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("mine", "kept")]
