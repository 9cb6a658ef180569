"""ExistingObject and listObjects: reading what someone else makes."""

import base64
import json

import pulumi
import pytest

from integration.foresight.samples import findings_in, variable, workload
from integration.harness.client import ref
from integration.harness.manifests import annotated, config_map, crd, merged, web, widget
from integration.harness.plugin import UNKNOWN, CheckFailed, PluginError, Secret
from integration.harness.pod_behaviours import CRASH
from integration.harness.polling import eventually
from integration.harness.processes import free_ports
from integration.harness.programs import declare
from integration.harness.wire import revealed
from integration.lifecycle.samples import rule

EXISTING = "kube:index:ExistingObject"
LIST = "kube:index:listObjects"
CANARY = "canary-of-another"
ENCODED = base64.b64encode(CANARY.encode()).decode()
HAS_B = "jsonpath={.data.b}"


def naming(manifest, **annotations):
    named = {key: manifest[key] for key in ("apiVersion", "kind", "metadata")}
    return annotated(named, **annotations) if annotations else named


def existing(provider, manifest, *, timeout=0, **annotations):
    return provider.resource("theirs", naming(manifest, **annotations), token=EXISTING, timeout=timeout)


def await_status(provider, text):
    eventually(lambda: any(text in message for message in provider.messages()), f"a status with {text!r}")


def listed(provider, api_version, kind, **filters):
    return provider.plugin.invoke(LIST, {"apiVersion": api_version, "kind": kind, **filters})["items"]


def names(items):
    return [each["metadata"]["name"] for each in items]


def in_clear(value):
    return json.dumps(value, default=lambda _secret: "[secret]")


def test_a_whole_life_writes_nothing(provider, cluster, namespace, background):
    theirs = existing(provider, config_map(), waitFor=HAS_B)
    with cluster.audit.recording() as requests:
        assert theirs.preview().outputs["object"] == UNKNOWN
        waiting = background(theirs.up)
        await_status(provider, f"waiting for ConfigMap {namespace}/settings: it does not exist yet")
        first = cluster.create(config_map())
        await_status(provider, "{.data.b} matches nothing yet")
        assert existing(provider, config_map(), waitFor=HAS_B).preview().outputs["object"] == UNKNOWN
        assert existing(provider, config_map()).preview().outputs["object"]["data"] == {"a": "1"}

        cluster.delete(first, wait=True)
        second = cluster.create(config_map(b="2"))
        waiting.result()
        assert (theirs.id, theirs.outputs["object"]["data"]) == (f"{namespace}/settings", {"b": "2"})
        theirs.assert_quiet()

        cluster.patch(second, {"data": {"b": "3"}})
        assert theirs.refresh().outputs["object"]["data"] == {"b": "3"}

        cluster.delete(second, wait=True)
        third = cluster.create(config_map())
        assert theirs.refresh().outputs["object"]["metadata"]["uid"] == third["metadata"]["uid"]
        preview = theirs.preview()
        assert (preview.op, preview.outputs["object"]) == ("update", UNKNOWN)
        cluster.patch(third, {"data": {"b": "4"}})
        assert theirs.up().outputs["object"]["data"]["b"] == "4"

        other = cluster.create(config_map("other"))
        assert theirs.up(naming(config_map("other"))).paths == {
            "metadata.name": "update_replace",
            "metadata.annotations": "delete",
        }
        cluster.delete(other, wait=True)
        assert theirs.refresh().op == "delete"

        theirs.up(naming(config_map()))
        theirs.destroy()
    assert {request.verb for request in requests} <= {"get", "list", "watch"}
    assert cluster.get(third)["metadata"].keys() == third["metadata"].keys()


def test_an_unchanged_one_costs_no_request_and_existence_is_enough(provider, cluster):
    stuck = cluster.create(merged(web(), {"spec": {"template": {"spec": {"serviceAccountName": "missing"}}}}))
    theirs = existing(provider, web())
    assert theirs.up().outputs["object"]["metadata"]["uid"] == stuck["metadata"]["uid"]
    provider.restart()
    with cluster.audit.recording() as requests:
        assert theirs.up().op == "same"
    assert requests == []


@pytest.mark.parametrize("scope", ["Namespaced", "Cluster"])
def test_it_waits_for_the_kind_and_the_namespace(provider, cluster, namespace, background, scope):
    definition = crd(scope=scope)
    later = f"{namespace}-later"
    wanted = merged(widget(definition), {"metadata": {"namespace": later}})
    theirs = existing(provider, wanted)
    assert theirs.preview().outputs["object"] == UNKNOWN

    waiting = background(theirs.up)
    await_status(provider, "the cluster does not serve Widget")
    cluster.install_crd(definition)
    if scope == "Namespaced":
        await_status(provider, f"its namespace, {later}, does not exist yet")
        cluster.delete_later(cluster.create(ref("v1", "Namespace", later)))
    cluster.create(wanted if scope == "Namespaced" else widget(definition))

    assert waiting.result().outputs["object"]["spec"] == {"size": 1}
    assert theirs.id == (f"{later}/one" if scope == "Namespaced" else "one")
    theirs.assert_quiet()


def test_it_waits_for_an_aggregated_api_that_is_unavailable(provider, cluster, namespace, background):
    definition = crd()
    group = definition["spec"]["group"]
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10}
    spec |= {"insecureSkipTLSVerify": True, "service": {"namespace": namespace, "name": "absent"}}
    service = cluster.create(ref("apiregistration.k8s.io/v1", "APIService", f"v1.{group}") | {"spec": spec})
    try:
        eventually(lambda: cluster.send("GET", f"/apis/{group}/v1").status_code == 503)
        waiting = background(existing(provider, widget(definition)).up)
        await_status(provider, f"{group}/v1, but it is unavailable")
    finally:
        cluster.delete(service, wait=True)
    cluster.create(widget(cluster.install_crd(definition)))
    assert waiting.result().outputs["object"]["spec"] == {"size": 1}


def test_one_that_is_being_deleted_does_not_count(provider, cluster, background):
    old = cluster.create(merged(config_map(), {"metadata": {"finalizers": ["example.com/held"]}}))
    cluster.delete(old)
    waiting = background(existing(provider, config_map()).up)
    await_status(provider, "is being deleted")
    cluster.patch(old, {"metadata": {"finalizers": None}})
    cluster.wait_until_gone(old)
    cluster.create(config_map(a="new"))
    assert waiting.result().outputs["object"]["data"] == {"a": "new"}


def test_a_wait_that_ends_says_why_and_stores_nothing(provider, cluster, background):
    cluster.create(config_map())
    misspelt = existing(provider, config_map("setings"), timeoutSeconds="1")
    with pytest.raises(PluginError, match=r'not there after 1 s: it does not exist yet, though "settings" does'):
        misspelt.up()
    assert misspelt.state is None
    misspelt.up(naming(config_map()))

    unmet = existing(provider, config_map(), timeout=1, waitFor=HAS_B, timeoutSeconds="500")
    with pytest.raises(PluginError, match=r"(?s)not ready after 1 s: \{.data.b\} matches nothing yet.*skipAwait"):
        unmet.up()
    assert unmet.state is None
    unmet.up(naming(config_map(), waitFor=HAS_B, skipAwait="true"))

    with pytest.raises(PluginError, match="as in failWhen"):
        existing(provider, config_map(), waitFor=HAS_B, failWhen="jsonpath={.data.a}=1").up()
    with pytest.raises(PluginError, match="Did you mean `kind: Secret`"):
        existing(provider, ref("v1", "Secrte", "login")).preview()

    waiting = background(existing(provider, config_map("never")).up)
    await_status(provider, "/never: it does not exist yet")
    provider.plugin.cancel()
    with pytest.raises(PluginError, match="never was not there when the wait was cancelled") as caught:
        waiting.result()
    assert caught.value.partial is None


def test_inputs(provider, cluster):
    good = naming(cluster.create(config_map())) | {"metadata": {"name": "settings"}}
    theirs = provider.create("theirs", good, token=EXISTING)
    for change in (
        {"kind": UNKNOWN},
        {"metadata": UNKNOWN},
        {"metadata": {"name": UNKNOWN}},
        {"metadata": {"namespace": UNKNOWN}},
        {"metadata": {"annotations": UNKNOWN}},
        {"metadata": {"annotations": {"pulumi.com/waitFor": UNKNOWN}}},
    ):
        for resource in theirs, provider.resource("new", good, token=EXISTING):
            assert resource.preview(merged(good, change)).outputs["object"] == UNKNOWN, change

    for change, reason in (
        ({"kind": None}, "is required"),
        ({"kind": 1}, "must be text"),
        ({"metadata": None}, "call listObjects"),
        ({"metadata": "settings"}, "must be an object"),
        ({"metadata": {"name": "../secrets/login"}}, 'or contain "/"'),
        ({"metadata": {"name": Secret("hidden")}}, "unsecret"),
        ({"metadata": {"annotations": {"pulumi.com/waitFor": "soon"}}}, "not something to wait for"),
        ({"metadata": {"annotations": {"pulumi.com/waitfor": "ready"}}}, "Did you mean pulumi.com/waitFor"),
        ({"waitFor": "ready"}, "is an annotation"),
        ({"spec": {}}, "no such input"),
    ):
        with pytest.raises(CheckFailed, match=reason):
            theirs.preview(merged(good, change))

    assert theirs.preview(merged(good, {"metadata": {"labels": {"team": "shop"}}})).op == "same"
    assert "ignores metadata.labels" in provider.warnings[-1]
    with pytest.raises(PluginError, match="nothing to import"):
        provider.import_(EXISTING, theirs.id)


def test_an_account_that_may_only_get_that_object(make_provider, cluster, background):
    narrow = make_provider(kubeconfig=cluster.account([rule("configmaps", "get") | {"resourceNames": ["settings"]}]))
    theirs = existing(narrow, config_map(), waitFor=HAS_B)
    waiting = background(theirs.up)
    await_status(narrow, "it does not exist yet")
    made = cluster.create(config_map())
    await_status(narrow, "matches nothing yet")
    cluster.patch(made, {"data": {"b": "2"}})
    waiting.result()
    theirs.assert_quiet()
    theirs.destroy()

    with pytest.raises(PluginError, match="forbidden"):
        existing(narrow, config_map("other")).up()
    with pytest.raises(PluginError, match="forbidden"):
        listed(narrow, "v1", "ConfigMap", namespace=cluster.namespace)


def test_a_refusal_fails_a_preview_unless_the_update_may_lift_it(make_provider, cluster):
    narrow = make_provider(kubeconfig=cluster.account([rule("configmaps", "get", "create", "patch")]))
    theirs = existing(narrow, ref("v1", "Secret", "login"))
    with pytest.raises(PluginError, match="forbidden"):
        theirs.preview()
    narrow.resource("settings", config_map()).preview()
    assert theirs.preview().outputs["object"] == UNKNOWN
    assert "Unless this run grants that first" in narrow.warnings[-1]


def test_anothers_failed_job_brings_no_advice_to_run_it_again(provider, cluster):
    cluster.node.steer(CRASH)
    job = cluster.create(workload("setup", "Job", spec={"backoffLimit": 0}))
    cluster.wait_for(job, lambda live: "Failed" in [each["type"] for each in live["status"].get("conditions", ())])
    with pytest.raises(PluginError, match="setup failed: ") as caught:
        existing(provider, ref("batch/v1", "Job", "setup"), waitFor="ready").up()
    assert "replaceUnready" not in str(caught.value)


def test_the_wrong_cluster_is_not_read(provider, make_provider, cluster, second_cluster):
    cluster.create(config_map())
    theirs = provider.create("theirs", naming(config_map()), token=EXISTING)
    astray = make_provider(kubeconfig=second_cluster.kubeconfig)
    theirs.using(astray)
    edited = naming(config_map(), waitFor=HAS_B)
    for call in theirs.refresh, lambda: theirs.up(edited), lambda: listed(astray, "v1", "ConfigMap"):
        with pytest.raises(PluginError, match="but this run has reached"):
            call()


def test_with_no_cluster(provider, make_provider, cluster, tmp_path):
    cluster.create(config_map())
    theirs = provider.create("theirs", naming(config_map()), token=EXISTING)

    rendering = make_provider({"renderYamlToDirectory": str(tmp_path / "rendered")})
    for call in existing(rendering, config_map()).preview, lambda: listed(rendering, "v1", "ConfigMap"):
        with pytest.raises(PluginError, match="Give it another provider"):
            call()

    [port] = free_ports(1)
    gone = cluster.kubeconfig_for(server=f"https://127.0.0.1:{port}")
    away = make_provider({"deleteUnreachable": True}, kubeconfig=gone)
    assert existing(away, config_map()).preview().outputs["object"] == UNKNOWN
    with pytest.raises(PluginError, match=str(port)):
        listed(away, "v1", "ConfigMap")
    assert theirs.using(away).refresh().op == "delete"


def test_secrets_stay_secret_or_are_left_out(provider, make_provider, cluster, namespace):
    login = ref("v1", "Secret", "login") | {"stringData": {"password": CANARY}}
    login["metadata"]["annotations"] = {"example.com/original": json.dumps(login), "example.com/note": "plain"}
    cluster.kubectl("apply", "-f", "-", stdin=login)
    variables = [{"name": "TOKEN", "value": Secret(CANARY)}]
    make_provider(stack="other").create("web", workload(replicas=0, env=variables, args=["--key", Secret(CANARY)]))

    secret = existing(provider, ref("v1", "Secret", "login"))
    deployment = existing(provider, web())
    seen = [step().outputs for each in (secret, deployment) for step in (each.preview, each.up, each.refresh)]
    assert isinstance(secret.outputs["object"]["data"], Secret)
    assert revealed(secret.outputs["object"]["data"]) == {"password": ENCODED}
    assert secret.outputs["object"]["metadata"]["annotations"]["example.com/note"] == "plain"
    assert deployment.outputs["object"]["spec"]["template"]["spec"]["containers"][0]["env"] == variables
    assert CANARY not in in_clear(seen) and ENCODED not in in_clear(seen)

    items = listed(provider, "v1", "Secret", namespace=namespace)
    items += listed(provider, "apps/v1", "Deployment", namespace=namespace)
    assert CANARY not in json.dumps(items) and ENCODED not in json.dumps(items)
    assert ("data" in items[0], items[0]["metadata"]["annotations"]) == (False, {"example.com/note": "plain"})
    container = items[1]["spec"]["template"]["spec"]["containers"][0]
    assert (container["env"], container["args"]) == ([{"name": "TOKEN"}], [None, None])
    assert "leaves out the values of a Deployment" in provider.messages("info")[-1]


def test_a_list_has_the_labels_that_a_selector_shows(provider, make_provider, namespace):
    labels = {"tier": "front", "team": "shop", "key": Secret(CANARY)}
    service = ref("v1", "Service", "web") | {"spec": {"clusterIP": "None", "selector": {"tier": "front"}}}
    make_provider(stack="other").create(
        "web", annotated(merged(service, {"metadata": {"labels": labels}}), skipAwait="true")
    )
    for selector, shown in (
        ("team in (bank,shop),key", {"tier", "team"}),
        ("team", {"tier"}),
        (Secret(f"team, key == {CANARY}"), {"tier"}),
    ):
        [item] = listed(provider, "v1", "Service", namespace=namespace, labelSelector=selector)
        assert item["metadata"]["labels"].keys() & labels.keys() == shown, selector


def test_a_list_has_what_this_stack_declares_in_clear(stack, namespace):
    seen = []

    def look(_id):
        arguments = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "labelSelector": "team"}
        [item] = pulumi.runtime.invoke(LIST, arguments).value["items"]
        seen.append((item["metadata"]["labels"]["team"], item["data"]))

    def program():
        manifest = merged(config_map(mode="fast", key=Secret(CANARY)), {"metadata": {"labels": {"team": "shop"}}})
        declare("settings", manifest).id.apply(look)

    stack.up(program)
    stack.preview()
    assert seen == [("shop", {"mode": "fast"})] * 2


def test_foresight_counts_on_what_the_program_waits_for(provider, cluster):
    needy = workload(env=variable("login", "password", "secret"))

    def findings(awaited):
        provider.restart()
        provider.logs.clear()
        provider.resource("theirs", awaited, token=EXISTING).preview()
        provider.resource("web", needy).preview()
        provider.plugin.cancel()
        return findings_in(provider.warnings)

    login = ref("v1", "Secret", "login")
    assert findings(login) == []
    assert findings(merged(login, {"metadata": {"name": UNKNOWN}})) == []
    assert len(findings(ref("v1", "Secret", "another"))) == 1
    cluster.create(login)
    assert findings(annotated(login, waitFor="jsonpath={.data.password}")) == []
    assert len(findings(login)) == 1


def test_listing(provider, cluster, namespace):
    for name in "one", "two":
        cluster.create(merged(config_map(name), {"metadata": {"labels": {"test": namespace, "name": name}}}))
    ours = f"test={namespace}"

    assert names(listed(provider, "v1", "ConfigMap", labelSelector=ours)) == ["one", "two"]
    assert listed(provider, "v1", "ConfigMap", namespace="default", labelSelector=ours) == []
    assert listed(provider, "v1", "ConfigMap", namespace=f"{namespace}-absent") == []
    [two] = listed(provider, "v1", "ConfigMap", namespace=namespace, labelSelector=f"{ours},name notin (one, three)")
    assert (two["kind"], two["data"], "managedFields" in two["metadata"]) == ("ConfigMap", {"a": "1"}, False)
    assert names(listed(provider, "v1", "Namespace", fieldSelector=f"metadata.name={namespace}")) == [namespace]
    assert listed(provider, "v1", "ConfigMap", namespace=namespace, fieldSelector="metadata.name=one&limit") == []
    assert listed(provider, "v1", "ConfigMap", labelSelector=UNKNOWN) == UNKNOWN

    for kind, filters, reason in (
        ("Namespace", {"namespace": namespace}, "is not in any namespace"),
        ("ConfigMap", {"namespace": "../.."}, "not a valid namespace"),
        ("ConfigMap", {"labelSelector": "name=one&watch=true"}, "unable to parse|found '='"),
        ("ConfigMap", {"labelSelectors": ours}, "Did you mean"),
        ("ConfigMapp", {}, "Did you mean `kind: ConfigMap`"),
        ("", {}, "is required"),
    ):
        with pytest.raises(PluginError, match=reason):
            listed(provider, "v1", kind, **filters)


def test_a_long_list_comes_whole_and_large_numbers_exact(provider, cluster, namespace, background):
    definition = crd()
    cluster.install_crd(definition)
    sizes = {f"w{number:03}": number for number in range(500)} | {"w999": 2**53 + 1}
    for made in [background(cluster.create, widget(definition, name, size=size)) for name, size in sizes.items()]:
        made.result()

    with cluster.audit.recording() as requests:
        items = listed(provider, widget(definition)["apiVersion"], "Widget", namespace=namespace)
    assert {each["metadata"]["name"]: each["spec"]["size"] for each in items} == sizes | {"w999": "9007199254740993"}
    assert [request.resource for request in requests].count("widgets") == 2
    assert existing(provider, widget(definition, "w999")).up().outputs["object"]["spec"] == {"size": "9007199254740993"}
