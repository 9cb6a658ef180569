"""What a Chart remembers between runs. Engine commands are slow, so each test puts several charts in one stack."""

import json
import shutil

import pulumi

from integration.components.samples import CHART, GREETING, GROUP, as_yaml, assert_no_leak, hook, program, write_chart
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.manifests import config_map, merged
from integration.harness.pod_behaviours import HOLD
from integration.harness.processes import free_ports
from integration.harness.programs import declare, declare_component

DRAWS = """\
{{ $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: drawn}
stringData: {password: {{ $password }}, login: "{{ .Values.user }}:{{ $password }}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: drawn}
data: {checksum: "{{ sha256sum $password }}"}
"""
OWNS = """\
{{ $found := lookup "v1" "Secret" .Release.Namespace "owned" }}
{{ if or (not $found) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) .Release.Name) }}
apiVersion: v1
kind: Secret
metadata: {name: owned}
stringData: {user: {{ .Values.user }}}
{{ end }}
"""
PHASES = [
    config_map("phase", seen="{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"),
    "{{ if .Release.IsUpgrade }}\n"
    + json.dumps(hook(config_map("upgraded", user="{{ .Values.user }}"), "pre-upgrade"), indent=1)
    + "\n{{ end }}",
]
BLANK = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: blank}\ndata:\n  extra: {{ .Values.extra }}\n"
CLOCK = config_map("clock", second="{{ now | unixEpoch }}", year="{{ date `2006` now }}")
DRAWN, OWNED = ref("v1", "Secret", "drawn"), ref("v1", "Secret", "owned")


def declare_charts(charts, values, **options):
    for name, folder in charts.items():
        declare_component(f"kube:{CHART}", name, {"chart": folder, "values": values}, **options)


def test_an_unchanged_chart_is_no_change_and_a_changed_one_is_an_upgrade(stack, cluster, tmp_path):
    templates = {"draws": [DRAWS, config_map("n-{{ randAlpha 9 | lower }}")], "owns": [OWNS], "phases": PHASES}
    # Its CRD is rendered only until the cluster has it.
    crd = cluster.delete_later(manifests.crd())
    shy = f'{{{{ if not (.Capabilities.APIVersions.Has "{crd["spec"]["group"]}/v1") }}}}\n{as_yaml(crd)}\n{{{{ end }}}}'
    templates |= {"blank": [BLANK], "clock": [CLOCK], "shy": [GREETING, shy]}
    charts = {name: write_chart(tmp_path / name, *each) for name, each in templates.items()}
    stamp = config_map("packed", at="{{ now | unixEpoch }}", seen="{{ .Values.user }} {{ .Release.Revision }}")
    write_chart(tmp_path / "packed", stamp)
    charts["packed"] = shutil.make_archive(tmp_path / "packed", "gztar", tmp_path, "packed")

    def having(**values):
        return lambda: declare_charts(
            charts, {"extra": ""} | values, parent=pulumi.ComponentResource("my:index:First", "all")
        )

    stack.up(having(user="ann"))
    drawn, owned = cluster.get(DRAWN)["data"], cluster.get(OWNED)["metadata"]["uid"]
    assert cluster.get(config_map("phase"))["data"] == {"seen": "true false 1"}
    assert cluster.get(config_map("blank"))["data"] == {"extra": ""}
    assert not cluster.find(config_map("upgraded"))

    # What is lost comes back as it was, to fit the rest.
    cluster.delete(DRAWN)
    assert stack.up(having(user="ann", unused=1), refresh=True).changes == {"create": 1}
    assert cluster.get(DRAWN)["data"] == drawn

    # In two of the charts, the value shows only inside a random one, or only in an upgrade.
    stack.up(having(user="bob"))
    assert cluster.get(DRAWN)["data"]["password"] != drawn["password"]
    assert cluster.get(OWNED)["metadata"]["uid"] == owned
    assert cluster.get(config_map("phase"))["data"] == {"seen": "false true 2"}
    assert cluster.get(config_map("upgraded"))["data"] == {"user": "bob"}
    assert cluster.get(stamp)["data"]["seen"] == "bob 2"

    def moved():
        parent = pulumi.ComponentResource("my:index:Second", "all", None, pulumi.ResourceOptions(aliases=[earlier]))
        declare_charts(charts, {"extra": "", "user": "bob"}, parent=parent)

    earlier = pulumi.Alias(type_="my:index:First")
    assert not stack.preview(moved).changes
    assert_no_leak(cluster.get(DRAWN)["data"]["password"], json.dumps(stack.export()))


def test_a_chart_that_remembers_nothing_is_taken_over_as_it_is(stack, cluster, tmp_path):
    """As an earlier release left it: no private output, and no ownership marks."""
    charts = {name: write_chart(tmp_path / name, *each) for name, each in {"a": [DRAWS, OWNS], "b": PHASES}.items()}
    stack.up(lambda: declare_charts(charts, {"user": "ann"}))
    state = stack.export()
    for resource in state["deployment"]["resources"]:
        if resource["type"] == f"kube:{CHART}":
            del resource["outputs"]["__kube"]
    stack.import_state(state)
    cluster.patch(OWNED, {"metadata": {"annotations": None}})
    for command in stack.preview, stack.up, stack.preview:
        assert not command().changes


def test_a_change_is_seen_wherever_it_comes_from(stack, cluster, tmp_path):
    """With the same values and templates: a file outside Helm's own folders, `lookup`, and a post-renderer."""
    cluster.create(config_map(a="old"))
    (editor := tmp_path / "edit").write_text("#!/bin/sh\nsed s/hello/old/\n")
    editor.chmod(0o755)
    found = "{{ (lookup `v1` `ConfigMap` .Release.Namespace `settings`).data.a }}"
    reads = config_map("reads", a="{{ .Files.Get `conf/a` }}")
    charts = {
        "reads": write_chart(tmp_path / "reads", reads, files={"conf/a": "old"}),
        "looks": write_chart(tmp_path / "looks", config_map("looks", a=found, drawn="{{ randAlpha 9 }}")),
    }
    edited = {"chart": write_chart(tmp_path / "edited", config_map("edited", a="hello"))}

    def program():
        declare_charts(charts, {})
        declare_component(f"kube:{CHART}", "edited", edited | {"postRenderer": {"command": str(editor)}})

    stack.up(program)
    (tmp_path / "reads/conf/a").write_text("new")
    cluster.patch(config_map(), {"data": {"a": "new"}})
    editor.write_text(editor.read_text().replace("old", "new"))
    stack.up()
    assert [cluster.get(config_map(name))["data"]["a"] for name in ("reads", "looks", "edited")] == ["new"] * 3


def test_a_preview_that_knows_less_deletes_nothing(stack, cluster, tmp_path):
    looks = (
        '{{ if lookup "v1" "Namespace" "" "default" }}\n' + json.dumps(config_map("found"), indent=1) + "\n{{ end }}"
    )
    charts = {"app": write_chart(tmp_path, GREETING, looks, hook(config_map("seed"), "pre-install"))}
    stack.configure(kubeconfig=str(kubeconfig := cluster.kubeconfig_for()))
    stack.up(lambda: declare_charts(charts, {"greeting": "hello"}, protect=True))

    def with_unknown():
        declare_charts(charts, {"greeting": declare("new", config_map("new")).metadata["uid"]}, protect=True)

    unknown = stack.preview(with_unknown)
    assert unknown.changes == {"create": 1}
    assert any("values is not known" in warning for warning in unknown.warnings)

    shutil.copy(cluster.kubeconfig_for(server=f"https://127.0.0.1:{free_ports(1)[0]}"), kubeconfig)
    blind = stack.preview(lambda: declare_charts(charts, {"greeting": "hi"}, protect=True))
    assert not blind.changes.keys() - {"update"}
    assert any("cannot be reached" in warning for warning in blind.warnings)


def test_crds_that_are_needed_shared_or_kept(stack, cluster, tmp_path):
    shared, demanded = (cluster.delete_later(manifests.crd()) for _ in range(2))
    kept = merged(config_map("kept"), {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})

    def if_served(crd, otherwise=""):
        widget = json.dumps(manifests.widget(crd), indent=1)
        condition = f'.Capabilities.APIVersions.Has "{crd["spec"]["group"]}/v1"'
        return f"{{{{ if {condition} }}}}\n{widget}\n{otherwise}{{{{ end }}}}"

    write_chart(
        tmp_path / "owner/charts/part",
        GREETING.replace(".Release.", ".Chart."),
        name="part",
        files={"crds/a.yaml": shared},
    )
    parts = [{"name": "part", "version": "1.0.0", "alias": alias} for alias in ("left", "right")]
    owner = write_chart(tmp_path / "owner", if_served(shared), kept, dependencies=parts)
    user = write_chart(tmp_path / "user", files={"crds/a.yaml": shared})
    demands = write_chart(tmp_path / "demands", if_served(demanded, '{{ else }}{{ fail "no CRD" }}'))

    def program(*, with_owner):
        first = [declare_component(f"kube:{CHART}", "owner", {"chart": owner})] if with_owner else []
        declare_component(f"kube:{CHART}", "user", {"chart": user}, depends_on=first)
        declare_charts({"demands": demands}, {}, depends_on=[declare("crd", demanded)])

    preview = stack.preview(lambda: program(with_owner=True))
    assert f"owner:{cluster.namespace}/one" in preview.ops
    assert any("demands is not fully previewed" in warning and "no CRD" in warning for warning in preview.warnings)
    stack.up()
    assert all(cluster.find(manifests.widget(crd)) for crd in (shared, demanded))
    uids = [cluster.get(each)["metadata"]["uid"] for each in (shared, kept)]

    assert stack.up(lambda: program(with_owner=False)).changes.keys() == {"delete"}
    stack.up(lambda: program(with_owner=True))
    assert [cluster.get(each)["metadata"]["uid"] for each in (shared, kept)] == uids


def test_a_preview_excuses_only_what_a_dependency_may_mend(stack, cluster, tmp_path):
    crd = cluster.delete_later(manifests.crd())
    served = f'.Capabilities.APIVersions.Has "{crd["spec"]["group"]}/v1"'
    files = {"templates/check.yaml": f'{{{{ if not ({served}) }}}}{{{{ fail "no CRD" }}}}{{{{ end }}}}'}
    requiring = {"templates/host.yaml": '# {{ required "set a host" .Values.host }}'}
    chart = write_chart(tmp_path, files=files | requiring)

    def program(objects, values=None):
        group = declare_component(f"kube:{GROUP}", "base", {"objs": objects})
        if values is not None:
            declare_charts({"app": chart}, values, depends_on=[group])

    stack.up(lambda: program([config_map()]))
    assert "no CRD" in stack.preview(lambda: program([config_map()], {"host": "a"}), check=False).errors[0]
    assert "set a host" in stack.preview(lambda: program([config_map(), crd], {}), check=False).errors[0]
    excused = stack.preview(lambda: program([config_map(), crd], {"host": "a"}))
    assert any("may change what it depends on" in each and "no CRD" in each for each in excused.warnings)


def test_a_custom_resource_goes_before_its_operator(stack, cluster):
    crd, rbac = cluster.delete_later(manifests.crd()), "rbac.authorization.k8s.io"
    binding = {"roleRef": {"apiGroup": rbac, "kind": "Role", "name": "web"}}
    operator = [manifests.web(), ref("v1", "ServiceAccount", "web"), ref(f"{rbac}/v1", "Role", "web")]
    operator.append(ref(f"{rbac}/v1", "RoleBinding", "web") | binding)
    widget = merged(manifests.widget(crd), {"metadata": {"finalizers": ["example.com/operator"]}})
    stack.up(lambda: declare_component(f"kube:{GROUP}", "all", {"objs": [crd, widget, *operator]}) and None)
    destroy = stack.destroy(wait=False)
    cluster.wait_for(widget, lambda live: "deletionTimestamp" in live["metadata"])
    assert not [step.name for step in destroy.steps if not step.type.endswith(":Widget")]
    assert not any("deletionTimestamp" in cluster.get(part)["metadata"] for part in operator)
    cluster.patch(widget, {"metadata": {"finalizers": None}})
    destroy.wait()


def test_what_another_resource_writes_while_a_chart_deploys_is_deployed_next(stack, provider, cluster, tmp_path):
    copy = """\
{{ $found := lookup "v1" "ConfigMap" .Release.Namespace "theirs" }}
{{ $own := lookup "v1" "ConfigMap" .Release.Namespace "copy" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: copy}
data: {a: "{{ dig "data" "a" "none" $found }}", key: "{{ dig "data" "key" (randAlphaNum 20) $own }}"}
"""
    cluster.node.steer(HOLD)
    running = stack.up(program(CHART, chart=write_chart(tmp_path, copy, manifests.web())), wait=False)
    first = cluster.wait_for(config_map("copy"))["data"]
    provider.create("theirs", config_map("theirs", a="1"))
    cluster.node.release()
    running.wait()

    stack.up()
    assert cluster.get(config_map("copy"))["data"] == first | {"a": "1"}
    assert not stack.preview().changes
