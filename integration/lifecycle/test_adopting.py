"""A new resource takes over an object that runs: which one, what its preview says, and whose the fields are then."""

import json
import re
import subprocess

import pytest

from integration.components.samples import CHART, GROUP, RELEASE, as_yaml, assert_no_leak, write_chart
from integration.harness import manifests
from integration.harness.plugin import PluginError, Secret
from integration.harness.polling import eventually
from integration.harness.programs import declare, declare_component
from integration.harness.provider import token_of
from integration.harness.tools import tool
from integration.harness.wire import UNKNOWN, in_the_clear
from integration.lifecycle.samples import (
    bind,
    containers,
    core,
    env,
    service,
    stateful_set,
    uid,
    web,
    with_labels,
    with_spec,
)

DEPLOYMENT = "kube:apps/v1:Deployment"
CONTAINER = "spec.template.spec.containers[app]"
NEW_IMAGE = "example.invalid/app:2"
READER = [{"apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]


def adopting(manifest, live):
    return manifests.annotated(manifest, adoptUID=uid(live))


def test_the_annotation_adopts_its_object_and_is_then_no_part_of_it(either_mode, cluster):
    live = cluster.create(web(), manager="kubectl-create")
    resource = either_mode.resource("web", adopting(web(), live))
    resource.preview()
    resource.up()
    adopted = cluster.get(web())
    assert uid(adopted) == uid(live)
    assert adopted["spec"] == live["spec"]
    assert "pulumi.com/adoptUID" not in adopted["metadata"]["annotations"]
    resource.assert_quiet()
    assert resource.up(web()).op == "same"
    assert resource.up(manifests.annotated(web(), adoptUID="another")).op == "same"


def test_an_empty_map_keeps_its_defaults(either_mode, cluster):
    """kubectl is credited with them, and an apply that removes them removes the map."""
    tls = {"type": "object", "properties": {"mode": {"type": "string", "default": "strict"}}}
    crd = cluster.install_crd(manifests.crd({"type": "object", "properties": {"tls": tls}}))
    eventually(lambda: f"apis/{crd['spec']['group']}/v1" in cluster.send("GET", "/openapi/v3").text)
    volumes = {"template": {"spec": {"volumes": [{"name": "facts", "downwardAPI": {}}]}}}
    for manifest in manifests.widget(crd, tls={}), manifests.merged(web(), {"spec": volumes}):
        cluster.kubectl("apply", "--filename=-", stdin=manifest)
        live = cluster.get(manifest)
        resource = either_mode.create(manifest["kind"], adopting(manifest, live))
        assert resource.outputs["spec"] == live["spec"]
        assert resource.up(with_labels(manifest, edition="2")).outputs["spec"] == live["spec"]
        resource.assert_quiet()


def test_another_object_of_the_name_is_refused_and_an_absent_one_is_created(provider, cluster):
    settings = manifests.config_map(a="ours")
    first = cluster.create(manifests.config_map(a="theirs"), manager="kubectl-create")
    cluster.delete(first, wait=True)
    second = cluster.create(manifests.config_map(a="theirs"), manager="kubectl-create")
    resource = provider.resource("settings", adopting(settings, first))
    for phase in resource.preview, resource.up:
        with pytest.raises(PluginError, match=r"not the object that pulumi\.com/adoptUID names") as caught:
            phase()
    assert cluster.get(settings) == second

    advised = re.search(r'set that annotation to "(.*)"', caught.value.message)[1]
    resource.up(manifests.annotated(settings, adoptUID=advised))
    assert resource.uid == uid(second)

    absent = provider.create("absent", adopting(manifests.config_map("absent"), first))
    assert "annotations" not in cluster.get(absent.manifest)["metadata"]


def test_a_later_replacement_makes_a_new_object(provider, cluster):
    frozen = manifests.config_map(a="1") | {"immutable": True}
    live = cluster.create(frozen, manager="kubectl-create")
    resource = provider.create("settings", adopting(frozen, live))
    edited = adopting(frozen | {"data": {"a": "2"}}, live)
    assert resource.preview(edited).op == resource.up(edited).op == "replace"
    assert resource.uid != uid(live)


def test_a_rename_keeps_the_object_even_if_its_adoption_fails(provider, cluster):
    live = cluster.create(web())
    old = provider.create("old", adopting(web(), live))
    provider.restart()
    new = provider.resource("new", adopting(with_spec(web(), minReadySeconds=-1), live))
    with pytest.raises(PluginError, match="minReadySeconds"):
        new.up()
    with pytest.raises(PluginError, match="has yet to take it over"):
        old.destroy()

    new.up(adopting(web(), live))
    old.destroy()
    assert uid(cluster.get(web())) == uid(live)


def pods(cluster, count):
    def listed():
        return {uid(pod) for pod in cluster.list("v1", "Pod")}

    eventually(lambda: len(listed()) == count)
    return listed()


def told(provider):
    return "\n".join(text for text in provider.messages("info") if text.startswith("This will"))


@pytest.mark.parametrize("account", ["administrator", "reader"])
@pytest.mark.parametrize("how", ["annotation", "setting"])
def test_a_preview_says_what_the_adoption_changes(make_provider, cluster, namespace, how, account):
    variables = env(PASSWORD="old-canary", DEBUG="dropped-canary")
    probed = {"readinessProbe": {"tcpSocket": {"port": 80}}}
    login = core("Secret", "login", stringData={"a": "stored-canary", "b": "kept-canary"})
    running = [web(3, env=variables, args=["-p", "argument-canary"], **probed), service(), login]
    cluster.kubectl("apply", "-f", "-", stdin=as_yaml(*running))
    wanted = [
        web(2, image=NEW_IMAGE, env=env(PASSWORD=Secret("new-canary")), args=["-v", "-p", Secret("s3cret")], **probed),
        service(),
        login | {"stringData": {"a": "declared-canary", "b": "kept-canary"}},
    ]
    kubeconfig = cluster.account(READER) if account == "reader" else None
    provider = make_provider({"upsertExistingObjects": how == "setting"}, kubeconfig=kubeconfig)
    for each in wanted:
        provider.resource("it", adopting(each, cluster.get(each)) if how == "annotation" else each).preview()

    assert told(provider).splitlines() == [
        f"This will adopt Deployment {namespace}/web, which restarts 2 pods:",
        "  spec.replicas: 3 => 2",
        f'  {CONTAINER}.args[0] is added: "-v"',
        f"  {CONTAINER}.args[2] is added",
        f"  {CONTAINER}.args[1] is removed",
        f"  {CONTAINER}.env[PASSWORD].value changes (value hidden)",
        f"  {CONTAINER}.env[DEBUG] is removed",
        f'  {CONTAINER}.image: "example.invalid/app:1" => "{NEW_IMAGE}"',
        f"This will adopt Service {namespace}/web, with no change.",
        f"This will adopt Secret {namespace}/login: data.a changes (value hidden)",
    ]
    assert_no_leak("canary", *provider.messages())


def variables(text):
    return [{"name": name, "value": value} for name, value in text.split()]


# What runs, what the program declares, and what the adoption's preview says of the variables.
REPEATED_KEYS = [
    ("A1 B1 A2", "A1 B1", ["[A] is removed"]),
    ("A1 A2", "A2", ['[A].value: "1" => "2"', "[A] is removed"]),
    ("A1 B1 A2", "B1", ["[A] is removed", "[A] is removed"]),
    ("A1 B1 A2", "A1 B1 A2", []),
    ("A1 B1 A2", "A1 A2 B1", [" is reordered"]),
    ("A1 B1", "B1 A1", [" is reordered"]),
]


def test_the_preview_is_true_of_a_list_that_repeats_a_key_or_changes_order(make_provider, cluster, namespace):
    settings = {"upsertExistingObjects": True}
    accounts = make_provider(settings, kubeconfig=cluster.account(READER)), make_provider(settings)
    for number, (running, declared, changes) in enumerate(REPEATED_KEYS):
        name = f"web-{number}"
        before, after = (
            manifests.merged(web(env=variables(each)), {"metadata": {"name": name}}) for each in (running, declared)
        )
        cluster.kubectl("apply", "--filename=-", stdin=before)
        for provider in accounts:
            resource = provider.resource(name, manifests.annotated(after, skipAwait="true"))
            resource.preview()
            said = told(provider).rpartition(f"Deployment {namespace}/{name}")[2]
            assert re.findall(rf"{re.escape(CONTAINER)}\.env(.*)", said) == changes, said
            assert ("restarts 1 pod" in said) == bool(changes), said
        resource.up()
        assert containers(cluster.get(after))[0]["env"] == variables(declared)


def test_components_a_release_and_an_import_sum_up_their_adoptions(stack, cluster, namespace, tmp_path):
    unchanged = [manifests.config_map(f"settings-{number}") for number in range(5)]
    workloads = [manifests.web(name, replicas=2) for name in ("web", "charted", "released", "imported")]
    cluster.kubectl("apply", "-f", "-", stdin=as_yaml(*unchanged, *workloads))
    before = pods(cluster, 8)
    grouped, charted, released, imported = (with_spec(each, minReadySeconds=1) for each in workloads)

    def program():
        declare_component(f"kube:{GROUP}", "shop", {"objs": [*unchanged, grouped, manifests.config_map("new")]})
        declare_component(f"kube:{CHART}", "chart", {"chart": write_chart(tmp_path / "chart", charted)})
        declare("release", {"name": "it", "chart": write_chart(tmp_path / "release", released)}, token=RELEASE)
        declare("imported", imported, import_=f"{namespace}/imported")

    stack.configure(upsertExistingObjects=True)
    said = [each.message.strip() for each in stack.preview(program).diagnostics]
    assert [text.splitlines() for text in said if text.startswith("ConfigGroup")] == [
        [
            "ConfigGroup shop will:",
            f"  create ConfigMap {namespace}/new",
            f"  adopt Deployment {namespace}/web: spec.minReadySeconds is added: 1",
            "  adopt 5 objects with no change",
        ]
    ]
    for name, subject in ("charted", "Chart chart"), ("released", "helm install"), ("imported", "This will"):
        [text] = (text for text in said if text.startswith(subject))
        assert f"adopt Deployment {namespace}/{name}" in text
        assert "spec.minReadySeconds is added: 1" in text
        assert "restarts" not in text
    stack.up()
    assert pods(cluster, 8) == before


def test_a_group_adopts_by_uid_and_a_forced_replacement_is_no_adoption(stack, cluster):
    objects = [web(2), with_labels(manifests.config_map(), team="shop")]
    found = [cluster.create(each, manager="kubectl-create") for each in objects]
    before = pods(cluster, 2)
    objs = list(map(adopting, objects, found))
    stack.up(lambda: declare_component(f"kube:{GROUP}", "shop", {"objs": objs}))

    run = stack.up(replace=["**/settings"], check=False)
    assert "set its deleteBeforeReplace option" in run.output
    assert [uid(cluster.get(each)) for each in objects] == list(map(uid, found))
    assert pods(cluster, 2) == before


def test_an_adoption_replaces_nothing(provider, cluster):
    frozen = manifests.config_map(a="1") | {"immutable": True}
    live = cluster.create(frozen, manager="kubectl-create")
    edited = adopting(frozen | {"data": {"a": "2"}}, live)
    resource = provider.resource("settings", edited)
    for phase in resource.preview, resource.up:
        with pytest.raises(PluginError, match=r"differs from it in data\.a, which cannot be changed in place"):
            phase()
    assert cluster.get(frozen) == live

    resource.up(adopting(frozen, live))
    assert resource.preview(edited).op == "replace"


def test_an_adoption_takes_a_procedure_and_meets_the_data_guard(provider, cluster):
    declared = stateful_set(replicas=2, whenScaled="Delete")
    live = cluster.create(declared, manager="kubectl-create")
    before = pods(cluster, 2)
    for each in eventually(lambda: len(claims := cluster.list("v1", "PersistentVolumeClaim")) == 2 and claims):
        bind(cluster, each)

    resource = provider.resource("db", adopting(with_spec(declared, replicas=1), live))
    for phase in resource.preview, resource.up:
        with pytest.raises(PluginError, match="risks data loss"):
            phase()

    reshaped = adopting(with_spec(declared, podManagementPolicy="OrderedReady"), live)
    resource.preview(reshaped)
    assert 'spec.podManagementPolicy: "Parallel" => "OrderedReady"' in told(provider)
    resource.up(reshaped)
    assert cluster.get(declared)["spec"]["podManagementPolicy"] == "OrderedReady"
    assert pods(cluster, 2) == before
    resource.assert_quiet()


def test_an_adoption_whose_rollout_fails_is_rolled_back(make_provider, cluster):
    live = cluster.create(web(env=env(PASSWORD="old-canary")), manager="kubectl-create")
    cluster.wait_for(live, lambda each: each["status"].get("availableReplicas"))
    before = pods(cluster, 1)
    edited = web(image="example.invalid/NOT AN IMAGE", env=env(PASSWORD=Secret("new-canary")))
    broken = manifests.annotated(edited, skipAwait="false")
    resource = make_provider({"rollbackOnFailure": True}).resource("web", adopting(broken, live))
    with pytest.raises(PluginError) as caught:
        resource.up()
    assert "was rolled back" in caught.value.partial.reasons[-1]
    assert cluster.get(live)["spec"] == live["spec"]
    assert pods(cluster, 1) == before
    assert "canary" not in str(in_the_clear(resource.outputs))
    assert resource.up(web(image=NEW_IMAGE)).op == "update"
    resource.assert_quiet()


def test_an_adoption_that_changes_data_rolls_its_workloads(provider, cluster):
    settings = manifests.annotated(manifests.config_map(), rollWorkloads="true")
    live = cluster.create(settings, manager="kubectl-create")
    cluster.create(web(envFrom=[{"configMapRef": {"name": "settings"}}]))
    provider.resource("settings", adopting(settings, live)).preview()
    assert not any("will roll" in text for text in provider.messages())
    provider.create("settings", adopting(settings | {"data": {"a": "2"}}, live))
    assert "pulumi.com/rolledFor" in cluster.get(web())["spec"]["template"]["metadata"]["annotations"]


def add_to_pod(cluster, manager, *added):
    change = {"spec": {"template": {"spec": {"containers": list(added)}}}}
    if manager == "applier":
        cluster.apply(manifests.merged(web(), {"spec": None}) | change, manager=manager)
    else:
        cluster.patch(web(), change, strategy="strategic", manager=manager)


@pytest.mark.parametrize("manager", ["kubectl-set", "helm", "applier"])
@pytest.mark.parametrize("way", ["import", "import, update", "adopt"])
def test_what_came_into_the_program_goes_when_it_leaves(provider, cluster, namespace, way, manager):
    cluster.kubectl("apply", "-f", "-", stdin=web(0))
    sidecar = {"name": "side", "image": NEW_IMAGE, "livenessProbe": {"httpGet": {"port": 80}}}
    add_to_pod(cluster, manager, {"name": "app", "env": env(DEBUG="1")}, sidecar)
    add_to_pod(cluster, "mesh-controller", {"name": "app", "env": env(MESH="on")})
    resource = provider.import_(DEPLOYMENT, f"{namespace}/web")
    add_to_pod(cluster, "kubectl-edit", {"name": "app", "env": env(LATER="1")})
    before = cluster.get(web())
    if way == "adopt":
        resource = provider.create("web", adopting(resource.inputs, before))
    elif way == "import, update":
        resource.up(with_labels(resource.inputs, a="1"))
    assert cluster.get(web())["spec"] == before["spec"]

    resource.preview(web(0))
    resource.up(web(0))
    [container] = containers(cluster.get(web()))
    assert {each["name"] for each in container["env"]} == {"MESH", "LATER"}
    assert not [text for text in provider.warnings if "stays" in text]


def test_a_controller_and_a_patch_keep_the_fields_that_they_go_on_writing(provider, cluster):
    cluster.create(manifests.config_map(a="1"), manager="kubectl-create")
    cluster.patch(manifests.config_map(), {"data": {"operated": "1"}}, manager="operator")
    provider.create("patch", manifests.config_map(patched="1"), patch=True)
    data = cluster.get(manifests.config_map())["data"]
    resource = provider.create("settings", adopting(manifests.config_map(**data), cluster.get(manifests.config_map())))
    resource.up(manifests.config_map(b="1"))
    assert cluster.get(manifests.config_map())["data"] == {"b": "1", "operated": "1", "patched": "1"}


def test_a_custom_object_and_unknown_inputs_are_previewed(provider, cluster, namespace):
    definition = cluster.install_crd(manifests.crd())
    widget = cluster.create(manifests.widget(definition, size=1), manager="kubectl-create")
    provider.resource("one", adopting(manifests.widget(definition, size=2), widget)).preview()
    provider.resource("web", adopting(web(image=UNKNOWN), cluster.create(web()))).preview()
    assert told(provider).splitlines() == [
        f"This will adopt Widget {namespace}/one: spec.size: 1 => 2",
        f"This will adopt Deployment {namespace}/web, which may restart 1 pod:",
        f"  {CONTAINER}.image is not known until the update",
    ]


def test_an_import_that_generates_code_says_what_is_wrong_with_it(stack, cluster, namespace, tmp_path):
    cluster.create(core("Secret", "login", stringData={"a": "1"}))
    definition = cluster.install_crd(manifests.crd())
    widget = cluster.create(manifests.widget(definition))
    chart = write_chart(tmp_path / "chart")
    helm = [tool("helm"), "install", "it", chart, "--set=greeting=hi", f"--kubeconfig={cluster.kubeconfig_for()}"]
    subprocess.run(helm, check=True, capture_output=True, env=stack.environment)
    entries = [
        {"type": "kube:core/v1:Secret", "name": "login", "id": f"{namespace}/login"},
        {"type": RELEASE, "name": "release", "id": f"{namespace}/it"},
        {"type": token_of(widget), "name": "one", "id": f"{namespace}/one"},
    ]

    def import_(entries, **flags):
        (tmp_path / "import.json").write_text(json.dumps({"resources": entries}))
        return stack.pulumi("import", "--yes", file=tmp_path / "import.json", **flags)

    refused = import_(entries, check=False)
    assert not refused.ok
    assert "`pulumi-resource-kube adopt --namespace" in refused.output
    assert not stack.resources()

    run = import_(entries[:2], skip_preview=True)
    assert f"has the secret values of Secret {namespace}/login in clear" in run.output
    assert f"has the values of the Helm release {namespace}/it, secret or not, in clear" in run.output
    import_(entries[2:], skip_preview=True, generate_code=False)
    assert stack.resources().keys() == {"login", "release", "one"}
