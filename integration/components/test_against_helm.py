"""Helm is the measure: each chart goes through its life once under `helm` and once as a Chart, on a cluster each.

The differences that docs/helm.md lists are left out: a removal also takes a Chart's CRDs and spent hooks, a chart that
never calls `lookup` gets no ownership marks, and a Chart resumes a failed upgrade where Helm starts another. It also
keeps a blank entry, which Helm 3 installs as empty text and then deletes at an upgrade, since its patch holds a null.
"""

import itertools
import json
import os
import subprocess
from dataclasses import dataclass
from functools import partial

import pytest
import yaml

from integration.components.samples import CHART, GREETING, REAL_CHARTS, hook, job, write_chart
from integration.harness.client import ref
from integration.harness.control_plane import ControlPlane
from integration.harness.launching import isolated_environment
from integration.harness.manifests import config_map, crd, merged, widget
from integration.harness.polling import eventually
from integration.harness.programs import declare, declare_component
from integration.harness.tools import tool
from integration.harness.webhook import Denied, admission_webhook
from pulumi_resource_kube.model.values import dig

IS_FULL = bool(os.environ.get("KUBE_TEST_FULL_HELM"))
chosen_helms = pytest.mark.parametrize("version", ["helm", "helm3"] if IS_FULL else ["helm"])

KIND_UNHEARD_OF = ("unable to get apiresource", "ensure CRDs are installed first")
MARKS = {
    "labels": {"app.kubernetes.io/managed-by": None},
    "annotations": dict.fromkeys(["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"]),
}
NOT_THE_CHARTS = {
    "status": None,
    "spec": {"clusterIP": None, "clusterIPs": None},
    "metadata": dict.fromkeys(
        ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "finalizers"]
    )
    | MARKS
    | {
        "annotations": MARKS["annotations"]
        | dict.fromkeys(["pulumi.com/skipAwait", "pulumi.com/heldBy", "deployment.kubernetes.io/revision"])
    },
}


@dataclass
class Subject:
    chart: str
    values: dict
    upgrade: dict
    # Helm waits only for hooks, unless it is asked to.
    waits: bool = False


def run_helm(version, plane, *arguments, values=None, is_refused=False):
    def attempt():
        done = subprocess.run(
            [tool(version), "--namespace=default", *arguments, *(["--values=-"] * (values is not None))],
            env=isolated_environment({"KUBECONFIG": plane.kubeconfig}),
            input=json.dumps(values),
            capture_output=True,
            text=True,
            check=False,
        )
        # Helm does not wait for discovery to list the CRDs that it has just made. It has then written nothing else.
        is_too_soon = done.returncode and any(each in done.stderr for each in KIND_UNHEARD_OF)
        return None if is_too_soon else done

    done = eventually(attempt, f"Helm to find the kinds of {arguments}")
    assert "not now" in done.stderr if is_refused else done.returncode == 0, done.stderr
    return done.stdout


def is_hook(manifest):
    return "helm.sh/hook" in (manifest["metadata"].get("annotations") or {})


def settled(plane, manifest):
    """The live object, once any deletion has ended. The garbage collector may take 30 s to learn of a new kind."""
    target = merged(manifest, {"metadata": {"namespace": "default"}})
    eventually(lambda: not dig(plane.find(target), "metadata", "deletionTimestamp"))
    return plane.find(target)


class Observer:
    """Knows the objects and hooks that one chart may have, and which of their fields are random."""

    def __init__(self, helm, name, subject):
        def rendered(values, *flags):
            text = helm("template", name, subject.chart, "--include-crds", *flags, values=values)
            documents = filter(None, yaml.load_all(text, yaml.CSafeLoader))
            return {(each["kind"], each["metadata"]["name"]): each for each in documents}

        self.twin = rendered(subject.values)
        self.manifests = rendered(merged(subject.values, subject.upgrade), "--is-upgrade") | rendered(subject.values)

    def objects(self, plane):
        found = {}
        for key, manifest in self.manifests.items():
            if not is_hook(manifest) and (live := settled(plane, manifest)):
                found[key] = comparable(merged(live, NOT_THE_CHARTS), manifest, self.twin.get(key, manifest))
        return found

    def with_blank_data(self, objects):
        def restored(key):
            blank = {name: "" for name, value in dig(self.manifests[key], "data", default={}).items() if value is None}
            return merged(objects[key], {"data": blank}) if blank else objects[key]

        return {key: restored(key) for key in objects}

    def hooks(self, plane, requests):
        hooks = filter(is_hook, self.manifests.values())
        places = {
            (plane.resource(each["apiVersion"], each["kind"])["name"], each["metadata"]["name"]) for each in hooks
        }
        made = [each for each in requests if each.writes and each.verb != "delete" and each.code in (200, 201)]
        # Among the hooks of one name and weight, any order that puts the rights before the Job will do.
        steps = [
            (each.name, each.resource in ("jobs", "pods")) for each in made if (each.resource, each.name) in places
        ]
        return [(step, len(list(same))) for step, same in itertools.groupby(steps)]


def comparable(live, one, other):
    if isinstance(live, dict):
        one, other = (each if isinstance(each, dict) else {} for each in (one, other))
        fields = {
            key: comparable(item, one.get(key), other.get(key)) for key, item in live.items() if key != "nodePort"
        }
        return {key: item for key, item in fields.items() if item not in ({}, [])}
    if isinstance(live, list):
        one, other = (
            [*each, *[None] * len(live)] if isinstance(each, list) else [None] * len(live) for each in (one, other)
        )
        return list(map(comparable, live, one, other))
    return live if one == other else "(random)"


def refusing_upgrades(plane):
    """Each chart's upgrade edits one of these kinds."""

    def review(_request):
        raise Denied("not now")

    return admission_webhook(plane, review, resources=("configmaps", "deployments"), operations=("UPDATE",))


class Comparison:
    """Each step is taken on both clusters."""

    def __init__(self, subjects, version, stack, theirs, ours):
        self.subjects, self.stack, self.theirs, self.ours = subjects, stack, theirs, ours
        self.version = version
        self.helm = partial(run_helm, version, theirs)
        self.observers = {name: Observer(self.helm, name, subject) for name, subject in subjects.items()}

    def values(self, name, verb):
        subject = self.subjects[name]
        return merged(subject.values, subject.upgrade if verb == "upgrade" else {})

    def program(self, verb):
        def declare_all():
            declare("other", config_map("other"))
            for name, subject in self.subjects.items():
                inputs = {"chart": subject.chart, "values": self.values(name, verb), "skipAwait": not subject.waits}
                declare_component(f"kube:{CHART}", name, inputs)

        return declare_all

    def step(self, verb, earlier_requests=()):
        """`earlier_requests` are those of the run that this one resumes."""
        with self.theirs.audit.recording(agent="Helm") as expected, self.ours.audit.recording() as actual:
            if verb == "uninstall":
                running = self.stack.destroy(wait=False)
            else:
                running = self.stack.up(self.program(verb), wait=False)
            for name, subject in self.subjects.items():
                if verb == "uninstall":
                    self.helm(verb, name)
                else:
                    self.helm(verb, name, subject.chart, values=self.values(name, verb))
            running.wait()
        for name, observer in self.observers.items():
            hooks = observer.hooks(self.ours, [*earlier_requests, *actual])
            assert hooks == observer.hooks(self.theirs, expected), (verb, name)
            left = observer.objects(self.theirs)
            if verb == "uninstall":
                left = {key: each for key, each in left.items() if key[0] != "CustomResourceDefinition"}
            else:
                assert left
            if (self.version, verb) == ("helm3", "upgrade"):
                left = observer.with_blank_data(left)
            assert observer.objects(self.ours) == left, (verb, name)

    def assert_writes_nothing(self, program=None, **flags):
        with self.ours.audit.recording() as requests:
            assert not self.stack.up(program, **flags).changes
        assert not [each for each in requests if each.writes]

    def skip_upgrade(self):
        """Helm is simply not run."""
        self.assert_writes_nothing(self.program("upgrade"), target=[self.stack.resources()["other"]["urn"]])

    def fail_upgrade(self):
        """Returns the Chart's requests."""
        with refusing_upgrades(self.theirs), refusing_upgrades(self.ours), self.ours.audit.recording() as requests:
            running = self.stack.up(self.program("upgrade"), wait=False)
            for name, subject in self.subjects.items():
                self.helm("upgrade", name, subject.chart, values=self.values(name, "upgrade"), is_refused=True)
                # So that Helm's next revision has the number of the one that the Chart resumes.
                self.theirs.delete(ref("v1", "Secret", f"sh.helm.release.v1.{name}.v2"))
            running.wait(check=False)
        assert not running.ok
        assert "not now" in running.output
        return requests


def compare(subjects, make_stack, version, *, with_mishaps):
    with ControlPlane() as theirs, ControlPlane() as ours:
        config = {"kubeconfig": ours.kubeconfig, "namespace": "default"}
        stack = make_stack(config, env={"PULUMI_SKIP_CHECKPOINTS": "true"})
        stack.env["PATH"] = f"{tool(version).parent}{os.pathsep}{stack.env['PATH']}"
        both = Comparison(subjects, version, stack, theirs, ours)

        both.step("install")
        both.assert_writes_nothing(refresh=True)
        if with_mishaps:
            both.skip_upgrade()
        both.step("upgrade", both.fail_upgrade() if with_mishaps else ())
        assert not stack.preview(refresh=True).changes
        both.step("uninstall")
        both.step("install")


SEEN = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: seen
  labels:
    blank: {{ .Values.absent }}
data:
  release: {{ toJson .Release | quote }}
  chart: {{ toJson .Chart | quote }}
  template: {{ toJson .Template | quote }}
  values: {{ toJson .Values | quote }}
  subcharts: {{ keys .Subcharts | sortAlpha | toJson | quote }}
  version: {{ .Capabilities.KubeVersion.Version }}
  removed: "{{ .Capabilities.APIVersions.Has "extensions/v1beta1" }}"
  namespace: {{ lookup "v1" "Namespace" "" "default" | dig "metadata" "name" "none" }}
  file: {{ .Files.Get "notes/a.txt" | quote }}
  templated: {{ tpl "{{ .Release.Revision }}" . | quote }}
  blank: {{ .Values.absent }}
  block: |
    ends with a line end
"""


@pytest.mark.parametrize("version", ["helm", "helm3"])
def test_a_small_chart_through_a_skipping_run_and_a_failed_upgrade(version, make_stack, tmp_path):
    hooks = [hook(config_map(event), event) for event in ("pre-install", "pre-upgrade", "post-upgrade", "pre-delete")]
    counted = config_map("counted", revision="{{ .Release.Revision }}", drawn="{{ randAlphaNum 16 }}")
    subject = Subject(write_chart(tmp_path, GREETING, counted, *hooks), {}, {"greeting": "hi"})
    compare({"small": subject}, make_stack, version, with_mishaps=True)


@chosen_helms
def test_charts_that_use_each_feature(version, make_stack, tmp_path):
    events = [f"{stage}-{event}" for stage in ("pre", "post") for event in ("install", "upgrade", "delete", "rollback")]
    policies = [None, "before-hook-creation", "hook-succeeded", "before-hook-creation,hook-failed"]
    hooks = [hook(config_map(event), event) for event in [*events, "test"]]
    hooks += [hook(config_map(f"p{at}"), ",".join(events), 2 - at, policy) for at, policy in enumerate(policies)]
    hooks.append(hook(job("work"), "post-upgrade,pre-delete", policy="hook-succeeded"))
    phases = [
        f"{{{{ if .Release.Is{phase} }}}}\n{json.dumps(each, indent=1)}\n{{{{ end }}}}"
        for phase in ("Install", "Upgrade")
        for each in (config_map(f"{phase.lower()}-only"), hook(config_map(f"{phase.lower()}-hook"), ",".join(events)))
    ]
    kept = merged(config_map("kept"), {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})

    part = config_map("{{ .Chart.Name }}", revision="{{ .Release.Revision }}", shared="{{ .Values.global.a }}")
    write_chart(tmp_path / "parts/charts/part", part, name="part", files={"values.yaml": "exports: {out: {got: 1}}"})
    write_chart(
        tmp_path / "parts/charts/library",
        "",
        name="library",
        type="library",
        files={"templates/_a.tpl": '{{ define "a" }}b{{ end }}'},
    )
    forms = [
        {"alias": "plain", "import-values": ["out"]},
        {"alias": "optional", "condition": "on"},
        {"alias": "tagged", "tags": ["t"]},
    ]
    needs = [{"name": "part", "version": "1.0.0"} | form for form in forms] + [{"name": "library", "version": "1.0.0"}]
    whole = config_map("whole", got="{{ .Values.got }}", included="{{ include `a` . }}")

    definition = crd()
    crds = {"crds/a.yaml": definition, "crds/notes.yaml": "no object", ".helmignore": "crds/notes.yaml"}
    looks_up = f'{{{{ $_ := lookup "{definition["spec"]["group"]}/v1" "Widget" "default" "absent" }}}}'
    # Helm 3 cannot install an object that is rendered twice.
    repeated = [config_map("twice")] * (2 if version == "helm" else 1)
    charts = {
        "objects": write_chart(tmp_path / "objects", SEEN, kept, *repeated, files={"notes/a.txt": "text"}),
        "hooks": write_chart(tmp_path / "hooks", GREETING, *hooks, *phases),
        "crds": write_chart(tmp_path / "crds", GREETING, widget(definition), looks_up, files=crds),
    }
    subjects = {name: Subject(chart, {}, {"greeting": "hi"}) for name, chart in charts.items()}
    values = {"global": {"a": "1"}, "on": False, "tags": {"t": True}}
    upgrade = {"global": {"a": "2"}, "on": True, "tags": {"t": False}}
    subjects["parts"] = Subject(write_chart(tmp_path / "parts", whole, dependencies=needs), values, upgrade)
    compare(subjects, make_stack, version, with_mishaps=IS_FULL)


@chosen_helms
def test_real_charts(version, corpus, make_stack):
    assert {folder.name for folder in corpus.glob("*-chart")} == {f"{name}-chart" for name in REAL_CHARTS}
    # Nothing here binds a claim, so harbor's would never be ready.
    subjects = {
        name: Subject(f"{corpus}/{name}-chart", *values, waits=name != "harbor") for name, values in REAL_CHARTS.items()
    }
    compare(subjects, make_stack, version, with_mishaps=IS_FULL)
