"""`up --continue-on-error` with a component whose child fails."""

import pytest

from integration.components.samples import (
    CHART,
    DIRECTORY,
    FILE,
    GROUP,
    RELEASE,
    as_yaml,
    hook,
    job,
    program,
    write_chart,
    write_files,
)
from integration.harness.manifests import config_map, crd, merged
from integration.harness.pod_behaviours import CRASH
from integration.harness.programs import declare, declare_component

CUSTOM = "apiextensions.k8s.io:CustomResource"
REFUSED = {"metadata": {"labels": {"not a label": "x"}}}


def needing(manifest, namespace, kind, name, group=""):
    needed = f"{group}/namespaces/{namespace}/{kind}/{name}"
    return merged(manifest, {"metadata": {"annotations": {"config.kubernetes.io/depends-on": needed}}})


def inputs_of(member, objects, folder):
    if member == CHART:
        return {"chart": write_chart(folder, *objects)}
    write_files(folder, {"all.yaml": as_yaml(*objects), "kustomization.yaml": {"resources": ["all.yaml"]}})
    return {FILE: {"file": f"{folder}/all.yaml"}, GROUP: {"objs": objects}, DIRECTORY: {"directory": str(folder)}}[
        member
    ]


def declare_chain(edition):
    """It starts only when the components are under way, and outlasts their failures."""
    last = None
    for link in range(4):
        last = declare(f"link-{link}", config_map(f"link-{link}", a=edition), depends_on=last and [last])


def editions(cluster):
    return {each["metadata"]["name"]: each["data"].get("a") for each in cluster.list("v1", "ConfigMap")}


def test_a_refused_child_stops_only_what_depends_on_it(stack, cluster, namespace, tmp_path):
    members = {"file": FILE, "group": GROUP, "directory": DIRECTORY, "chart": CHART, "custom": CUSTOM}

    def program(edition, flaw):
        for name, member in members.items():
            bad = merged(config_map(f"{name}-bad", a=edition), flaw)
            behind = needing(config_map(f"{name}-behind", a=edition), namespace, "ConfigMap", f"{name}-bad")
            objects = [bad, behind, config_map(f"{name}-free", a=edition)]
            if member == CUSTOM:
                inputs = {"otherFields": {"data": bad.pop("data")}} | bad
            else:
                inputs = inputs_of(member, objects, tmp_path / name)
            component = declare_component(f"kube:{member}", name, inputs)
            after = declare(f"{name}-after", config_map(f"{name}-after", a=edition), depends_on=[component])
            fed = after.data.apply(lambda data, name=name: as_yaml(config_map(f"{name}-fed", **data)) if data else "")
            declare_component(f"kube:{GROUP}", f"{name}-fed", {"yaml": fed})
            declare(f"{name}-under", config_map(f"{name}-under", a=edition), parent=component)
            later = {"objs": [config_map(f"{name}-later", a=edition)]}
            declare_component(f"kube:{GROUP}", f"{name}-later", later, depends_on=[component])
        declare_chain(edition)

    stack.up(lambda: program("1", {}))
    before, stored = editions(cluster), stack.resources().keys()
    run = stack.up(lambda: program("2", REFUSED), continue_on_error=True, check=False)
    assert not run.ok
    assert "Traceback" not in run.output
    went_ahead = {name for name in before if name.startswith("link-") or name.endswith("-free")}
    assert editions(cluster) == before | dict.fromkeys(went_ahead, "2"), run.output
    assert (left := stack.resources()).keys() == stored
    assert "__kube" in left["chart"]["outputs"]


def test_an_object_that_is_held_after_a_failure_keeps_its_keep_policy(stack, cluster, tmp_path):
    kept = merged(config_map("kept"), {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})
    asks = '{{ $_ := .Capabilities.APIVersions.Has "a/v1" }}'
    stack.up(program(CHART, chart=write_chart(tmp_path, kept, asks)))
    write_chart(tmp_path, kept, asks, files={"crds/a.yaml": merged(crd(), REFUSED)})
    assert not stack.up(continue_on_error=True, check=False).ok
    stack.destroy()
    assert cluster.find(kept)


@pytest.mark.parametrize("events", [None, "pre-upgrade"])
def test_a_failed_wait_holds_back_hooks_and_dependents(stack, cluster, namespace, tmp_path, events):
    def program(edition, *failing):
        settings = config_map("settings", a=edition)
        if failing and not events:
            settings = needing(settings, namespace, "Job", "step", group="batch")
        announce = hook(config_map("announce", a=edition), "post-install,post-upgrade")
        chart = declare_component(f"kube:{CHART}", "app", inputs_of(CHART, [settings, announce, *failing], tmp_path))
        declare("after", config_map("after", a=edition), depends_on=[chart])
        declare_chain(edition)

    stack.up(lambda: program("1"))
    before = editions(cluster)
    cluster.node.steer(CRASH)
    failing = hook(job("step"), events) if events else job("step")
    run = stack.up(lambda: program("2", failing), continue_on_error=True, check=False)
    assert not run.ok
    assert editions(cluster) == before | {f"link-{link}": "2" for link in range(4)}, run.output


@pytest.mark.parametrize("member", [FILE, GROUP, DIRECTORY, CHART, RELEASE])
def test_a_rename_without_an_alias_deletes_nothing(stack, cluster, namespace, tmp_path, member):
    objects = [config_map("first"), needing(config_map("behind"), namespace, "ConfigMap", "first")]
    objects += [hook(config_map(event), event) for event in ("pre-delete", "post-delete") if member in (CHART, RELEASE)]

    def named(name):
        if member == RELEASE:
            return lambda: declare(name, inputs_of(CHART, objects, tmp_path) | {"name": "app"}, token=RELEASE)
        return lambda: declare_component(f"kube:{member}", name, inputs_of(member, objects, tmp_path))

    stack.up(named("old"))
    before = cluster.list("v1", "ConfigMap")
    run = stack.up(named("new"), continue_on_error=True, check=False)
    assert not run.ok
    assert cluster.list("v1", "ConfigMap") == before, run.output

    stack.up(named("old"))
    stack.assert_quiet()
    stack.destroy()
    assert not any(map(cluster.find, objects[:2]))
