"""Each test provokes a message about an object, does just what it says, and passes."""

import base64
import json
import random
import re
import socket
from dataclasses import replace

import pytest

from integration.components.samples import job
from integration.harness import manifests
from integration.harness.manifests import annotated, config_map, merged
from integration.harness.plugin import PluginError, Secret
from integration.harness.pod_behaviours import CRASH, HOLD
from integration.harness.programs import declare
from integration.lifecycle.samples import bind, claim, core, is_intact, rule, service, stateful_set, uid, web, with_spec

MAP = "kube:core/v1:ConfigMap"


def refusal(advice, action, *arguments, **options):
    """The message with which the action fails. It must give the advice."""
    with pytest.raises(PluginError, match=f"(?s){advice}") as failure:
        action(*arguments, **options)
    return failure.value.message


def up_with_refresh(resource, manifest=None):
    resource.refresh()
    return resource.up(manifest)


@pytest.mark.parametrize("way", ["import it", "set kube:upsertExistingObjects", "use a ConfigMapPatch"])
def test_a_name_that_is_taken(provider, make_provider, cluster, way):
    theirs, wanted = cluster.create(config_map(a="1")), config_map(a="1", b="2")
    message = refusal(way, provider.create, "settings", wanted)
    if "import" in way:
        provider.import_(MAP, re.search(r'id "(.*?)"', message)[1]).up(wanted)
    elif "upsert" in way:
        make_provider({"upsertExistingObjects": True}).create("settings", wanted)
    else:
        provider.create("settings", config_map(b="2"), patch=True)
    assert (uid(cluster.get(theirs)), cluster.get(theirs)["data"]) == (uid(theirs), wanted["data"])


def test_a_name_that_the_replaced_object_has(provider, make_provider, cluster):
    data = provider.create("data", annotated(claim(), skipAwait="true"))
    old = bind(cluster, claim())
    refusal("set its deleteBeforeReplace option, and allowDataLoss", data.up, replace=True)
    data.using(make_provider({"allowDataLoss": True})).up(replace=True, delete_before_replace=True)
    assert data.uid != uid(old)


@pytest.mark.parametrize("way", ["Rename one", "make one a Patch"])
def test_two_resources_for_one_object(provider, way):
    first = provider.resource("first", config_map(a="1"))
    first.preview()
    refusal(way, provider.resource("second", config_map(b="2")).preview)
    provider.restart()
    name, is_patch = ("other", False) if "Rename" in way else ("settings", True)
    second = provider.resource("second", config_map(name, b="2"), patch=is_patch)
    for phase in first.preview, second.preview, first.up, second.up:
        phase()


def test_an_object_that_was_deleted(provider, cluster):
    resource = provider.create("settings", merged(config_map(), {"metadata": {"finalizers": ["example.com/hold"]}}))
    cluster.delete(config_map())
    resource.refresh()
    assert "Once it has gone, `pulumi up --refresh` makes it again" in provider.warnings[-1]
    cluster.patch(config_map(), {"metadata": {"finalizers": None}})
    refusal("Run `pulumi up --refresh`", resource.up, config_map(a="2"))
    assert up_with_refresh(resource).op == "create"


@pytest.mark.parametrize("way", ["import", "delete"])
def test_an_object_that_was_recreated(provider, cluster, way):
    resource = provider.create("settings", config_map(a="1"))
    id = resource.id
    cluster.delete(config_map(), wait=True)
    cluster.create(config_map(a="1"))
    refusal("Run `pulumi refresh`, then import the new object or delete it", resource.up, config_map(a="1", b="2"))
    resource.refresh()
    assert "import it" in provider.warnings[-1]
    if way == "import":
        resource = provider.import_(MAP, id)
    else:
        cluster.delete(config_map(), wait=True)
    assert resource.up(config_map(a="1", b="2")).outputs["data"]["b"] == "2"


def test_state_with_no_uid(provider, cluster):
    resource = provider.create("settings", config_map())
    resource.state = replace(resource.state, outputs=merged(resource.outputs, {"metadata": {"uid": None}}))
    provider.restart()
    refusal("Run `pulumi refresh` first", resource.destroy)
    resource.refresh()
    provider.restart()
    resource.destroy()
    assert cluster.find(config_map()) is None


@pytest.mark.parametrize(
    ("sort", "way"),
    [
        *((sort, way) for sort in ("object", "adoption", "Patch") for way in ("remove it", "patchForce")),
        ("object", "ignoreChanges"),
        ("object", "ConfigMapPatch"),
    ],
)
def test_a_conflict(make_provider, cluster, sort, way):
    provider = make_provider({"upsertExistingObjects": True})
    resource = provider.resource("settings", config_map(a="1"), patch=sort == "Patch")
    if sort == "object":
        resource.up()
    cluster.apply(config_map(a="theirs"), force=True)
    wanted = config_map(a="1", b="2")
    message = refusal(way, resource.up, wanted)
    assert ("ignoreChanges" in message, "ConfigMapPatch" in message) == (sort == "object", sort != "Patch")

    if way == "remove it":
        resource.up(config_map(b="2"))
    elif way == "patchForce":
        resource.up(annotated(wanted, patchForce="true"))
    elif way == "ignoreChanges":
        resource.up(ignore_changes=json.loads(re.search(r"ignoreChanges: (\[.*\])", message)[1]))
    else:
        provider.create("b", config_map(b="2"), patch=True)
    assert cluster.get(wanted)["data"] == {"a": "1" if way == "patchForce" else "theirs", "b": "2"}


def test_a_patch_whose_target_comes_and_goes(provider, cluster):
    patch = provider.resource("patch", config_map(b="1"), patch=True)
    refusal("depend on whatever creates the object", patch.up, timeout=0.5)
    cluster.create(config_map())
    refusal("Declare it, or import .* as a ConfigMap", provider.import_, f"{MAP}Patch", f"{cluster.namespace}/settings")
    provider.import_(MAP, f"{cluster.namespace}/settings")
    patch.up()

    cluster.delete(config_map(), wait=True)
    refusal("Once an object of that name exists, `pulumi up --refresh`", patch.up, config_map(b="2"))
    cluster.create(config_map())
    refusal("Once an object of that name exists, `pulumi up --refresh`", patch.up)
    assert up_with_refresh(patch).outputs["data"]["b"] == "2"
    assert "The next update patches that one" in provider.warnings[-1]


def test_a_patch_that_is_too_large_to_succeed_another(provider, cluster):
    def large(seed):
        value = base64.b64encode(random.Random(seed).randbytes(700_000)).decode()
        return annotated(config_map(a=value), patchForce="true")

    cluster.create(config_map(a="theirs"))
    patch = provider.create("patch", large(1), patch=True)
    provider.restart()
    refusal("replace one with the deleteBeforeReplace option", patch.up, large(2), replace=True)
    patch.up(replace=True, delete_before_replace=True)


def test_a_patch_without_which_the_object_is_invalid(provider, cluster):
    cluster.apply(service())
    patch = provider.create("ports", service(), patch=True)
    cluster.apply(core("Service", "web", spec={"selector": {"app": "web"}}))
    refusal("Have another manager set them", patch.destroy)
    cluster.apply(service())
    patch.destroy()


def test_an_edit_in_place_that_risks_data(provider, make_provider, cluster):
    resource = provider.create("db", stateful_set())
    bind(cluster, claim(name="data-db-0"))
    renumbered = with_spec(stateful_set(), ordinals={"start": 1})
    refusal("Undo the edit.*PULUMI_K8S_ALLOW_DATA_LOSS=true", resource.up, renumbered)
    assert resource.up(stateful_set()).op == "same"
    resource.using(make_provider(env={"PULUMI_K8S_ALLOW_DATA_LOSS": "true"})).up(renumbered)


def test_the_ways_to_keep_a_claim_that_leaves_the_program(stack, cluster):
    def program(*names, **options):
        return lambda: [declare(name, annotated(claim(name=None), skipAwait="true"), **options) for name in names]

    stack.up(program("renamed", "retained", "dropped"))
    stored = stack.resources()
    claims = [bind(cluster, each["outputs"]) for each in stored.values()]
    errors = "".join(stack.up(program(), check=False).errors)
    assert all(way in errors for way in ("an alias", "retainOnDelete option first", "`pulumi state delete`"))

    def aliased():
        program("new", aliases=[stored["renamed"]["urn"]])()

    stack.pulumi("state", "delete", stored["dropped"]["urn"], "--yes")
    stack.up(lambda: (aliased(), program("retained", retain_on_delete=True)()))
    stack.up(aliased)
    assert list(stack.resources()) == ["new"] and all(is_intact(cluster, each) for each in claims)


@pytest.mark.parametrize("way", ["customTimeouts", "timeoutSeconds", "skipAwait"])
def test_a_wait_that_ran_out(provider, cluster, way):
    cluster.node.steer(HOLD)
    resource = provider.resource("web", annotated(manifests.web(), timeoutSeconds="1"))
    refusal(way, resource.up)
    if way == "skipAwait":
        resource.up(annotated(resource.manifest, skipAwait="true"))
        return
    cluster.node.release()
    if way == "customTimeouts":
        resource.up(timeout=120)
    else:
        resource.up(annotated(resource.manifest, timeoutSeconds="120"))


def test_a_status_that_will_not_heal(provider, cluster, new_crd):
    crd = new_crd()
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = True
    widget = annotated(manifests.widget(cluster.install_crd(crd)), waitFor="jsonpath={.status.phase}=Up")
    resource = provider.resource("one", widget)
    refusal("set pulumi.com/failWhen", resource.up, timeout=0.5)
    cluster.patch(widget, {"status": {"phase": "Lost"}})
    refusal("as in failWhen", resource.up, annotated(widget, failWhen="jsonpath={.status.phase}=Lost"), timeout=120)


@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_a_failure_that_no_update_repeats(provider, cluster, kind):
    manifest = job("once") if kind == "Job" else core("Pod", "once", spec=job("once")["spec"]["template"]["spec"])
    cluster.node.steer(CRASH)
    resource = provider.resource("once", manifest)
    refusal("failed", resource.up)
    refusal(
        'set pulumi.com/replaceUnready to "true"' if kind == "Job" else "delete it and run .*--refresh", resource.up
    )
    cluster.node.release()
    if kind == "Job":
        resource.up(annotated(manifest, replaceUnready="true"))
    else:
        cluster.delete(manifest, wait=True)
        up_with_refresh(resource)


@pytest.mark.parametrize("way", ["Allow that", "remove pulumi.com/rollWorkloads"])
def test_a_roll_that_the_account_may_not_make(provider, make_provider, cluster, way):
    narrow = make_provider(kubeconfig=cluster.account([rule("configmaps", "*")]))
    resource = narrow.create("settings", annotated(config_map(), rollWorkloads="true"))
    refusal(way, resource.up, annotated(config_map(a="2"), rollWorkloads="true"))
    if way == "Allow that":
        resource.using(provider).up()
    else:
        resource.up(config_map(a="2"))


def test_a_move_by_import_within_one_stack(stack, cluster):
    stack.up({"old": config_map()})
    old = stack.resources()["old"]
    preview = stack.preview(lambda: declare("new", config_map(), import_=old["id"]))
    assert "use an alias, or deploy retainOnDelete there first" in "".join(preview.warnings)
    stack.up(lambda: declare("new", config_map(), aliases=[old["urn"]]))
    assert uid(cluster.get(config_map())) == uid(old["outputs"])


def test_a_kind_that_is_not_served(provider, cluster, new_crd):
    budget = {"kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"maxUnavailable": 1}}
    message = refusal("Use policy/", provider.create, "web", budget | {"apiVersion": "policy/v1beta1"})
    provider.create("web", budget | {"apiVersion": re.search(r"Use (\S+)\.", message)[1]})

    widget = provider.resource("one", manifests.widget(crd := new_crd()))
    refusal("CustomResourceDefinition is installed first", widget.up, timeout=1)
    cluster.install_crd(crd)
    widget.up()


def named(**metadata):
    return merged(config_map(), {"metadata": metadata})


# By the advice: the type, inputs that get it, and the same inputs once it is followed.
BAD_OBJECTS = {
    "Remove it, or use another type": (MAP, config_map() | {"kind": "Secret"}, merged(config_map(), {"kind": None})),
    "pass it through unsecret": (MAP, named(name=Secret("private")), named(name="private")),
    "Choose another": (MAP, named(name="a/b"), named(name="a-b")),
    "Did you mean pulumi.com/skipAwait": (
        MAP,
        annotated(named(), skipawait="true"),
        annotated(named(), skipAwait="true"),
    ),
    "Remove it from the program": (MAP, annotated(named(), heldBy="[]"), named()),
    "Give a finite one": (None, web(replicas=float("inf")), web(replicas=0)),
    "put the plain text in stringData": (
        None,
        core("Secret", "login", data={"word": "not base64"}),
        core("Secret", "login", stringData={"word": "not base64"}),
    ),
    "Split it": (None, config_map(a="a" * 2**22), config_map(a="a" * 2**19)),
    **{
        advice: (MAP, annotated(named(), **{key: bad}), annotated(named(), **{key: good}))
        for advice, key, bad, good in [
            ("Write ready, condition=", "waitFor", "soon", "jsonpath={.data.a}=1"),
            ("Write condition=Failed", "failWhen", "ready", "condition=Failed"),
            (r'Write \["ready"', "waitFor", "[ready", '["jsonpath={.data.a}"]'),
            ("Name a field, like", "waitFor", "jsonpath={}", "jsonpath={.data.a}"),
            ("Name a field in it", "waitFor", "jsonpath={.data}=1", "jsonpath={.data.a}=1"),
            ("in brackets", "waitFor", "jsonpath={.data.[a}", "jsonpath={.data['a']}"),
        ]
    },
}


def test_bad_inputs(provider, cluster):
    for index, (advice, (token, bad, good)) in enumerate(BAD_OBJECTS.items()):
        resource = provider.resource(f"r{index}", bad, token=token)
        refusal(advice, resource.up)
        resource.up(good)
        resource.destroy()


def test_an_object_with_no_name_where_names_are_not_made(provider):
    resource = provider.resource("settings", config_map(None), autonaming=("DISABLE", ""))
    refusal("Give the ConfigMap a name", resource.up)
    resource.up(config_map("named"))


# By the advice: settings that get it, and the same settings once it is followed.
BAD_SETTINGS = {
    "Remove one of the two": ({"renderYamlToDirectory": "out", "context": "test"}, {"renderYamlToDirectory": "out"}),
    "Set that too": ({"alwaysRender": "true"}, {"alwaysRender": "true", "renderYamlToDirectory": "out"}),
    "or remove this": ({"alwaysRender": "true"}, {}),
    "leave it out altogether": ({"kubeconfig": " "}, {}),
    "Did you mean enableDryRun": ({"enableDryrun": "true"}, {"enableDryRun": "true"}),
    "Use .*driver": ({"helmReleaseSettings": '{"store": "secret"}'}, {"helmReleaseSettings": '{"driver": "secret"}'}),
}


def test_bad_settings(provider, cluster):
    explicit = provider.urn_of("pulumi:providers:kube", "explicit")
    for advice, (bad, good) in BAD_SETTINGS.items():
        refusal(advice, provider.plugin.check_config, explicit, bad)
        provider.plugin.check_config(explicit, good)

    strict = {"strictMode": "true", "kubeconfig": str(cluster.kubeconfig_for()), "context": "test"}
    refusal("Give each resource an explicit one", provider.plugin.check_config, provider.urn, strict)
    provider.plugin.check_config(explicit, strict)


def test_a_kubeconfig_that_leads_nowhere(make_provider, cluster, tmp_path):
    """Each fault is in the entry that its message names. The resource goes on once that entry is right."""

    def plugin(command, *args):
        entry = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": command, "args": list(args)}
        return cluster.kubeconfig_for({"exec": entry})

    sound = make_provider()
    resource = sound.create("settings", config_map())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        faults = {
            "Set `kubeconfig` or KUBECONFIG": tmp_path / "absent",
            "Check that it is running": cluster.kubeconfig_for(server=f"https://127.0.0.1:{deaf.getsockname()[1]}"),
            "Check `certificate-authority` and `tls-server-name`": cluster.kubeconfig_for(tls_server_name="a.invalid"),
            "renew those in the kubeconfig": cluster.kubeconfig_for({"token": "expired"}),
            "correct `command` in the kubeconfig": plugin("no-such-plugin"),
            "Check its entry in the kubeconfig": plugin("echo", "{}"),
        }
        for index, (advice, kubeconfig) in enumerate(faults.items()):
            refusal(advice, resource.using(make_provider(kubeconfig=kubeconfig)).up, config_map(a=f"edit {index}"))
            assert resource.using(sound).up().op == "update"

    file = cluster.kubeconfig_for()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"current-context": ""}))
    refusal("Set `context` to one of .*test", resource.using(make_provider(kubeconfig=file)).refresh)
    assert resource.using(make_provider({"context": "test"}, kubeconfig=file)).refresh().op == "same"


def test_rendering_to_a_folder(provider, make_provider, cluster, tmp_path):
    rendering = make_provider({"renderYamlToDirectory": str(tmp_path / "out")})
    resource = rendering.resource("a", merged(config_map(None), {"metadata": {"generateName": "a-"}}))
    refusal("To render the object, name it", resource.up)
    resource.up(config_map("a"))
    twin = rendering.resource("b", config_map("a"))
    refusal("Rename one of the objects", twin.up)
    twin.up(config_map("b"))

    cluster.create(config_map())
    refusal("Use another provider", rendering.import_, MAP, f"{cluster.namespace}/settings")
    refusal("Write NAMESPACE/NAME", provider.import_, MAP, f"core/{cluster.namespace}/settings")
    provider.import_(MAP, f"{cluster.namespace}/settings")


def test_a_port_that_the_replaced_service_holds(provider):
    def on_port(**spec):
        return merged(service(type="NodePort", **spec), {"metadata": {"name": None}})

    resource = provider.create("web", on_port())
    pinned = on_port(ports=resource.outputs["spec"]["ports"])
    resource.up(pinned)
    provider.restart()
    resource.preview(replace=True)
    assert "Unless the resource has the deleteBeforeReplace option" in provider.warnings[-1]
    resource.up(replace=True, delete_before_replace=True)
