"""A running namespace, one `adopt` and one update, on the real engine."""

import json
import re

import yaml

from integration.adopt import samples
from integration.adopt.samples import CHART_PASSWORD, HASHED, PASSWORD, advice, assert_no_secrets, follow, snapshot
from integration.components.samples import RELEASE, job, one_helm, write_chart
from integration.harness.client import ref
from integration.harness.manifests import config_map, crd, merged, web, widget

AWKWARD_TEXT = {
    "program": "${nothing} $$ $${x} fn::secret",
    "on": "on",
    "number": "1e3",
    "octal": "0o17",
    "date": "2024-01-01",
    "lines": " indented\n\ttabbed \r\nlast\n\n",
    "marks": "\ufeff\x85\u2028 é 🍎\n\ufeffx",
}
AWKWARD_NAMES = ["a:b", "a::b", "A:B", "con", "..x", "${x} $$ *[a]", "x" * 250]
CHART_SECRET = """\
apiVersion: v1
kind: Secret
metadata: {name: app}
data:
  password: {{ .Values.auth.password | b64enc }}
  digest: {{ .Values.seeds | first | sha256sum | b64enc }}
  drawn: {{ randAlphaNum 20 | b64enc }}
"""
CHART_SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data:
  greeting: {{ .Values.greeting | quote }}
"""


def populate(cluster, helm, tmp_path):
    """Returns the chart's folder."""
    definition = cluster.install_crd(crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True}))
    cluster.create(widget(definition, size=2, **{"fn::join": "${x}"}))
    cluster.create(widget(definition, "huge", size=2**53 + 1))
    cluster.create(widget(definition, "leaky", login=samples.secret(a=f"user:{PASSWORD}")["data"]))
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/none"}}
    volume["storageClassName"] = cluster.namespace
    for name in "abc":
        cluster.delete_later(
            cluster.create(ref("v1", "PersistentVolume", f"{cluster.namespace}-{name}") | {"spec": volume})
        )
    ports = {"type": "NodePort", "selector": {"app": "web"}, "ports": [{"port": 80}]}
    service = ref("v1", "Service", "web") | {"spec": ports}
    claim = ref("v1", "PersistentVolumeClaim", "files") | {"spec": samples.claim_spec(cluster.namespace)}
    applied = [
        web(replicas=2),
        web("scaled", replicas=2),
        samples.autoscaler("scaled"),
        samples.stateful_set(cluster.namespace),
        samples.with_variable("leaky", f"postgres://shop:{PASSWORD}@db"),
        samples.secret(password=PASSWORD, username="admin"),
        service,
        claim,
        job("done"),
    ]
    cluster.kubectl("apply", "--filename=-", stdin={"apiVersion": "v1", "kind": "List", "items": applied})
    cluster.create(config_map(user="admin", **AWKWARD_TEXT))
    cluster.create(merged(job("waiting"), {"spec": {"suspend": True}}))
    for name in AWKWARD_NAMES:
        cluster.create(ref("rbac.authorization.k8s.io/v1", "Role", name))
    cluster.create(merged(claim, {"metadata": {"name": "unbound"}, "spec": {"storageClassName": "absent"}}))
    cluster.create(ref("v1", "Pod", "bare") | {"spec": web()["spec"]["template"]["spec"]})
    # As from a backup, or a cluster that is older than the record of who set what.
    old = [merged(each, {"metadata": {"name": "old"}}) for each in (web("old"), service, claim)]
    for each in old:
        cluster.create(each)
    cluster.kubectl("rollout", "restart", "deployment/old")
    cluster.kubectl("set", "env", "deployment/web", "DEBUG=1")
    cluster.kubectl("scale", "deployment/web", "--replicas=3")

    chart = write_chart(tmp_path / "${chart}", CHART_SECRET, CHART_SETTINGS, web("app"))
    values = {"greeting": "${hi} $$", "auth": {"password": CHART_PASSWORD, "on": True}, "seeds": [HASHED]}
    (tmp_path / "values.json").write_text(json.dumps(values))
    helm("install", "app", chart, f"--values={tmp_path / 'values.json'}")
    cluster.kubectl("set", "env", "deployment/app", "BY_HAND=1")

    for name in "files", "old", "data-db-0":
        cluster.wait_for(ref("v1", "PersistentVolumeClaim", name), lambda live: live["status"]["phase"] == "Bound")
    cluster.wait_for(job("done"), lambda live: live["status"].get("completionTime"))
    cluster.wait_for(ref("v1", "Pod", "bare"), lambda live: live["status"]["phase"] == "Running")
    samples.settle(cluster)
    for each in old:
        cluster.patch(each, {"metadata": {"managedFields": [{}]}})
    return chart


@one_helm
def test_one_command_and_one_update_take_a_namespace_over(adopt, bare_stack, cluster, helm, tmp_path):
    stack = bare_stack
    chart = populate(cluster, helm, tmp_path)
    before = snapshot(cluster)
    project = stack.folder / "adopted"

    with cluster.audit.recording() as requests:
        said = adopt("--out", project, f"--chart=app={chart}").stdout
    assert {request.verb for request in requests} <= {"get", "list"}
    assert said.endswith(f"cd {project}\n  pulumi up\n")
    assert_no_secrets(said, *samples.files_of(project).values())
    manifests = samples.adopted(project)
    assert manifests.keys() == {
        *("Deployment/web", "Deployment/scaled", "HorizontalPodAutoscaler/scaled", "StatefulSet/db", "Service/web"),
        *("PersistentVolumeClaim/files", "ConfigMap/settings", "Job/waiting", "Widget/one"),
        *("Pod/bare", "Deployment/old", "Service/old", "PersistentVolumeClaim/old"),
        "PersistentVolumeClaim/unbound",
        *(f"Role/{name}" for name in AWKWARD_NAMES),
    }
    assert manifests["Deployment/web"]["spec"]["replicas"] == 3
    assert "replicas" not in manifests["Deployment/scaled"]["spec"]
    assert "Deployment/leaky: spec.template.spec.containers[0].env[0].value repeats a value of Secret db" in said
    assert "  PersistentVolumeClaim/unbound\n" in said.partition("not ready now")[2]
    assert "pulumi.com/skipAwait" not in manifests["Deployment/web"]["metadata"]["annotations"]
    assert "/huge: Pulumi would round" in said
    assert "  auth.password\n  seeds\n" in said

    first = stack.up(project, skip_preview=False, diff=True)
    assert snapshot(cluster) == before
    assert len(json.loads(helm("history", "app", "--output=json"))) == 1
    assert not stack.preview().changes
    assert_no_secrets(first.output, first.event_log, stack.checkpoint())

    # The advice, followed to the letter.
    program = stack.project / "Pulumi.yaml"
    for left_out in "Secret/db", "Deployment/leaky", "Job/done":
        assert_no_secrets(follow(advice(said, left_out, "To bring it in"), stack))
        program.write_text(f"{program.read_text()}  {advice(said, left_out, 'and add to resources')}\n")
    second = stack.up(diff=True)
    assert second.changes == {"create": 6}
    assert snapshot(cluster) == before

    # An upgrade keeps the secret values that no file has, and takes one that the user now sets.
    document = yaml.safe_load(program.read_text())
    release = document["resources"]["release-app"]
    release["options"]["ignoreChanges"].remove("values.seeds")
    release["properties"]["values"]["seeds"] = ["${seed}"]
    program.write_text(yaml.safe_dump(document))
    follow(f"echo {HASHED}-too | pulumi config set --secret seed", stack)
    third = stack.up(diff=True, refresh=True)
    assert third.changes == {"update": 1}
    assert json.loads(helm("get", "values", "app", "--output=json")) == {
        "greeting": "${hi} $$",
        "auth": {"password": CHART_PASSWORD, "on": True},
        "seeds": [f"{HASHED}-too"],
    }
    assert_no_secrets(second.output, second.event_log, third.output, third.event_log, stack.checkpoint())
    assert_no_secrets(*samples.files_of(stack.project).values())

    # To the engine another spelling of the id is a replacement. And what the program drops is removed.
    upgraded = helm("history", "app")
    release["options"]["import"] = f"{cluster.namespace}/app"
    program.write_text(yaml.safe_dump(document))
    del manifests["Deployment/web"]["spec"]["template"]["spec"]["containers"][0]["env"]
    (stack.project / "manifests/deployment/web.yaml").write_text(yaml.safe_dump(manifests["Deployment/web"]))
    assert stack.up().changes == {"replace": 1, "update": 1}
    assert helm("history", "app") == upgraded
    assert "env" not in cluster.get(web())["spec"]["template"]["spec"]["containers"][0]
    assert adopt("--out=again", status=1).stdout.count("a Pulumi stack has") == 2


@one_helm
def test_what_was_made_again_since_is_not_adopted(adopt, bare_stack, cluster, helm, repository, tmp_path):
    repository.publish("1.0.0")
    install = "install", "app", "sample", f"--repo={repository.url}", "--version=1.0.0"
    helm(*install)
    repository.publish("1.1.0")
    cluster.create(config_map(a="first"))
    adopt("--out=project", f"--chart=app={repository.url}")
    assert bare_stack.preview(tmp_path / "project").ops["release-app"] == "import"

    cluster.delete(config_map(), wait=True)
    cluster.create(config_map(a="second"))
    helm("uninstall", "app")
    helm(*install)
    before = snapshot(cluster)
    failed = bare_stack.up(check=False, continue_on_error=True)
    assert not failed.ok
    assert snapshot(cluster) == before
    assert not [each for each in bare_stack.resources().values() if each["custom"]]

    assert f"To import it even so, use the id {cluster.namespace}/app." in failed.output
    program = yaml.safe_load((bare_stack.project / "Pulumi.yaml").read_text())
    del program["resources"]["objects"]
    program["resources"]["release-app"]["options"]["import"] = f"{cluster.namespace}/app"
    (bare_stack.project / "Pulumi.yaml").write_text(yaml.safe_dump(program))
    bare_stack.up()
    assert snapshot(cluster) == before


@one_helm
def test_an_import_file_gives_code_for_all_that_it_has(adopt, bare_stack, cluster, helm, tmp_path):
    stack = bare_stack
    definition = cluster.install_crd(crd())
    service = ref("v1", "Service", "web") | {"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}
    miswritten = {"unset": "null", "home": "~", "NULL": "key", "debug": "True", "mask": "0x1F", "most": ".inf"}
    miswritten |= {key: AWKWARD_TEXT[key] for key in ("program", "octal")}
    sound = {"single": "${x} $(Y) a$", "line": "null\n", "set": "true", "empty": "", "size": "1_000", "part": "-.5"}
    texts = config_map("web", **AWKWARD_TEXT | miswritten | sound)
    for each in web(), service, texts, samples.secret(password=PASSWORD), widget(definition):
        cluster.create(each)
    chart = write_chart(tmp_path / "chart")
    helm("install", "app", chart, "--set=greeting=hi$$")
    samples.settle(cluster)
    before = snapshot(cluster)

    said = adopt("--import-file=import.json", f"--chart=app={chart}").stdout
    names = [each["name"] for each in json.loads((tmp_path / "import.json").read_text())["resources"]]
    assert names == ["configmap-web", "deployment-web", "service-web", "release-app"]
    *settings, importing = said.partition("Next, in your project:\n")[2].splitlines()
    follow(" && ".join([*settings, f"{importing} --yes --skip-preview --out=code.yaml"]), stack)
    generated = (stack.project / "code.yaml").read_text()
    # It stays text, since PyYAML would read some of it in another way than Pulumi does.
    data = re.search(r"^      data:\n((?:        .*\n)+)", generated, re.MULTILINE)[1]
    code = yaml.safe_load(generated.replace(data, "        DATA\n"))
    [release] = (each for each in code["resources"].values() if each["type"] == RELEASE)
    assert f"its source: chart: {chart}," in said
    release["properties"]["chart"] = chart

    listed = said.partition("with $$ for every $.\n")[2].partition("\n\n")[0].splitlines()
    assert listed == [*(f"  configmap-web: data.{key}" for key in sorted(miswritten)), "  release-app: values.greeting"]
    release["properties"]["values"]["greeting"] = "hi$$$$"
    for key, text in miswritten.items():
        mended = f"        {json.dumps(key)}: {json.dumps(text.replace('$', '$$'))}"
        data = re.sub(rf"^        {key}: .*", mended, data, flags=re.MULTILINE)

    widget_name = f"Widget.{definition['spec']['group']}/one"
    follow(f"{advice(said, widget_name, 'To bring it in')} --yes --skip-preview", stack)
    name, _, printing = advice(said, widget_name, "and declare a CustomResource").partition(", with the fields of ")
    fields = yaml.safe_load(follow(f"{printing} 2> /dev/null", stack))
    code["resources"][name] = {"type": "kube:apiextensions.k8s.io:CustomResource", "properties": fields}
    code["resources"][name]["options"] = {"protect": True}
    assert not stack.up(yaml.safe_dump(code).replace(" DATA\n", f"\n{data}")).changes
    assert snapshot(cluster) == before
    assert_no_secrets(said, *samples.files_of(stack.project).values())


@one_helm
def test_real_applications_are_adopted(corpus, adopt, bare_stack, make_stack, cluster, helm, tmp_path):
    stack = bare_stack
    cluster.kubectl("apply", f"--filename={corpus / 'microservices-demo'}")
    helm("install", "podinfo", corpus / "podinfo-chart", "--set=replicaCount=2,ui.message=hello")
    cluster.create(widget(cluster.install_crd(crd())))
    cluster.kubectl("apply", "--filename=-", stdin=samples.secret(password=PASSWORD))
    cluster.kubectl("set", "env", "deployment/frontend", "DEBUG=1")
    cluster.kubectl("set", "image", "deployment/podinfo", "*=example.invalid/podinfo:patched")
    cluster.kubectl("scale", "deployment/cartservice", "--replicas=2")
    cluster.kubectl("rollout", "restart", "deployment/adservice")
    samples.settle(cluster)
    before = snapshot(cluster)
    project = stack.folder / "adopted"

    said = adopt("--out", project, f"--chart=podinfo={corpus / 'podinfo-chart'}").stdout
    assert "for 12 Deployment, 1 Release, 12 Service, 11 ServiceAccount, 1 Widget." in said
    adopt("--import-file=import.json")

    # An import writes nothing, so the same objects serve twice.
    typed = make_stack(name="typed")
    typed.pulumi("import", "--yes", "--skip-preview", file=tmp_path / "import.json", out="code.yaml")
    assert not typed.up((typed.project / "code.yaml").read_text()).changes

    stack.up(project)
    assert snapshot(cluster) == before
    assert not stack.preview().changes
    assert_no_secrets(said, *samples.files_of(project).values(), *samples.files_of(typed.project).values())
