"""A Chart remembers only what was deployed, and its hooks see the values that its objects get."""

import base64

from integration.components.samples import CHART, GREETING, GROUP, assert_no_leak, hook, job, program, write_chart
from integration.components.test_hooks import REMEMBERED, writes_during
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.manifests import config_map, merged
from integration.harness.pod_behaviours import CRASH
from integration.harness.programs import declare, declare_component

DRAWN, SEEN = ref("v1", "Secret", "drawn"), ref("v1", "Secret", "seen")
DRAW = "{{ $password := randAlphaNum 16 }}"
HOLDS_IT = {"stringData": {"password": "{{ $password }}"}}


def password(cluster, secret=DRAWN):
    return base64.b64decode(cluster.get(secret)["data"]["password"]).decode()


def drawing_chart(folder, events, *others):
    """One drawn value goes to an object and to a hook."""
    return write_chart(folder, DRAW, DRAWN | HOLDS_IT, hook(SEEN | HOLDS_IT, events), GREETING, *others)


def test_a_run_that_skips_a_chart_leaves_its_memory(stack, cluster, tmp_path):
    charts = {
        "draws": write_chart(tmp_path / "draws", DRAW, DRAWN | HOLDS_IT, GREETING),
        "gains": write_chart(tmp_path / "gains"),
    }

    def declared(greeting, charts):
        def program():
            declare("other", config_map("other"))
            for name, chart in charts.items():
                values = {"greeting": greeting} if name == "draws" else {}
                declare_component(f"kube:{CHART}", name, {"chart": chart, "values": values})

        return program

    stack.up(declared("hello", charts))
    drawn, other = password(cluster), stack.resources()["other"]["urn"]

    write_chart(tmp_path / "gains", GREETING, hook(config_map("migrated"), "pre-upgrade"))
    crd = manifests.crd()
    served = f'.Capabilities.APIVersions.Has "{crd["spec"]["group"]}/v1"'
    demand = f'{{{{ if not ({served}) }}}}{{{{ fail "no CRD" }}}}{{{{ end }}}}'
    new = {
        "looks": write_chart(tmp_path / "looks", REMEMBERED),
        "defines": write_chart(tmp_path / "defines", demand, files={"crds/a.yaml": crd}),
    }
    edited = declared("hi", charts | new)

    def skip():
        stack.up(edited, target=other)
        stack.up(exclude="**Chart$**")
        stack.pulumi("refresh", "--yes", "--skip-preview", "--run-program", inline_program=edited)
        stack.destroy(run_program=True, target=other)

    assert writes_during(cluster, skip) == ["-configmaps/other"]
    written = writes_during(cluster, lambda: stack.up(declared("hello", charts)))
    assert sorted(written) == ["configmaps/migrated", "configmaps/other"]
    assert password(cluster) == drawn


def test_a_revision_that_is_deployed_in_parts_draws_once(stack, cluster, namespace, tmp_path):
    charts = {
        "app": drawing_chart(tmp_path / "app", "pre-upgrade", hook(config_map("done"), "post-upgrade")),
        "plain": write_chart(tmp_path / "plain", GREETING, config_map("key", key="{{ randAlpha 9 }}")),
    }

    def declared(greeting):
        def program():
            for name, chart in charts.items():
                declare_component(f"kube:{CHART}", name, {"chart": chart, "values": {"greeting": greeting}})

        return program

    stack.up(declared("hello"))
    stack.up(declared("hi"), exclude=[f"**::{name}:{namespace}/{name}" for name in charts])
    assert not cluster.find(config_map("done"))
    assert sorted(writes_during(cluster, stack.up)) == ["configmaps/app", "configmaps/done", "configmaps/plain"]
    assert password(cluster) == password(cluster, SEEN)


def test_a_failed_revision_goes_on_with_what_its_hooks_saw(stack, cluster, tmp_path):
    web = merged(manifests.web(), {"spec": {"template": {"metadata": {"labels": {"said": "{{ .Values.greeting }}"}}}}})
    chart = drawing_chart(tmp_path, "pre-install,pre-upgrade", manifests.annotated(web, timeoutSeconds="4"), REMEMBERED)
    seen = []
    for greeting in "hello", "hi":
        cluster.node.steer(CRASH)
        assert not stack.up(program(CHART, chart=chart, values={"greeting": greeting}), check=False).ok
        seen.append(password(cluster, SEEN))
        cluster.node.release()
        assert "secrets/seen" not in writes_during(cluster, lambda: stack.up(refresh=True))
        assert password(cluster) == seen[-1]
        assert_no_leak(seen[-1], stack.checkpoint())
    assert seen[0] != seen[1]
    assert not stack.preview().changes


def test_without_hooks_the_objects_tell_what_a_failed_upgrade_drew(stack, cluster, tmp_path):
    def deploy(greeting, port):
        url = DRAWN | {"data": {"password": f"{{{{ print $password `@db:{port}` | b64enc }}}}"}}
        chart = write_chart(tmp_path, DRAW, url, GREETING, job("work-{{ .Values.greeting }}"))
        return stack.up(program(CHART, chart=chart, values={"greeting": greeting}), check=False)

    def fail(*arguments):
        cluster.node.steer(CRASH)
        assert not deploy(*arguments).ok
        return password(cluster)

    assert deploy("a", 80).ok
    first = password(cluster)
    drawn = fail("b", 80)
    assert fail("b", 80) == drawn != first
    assert fail("b", 81).endswith(":81")


def test_what_lookup_finds_makes_a_revision_with_hooks(stack, cluster, tmp_path):
    cluster.create(config_map(a="old"))
    looks = config_map("looks", a="{{ dig `data` `a` `` (lookup `v1` `ConfigMap` .Release.Namespace `settings`) }}")
    stack.up(program(CHART, chart=drawing_chart(tmp_path, "pre-install,pre-upgrade", looks)))
    first = password(cluster)
    cluster.patch(config_map(), {"data": {"a": "new"}})
    stack.up()
    assert password(cluster) == password(cluster, SEEN) != first


def test_what_lookup_finds_is_deployed_if_only_a_random_value_shows_it(stack, cluster, tmp_path):
    found = "(dig `data` `a` `none` (lookup `v1` `ConfigMap` .Release.Namespace `settings`))"
    hiding = {
        "salted": f"htpasswd `admin` {found}",
        "encrypted": f"{found} | encryptAES `key`",
        "hashed": f"print {found} (randAlphaNum 9) | sha256sum",
        "dated": f"print {found} (now | date `2006`) (now | unixEpoch)",
        "signed": f"(genSignedCert `app` nil (list {found}) 9 (genCA `ca` 9)).Cert | b64enc",
        "templated": "tpl .Values.text .",
    }
    rebuilt = "with genCA `ca` 9 }}{{ (buildCustomCert (b64enc .Cert) (b64enc .Key)).Cert | b64enc }}{{ end"
    # These read it and make nothing of it. The second does not render without its random values.
    unaffected = {"unused": f"and {found} (randAlpha 9)", "rebuilt": f"$_ := {found} }}}}{{{{ {rebuilt}"}
    charts = {
        name: write_chart(tmp_path / name, config_map(name, a=f"{{{{ {action} }}}}"))
        for name, action in (hiding | unaffected).items()
    }

    def declared():
        for name, chart in charts.items():
            values = {"text": f"{{{{ bcrypt {found} }}}}"} if name == "templated" else {}
            declare_component(f"kube:{CHART}", name, {"chart": chart, "values": values})

    def written_after(edit):
        edit()
        return {each.removeprefix("configmaps/") for each in writes_during(cluster, stack.up)}

    stack.up(declared)
    assert written_after(lambda: cluster.create(config_map(a="old"))) == set(hiding)
    stack.env["TZ"] = "Pacific/Honolulu"
    assert not written_after(lambda: cluster.patch(config_map(), {"data": {"b": "unread"}}))
    assert written_after(lambda: cluster.patch(config_map(), {"data": {"a": "new"}})) == set(hiding)
    assert not stack.preview().changes


def test_a_chart_is_installed_while_any_of_its_objects_exists(stack, cluster, tmp_path):
    policies = [ref("networking.k8s.io/v1", "NetworkPolicy", name) | {"spec": {"podSelector": {}}} for name in "abc"]
    stack.up(program(CHART, chart=drawing_chart(tmp_path, "pre-install", *policies)))
    for policy in policies:
        cluster.delete(policy)
    written = writes_during(cluster, lambda: stack.up(refresh=True))
    assert sorted(written) == [f"networkpolicies/{name}" for name in "abc"]


def test_a_release_that_another_stack_has_fails_before_its_hooks(make_stack, cluster, tmp_path):
    declared = program(CHART, chart=drawing_chart(tmp_path, "pre-install,pre-upgrade"))
    make_stack().up(declared)
    second, runs = make_stack(name="second"), []
    assert not writes_during(cluster, lambda: runs.append(second.up(declared, check=False)))
    assert "no hook was run" in runs[0].output
    assert "of stack project/test" in runs[0].output


def test_an_update_keeps_to_its_plan(stack, cluster, tmp_path):
    chart = drawing_chart(tmp_path / "app", "pre-install,pre-upgrade")
    plain = write_chart(tmp_path / "plain", GREETING, hook(config_map("seed"), "post-install"))

    def declared(greeting, *names):
        def program():
            declare_component(f"kube:{GROUP}", "group", {"objs": [config_map(name) for name in names]})
            declare_component(f"kube:{CHART}", "app", {"chart": chart, "values": {"greeting": greeting}})
            declare_component(f"kube:{CHART}", "plain", {"chart": plain})

        return program

    stack.env["PULUMI_EXPERIMENTAL"] = "true"
    for each in declared("hello", "a"), declared("hi", "a", "b"):
        stack.preview(each, save_plan=tmp_path / "plan")
        stack.up(plan=tmp_path / "plan")
        assert password(cluster) == password(cluster, SEEN)
    assert cluster.find(config_map("b"))


def test_a_token_follows_its_account(stack, cluster):
    names = [f"account-{index}" for index in range(12)]
    tokens = [
        merged(ref("v1", "Secret", name), {"metadata": {"annotations": {"kubernetes.io/service-account.name": name}}})
        | {"type": "kubernetes.io/service-account-token"}
        for name in names
    ]
    objects = tokens + [ref("v1", "ServiceAccount", name) for name in names]
    written = writes_during(cluster, lambda: stack.up(program(GROUP, objs=objects)))
    assert all(written.index(f"serviceaccounts/{name}") < written.index(f"secrets/{name}") for name in names)
