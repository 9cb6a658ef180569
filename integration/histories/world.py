"""One history's stack, namespace and kubeconfig: what steps act on, and what invariants get to see."""

import base64
import contextlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

from ..harness.client import ref
from ..harness.engine import Stack
from ..harness.engine_run import Run
from ..harness.pod_behaviours import natural_behaviour
from ..harness.processes import scratch_folder
from ..harness.provider import Provider
from ..harness.wire import Secret, map_children, revealed
from . import running
from .members import (
    BY_HAND,
    BY_OPERATOR,
    CLAIM,
    DEFINITION,
    GROUP,
    ISSUED,
    LOOKS_UP,
    NEIGHBOUR,
    THEIR_COUNT,
    THEIR_NOTE,
    VAULT,
    WIDGET_SPEC,
)
from .program import Program

CHART = Path(__file__).with_name("chart")
CONSENT = {"PULUMI_K8S_ALLOW_DATA_LOSS": "true"}
UPSERT = "PULUMI_K8S_UPSERT_EXISTING_OBJECTS"
_GENERATION = "{{ dig `data` `generation` `` (lookup `v1` `ConfigMap` .Release.Namespace `vault`) }}x"
_VARIABLES = "/spec/template/spec/containers/0/env"
STRICT = {"PULUMI_K8S_STRICT_DRIFT": "true"}
KINDS = {
    **dict.fromkeys(["ConfigMap", "Secret", "Service", CLAIM], "v1"),
    **dict.fromkeys(running.WORKLOADS, "apps/v1"),
    DEFINITION["kind"]: DEFINITION["apiVersion"],
}

# In seconds. A rollout that cannot succeed uses all of its time, so it gets little.
TIMEOUT, TIMEOUT_WHILE_FAILING = 30, 3


@dataclass(frozen=True)
class Snapshot:
    """`objects` has the members' objects by UID, but not those that are being deleted. `state` is the file's text."""

    objects: dict
    state: str
    # The workloads' ReplicaSets and pods, the saved copies of procedures, and the objects of the member `definition`.
    running: list
    copies: list
    widgets: list

    def workload(self, member):
        workloads = (live for live in self.objects.values() if live["kind"] in running.WORKLOADS)
        return next((live for live in workloads if live["metadata"]["name"] == member), None)

    def pods(self, member):
        return [live for live in self.running if live["kind"] == "Pod" and live["metadata"]["labels"]["app"] == member]

    @property
    def resources(self):
        return json.loads(self.state)["checkpoint"].get("latest", {}).get("resources", [])

    def has_in_state(self, uid):
        return any(uid in json.dumps(each.get("outputs", {})) for each in self.resources)

    @property
    def deployed(self):
        """The resources that stand for something in a cluster, by type and id, since an alias changes a URN."""
        ours = (each for each in self.resources if each["custom"] and each["type"].startswith("kube:"))
        return {(each["type"], each.get("id", "")) for each in ours}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What one command did. `writes` has the requests that changed something, by context."""

    step: tuple
    context: str
    consented: bool
    run: Run
    before: Snapshot
    after: Snapshot
    writes: dict
    # By kind and name, the objects that the program's Charts and Releases render.
    rendered: set
    # By member, the declared workloads that the command had no leave to delete, and those that others have scaled.
    kept: dict
    scaled: set
    # The least number of the pods of `web` that were ready at any moment.
    fewest_ready: int
    was_killed: bool
    # By UID, the objects that were made outside and that state did not have: whether the program declares just that.
    unadopted: dict


def kind_and_name(obj):
    return obj["kind"], obj["metadata"]["name"]


def name_of(resource):
    return resource["urn"].rpartition("::")[2]


@contextlib.contextmanager
def new_world(site, plugin):
    with site.fresh_namespace(), scratch_folder() as folder, Stack(folder, plugin=plugin) as stack:
        with Provider({"kubeconfig": site.home.kubeconfig_for()}, stack="neighbour", command=[plugin]) as theirs:
            theirs.create("neighbour", NEIGHBOUR)
        site.home.create(revealed(ISSUED), manager="operator")
        site.home.create(VAULT, manager="operator")
        yield World(site, stack)


class World:
    def __init__(self, site, stack):
        self.site, self.stack = site, stack
        self.program = Program()
        self.env = {}
        self.outcomes = []
        # The UIDs of objects that a killed plugin made or patched, and of which Pulumi may never have heard.
        self.strays = set()
        self.scaled = set()
        # The UIDs of objects that were made outside, until state has them.
        self.unadopted = set()
        self.line_end = "\n"
        # By member, what the pod of its latest successful migration hook was given.
        self.migrations = {}
        self.generation = 0
        # Members that may have taken their random value from a Release or a stray. Neither tells what it is made from.
        self.heirs = set()
        self._logs = {}
        stack.env["KUBECONFIG"] = stack.folder / "kubeconfig"
        self.switch("home")
        (stack.project / "secrets").mkdir()
        site.home.node.steer(self._talkative)

    def switch(self, context):
        # A stack that holds nothing may be deployed anywhere.
        self.context = context if self.snapshot().deployed else "home"
        self.stack.env["KUBECONFIG"].write_text(self.site.kubeconfig(self.context))

    def drift(self, member, kind, manager):
        if self.program.entries[member].knobs.get("type") == "Release":
            manager = "kubectl-edit"  # A Release leaves what a controller has set.
        for live in self._objects(kind, f"member={member}"):
            self.site.home.patch(live, {"metadata": {"labels": {"edition": "drifted"}}}, manager=manager)
            # To take it back restarts pods, which the promises forbid to the StatefulSet and to an adoption.
            if kind == "Deployment" and manager == "kubectl-edit" and live["metadata"]["uid"] not in self.unadopted:
                second = {"op": "add", "path": f"{_VARIABLES}/-", "value": {"name": "TOKEN", "value": "drifted"}}
                self.site.home.patch(live, [second], manager=manager)

    def tamper(self, member, kind):
        for live in self._objects(kind, f"member={member}"):
            for label, manager in (BY_HAND, "kubectl-label"), (BY_OPERATOR, "operator"):
                self.site.home.patch(live, {"metadata": {"labels": {label: "added"}}}, manager=manager)

    def rotate(self, _member):
        self.generation += 1
        self.site.home.patch(VAULT, {"data": {"generation": str(self.generation)}}, manager="operator")

    def delete(self, member, kind):
        for live in self._objects(kind, f"member={member}"):
            self.site.home.delete(live, wait=True)
        self.scaled.discard(member)

    def scale(self, member):
        """As an autoscaler does. Another controller leaves a note."""
        self._stock_volumes()
        if live := self.snapshot().workload(member):
            count = {"spec": {"replicas": THEIR_COUNT}}
            self.site.home.patch(live, count, subresource="scale", manager="autoscaler")
            self.site.home.patch(live, {"metadata": {"annotations": THEIR_NOTE}}, manager="operator")
            self.scaled.add(member)

    def snapshot(self):
        home = self.site.home
        running.settle(home)
        objects = {live["metadata"]["uid"]: live for kind in KINDS for live in self._objects(kind, "member")}
        copies = home.list("v1", "Secret", fieldSelector="type=pulumi.com/saved-copy")
        return Snapshot(objects, self.stack.checkpoint(), running.dependents(home), copies, running.widgets(home) or [])

    def run(self, command, *options):
        """Beside Pulumi's flags, `consent` allows data loss, and `strict` sets strictDrift.

        `kill=N` kills the plugin after its Nth write.
        """
        ours = dict(option.partition("=")[::2] for option in options if not option.startswith("--"))
        env = self.env | (CONSENT if "consent" in ours else {}) | (STRICT if "strict" in ours else {})
        self._stock_volumes()
        self._make_objects_outside()
        self._write_program()
        self._write_charts()
        self._store_a_widget()
        before = self.snapshot()
        options = self._clear_of_engine_faults(command, options, before)
        home, other = _Writes(self.site.home), _Writes(self.site.other)
        pods = running.PodRecord(self.site.home, "web")

        run = self._start(_arguments(command, options), env)
        killed = "kill" in ours and _kill_plugins(run, when=lambda: len(home.so_far()) >= int(ours["kill"]))
        run.wait(check=False)

        fewest_ready = pods.fewest_ready()
        after = self.snapshot()
        if killed:
            self.strays |= {uid for uid, live in after.objects.items() if _is_stray(live, before, after)}
        charts = [entry for entry in self.program.present if entry.member.is_helm]
        self.heirs |= {entry.name for entry in charts if entry.knobs["type"] == "Release" or UPSERT in env}
        kept = self._kept_workloads(command, options)
        self.scaled &= kept.keys()
        outcome = Outcome(
            step=(command, *options),
            context=self.context,
            consented=command == "destroy" or CONSENT.items() <= env.items(),
            run=run,
            before=before,
            after=after,
            writes={"home": home.so_far(), "other": other.so_far()},
            rendered={kind_and_name(each) for entry in charts for each in entry.objects},
            kept=kept,
            scaled=set(self.scaled),
            fewest_ready=fewest_ready,
            was_killed=killed,
            unadopted={uid: self._is_as_found(live) for uid, live in before.objects.items() if uid in self.unadopted},
        )
        self.unadopted = {uid for uid in self.unadopted if not after.has_in_state(uid)}
        self.outcomes.append(outcome)
        return outcome

    def _kept_workloads(self, command, options):
        if command == "destroy":
            return {}
        entries = (entry for entry in self.program.present if not _is_replaced(entry, options))
        return {entry.name: entry.objects[0] for entry in entries if "rollback" in entry.knobs}

    def _make_objects_outside(self):
        """Not for a member that has been deployed. Nor with a secret that the program may never say is one."""
        home = self.site.home
        for entry in (entry for entry in self.program.present if entry.is_due_outside):
            entry.is_due_outside = False
            snapshot = self.snapshot()
            exists = any(live["metadata"]["labels"]["member"] == entry.name for live in snapshot.objects.values())
            is_in_state = any(name_of(each).startswith(entry.name) for each in snapshot.resources)
            if exists or is_in_state or entry.failing or entry.knobs.get("token", "none") != "none":
                continue
            made = [home.create(each, manager="kubectl-create") for each in revealed(entry.objects)]
            for workload in (live for live in made if live["kind"] in running.WORKLOADS):
                home.wait_for(workload, lambda live: live["status"].get("readyReplicas"))
            entry.found_knobs = dict(entry.knobs)
            entry.uids = {live["kind"]: live["metadata"]["uid"] for live in made}
            self.unadopted.update(entry.uids.values())

    def _is_as_found(self, live):
        entry = self.program.entries[live["metadata"]["labels"]["member"]]
        return entry.knobs == entry.found_knobs and not entry.failing

    def _stock_volumes(self):
        declared = sum(each["kind"] == CLAIM for each in self.program.objects)
        self.site.stock_volumes(declared + (THEIR_COUNT if self.program.entries["db"].present else 0))

    def _store_a_widget(self):
        home = self.site.home
        if running.widgets(home) == []:
            definition = home.get(DEFINITION)
            widget = ref(f"{GROUP}/{running.stored_version(definition)}", "Widget", "theirs") | {"spec": WIDGET_SPEC}
            home.request("POST", running.widget_path(home, definition), widget, fieldManager="operator")

    def _clear_of_engine_faults(self, command, options, before):
        """Without the flags at which Pulumi 3.277 itself breaks."""
        dropped = set()
        if command == "refresh" and self._aliases_a_component(before):
            dropped.add("--run-program")  # It panics.
        if any(entry.knobs.get("replacement") == "delete-first" for entry in self.program.present):
            dropped.add("--continue-on-error")  # It hangs if the delete that comes first fails.
        aliased = {entry.name for entry in self.program.present if entry.aliases}
        if any(aliased.intersection(entry.member.uses) for entry in self.program.present):
            # It can store a renamed resource twice, if it skips that and what uses it.
            dropped |= {option for option in options if option.startswith(("--target", "--exclude"))}
        used = {name for entry in self.program.present for name in entry.member.uses}
        stored = set(map(name_of, before.resources))
        # It stores a dependency on a new resource that it has skipped.
        dropped |= {f"--exclude={key}" for key in used if self.program.entries[key].resource_name not in stored}
        return [option for option in options if option not in dropped]

    def _aliases_a_component(self, snapshot):
        components = {name_of(each) for each in snapshot.resources if not each["custom"]}
        return any(components.intersection(entry.aliases) for entry in self.program.present)

    def _start(self, arguments, env):
        usual = self.stack.env
        self.stack.env = usual | env
        try:
            return self.stack.pulumi(*arguments, event_log=True, color="never", wait=False)
        finally:
            self.stack.env = usual

    def _write_program(self):
        failing = any(entry.failing for entry in self.program.present)
        resources = self.program.resources(TIMEOUT_WHILE_FAILING if failing else TIMEOUT)
        self.stack.load(yaml.safe_dump({"resources": self._out_of_line(resources)}))

    def _write_charts(self):
        for entry in (entry for entry in self.program.present if entry.member.is_helm):
            folder = self.stack.project / "charts" / entry.name
            (folder / "templates").mkdir(parents=True, exist_ok=True)
            for file in CHART.rglob("*.yaml"):
                (folder / file.relative_to(CHART)).write_text(file.read_text(), newline=self.line_end)
            origin = _GENERATION if entry.name == LOOKS_UP else ""
            (folder / "templates/_origin.tpl").write_text('{{ define "origin" }}' + origin + "{{ end }}")
            (folder / "note.txt").write_text(entry.knobs["note"])

    def _out_of_line(self, value):
        """Secrets are read from files, because Pulumi YAML quotes the program in its errors."""
        if not isinstance(value, Secret):
            return map_children(self._out_of_line, value)
        folder = self.stack.project / "secrets"
        file = folder / str(len(list(folder.iterdir())))
        file.write_text(value.value)
        return {"fn::secret": {"fn::readFile": f"./secrets/{file.name}"}}

    def _objects(self, kind, selector):
        listed = self.site.home.list(KINDS[kind], kind, labelSelector=selector)
        return [live for live in listed if "deletionTimestamp" not in live["metadata"]]

    def _talkative(self, pod):
        """Every pod logs its variables, with the values that they had when it started."""
        uid = pod["metadata"]["uid"]
        if uid not in self._logs:
            given = pod["metadata"].get("annotations", {})
            if "migrates" in given and "crashing" not in pod["spec"]["containers"][0]["image"]:
                self.migrations[given["migrates"]] = given
            variables = pod["spec"]["containers"][0].get("env", [])
            self._logs[uid] = "".join(f"starting with {self._value_of(each)}\n" for each in variables)
        return natural_behaviour(pod).but(log=self._logs[uid])

    def _value_of(self, variable):
        if "value" in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        secret = self.site.home.find(ref("v1", "Secret", source["name"]))
        return base64.b64decode(secret["data"][source["key"]]).decode() if secret else ""


class _Writes:
    """What the plugin and the programs that it runs have written to a cluster from now on."""

    def __init__(self, cluster):
        self._audit, self._mark = cluster.audit, cluster.audit.mark()

    def so_far(self):
        requests = self._audit.since(self._mark, agent="")
        # A review is a question in the form of a write.
        return [each for each in requests if each.writes and not each.resource.endswith("reviews")]


def _is_replaced(entry, options):
    return f"--replace={entry.name}" in options and entry.knobs.get("replacement") == "delete-first"


def _is_stray(live, before, after):
    if "pulumi.com/formerUids" in live["metadata"].get("annotations", ()):
        return False  # Pulumi knows it by an earlier UID.
    earlier = before.objects.get(live["metadata"]["uid"])
    member = live["metadata"]["labels"]["member"]
    is_in_state = any(name_of(each).startswith(member) for each in after.resources)
    return earlier is None or (earlier != live and not is_in_state)


def _arguments(command, options):
    arguments = [command] if command == "preview" else [command, "--yes"]
    for option in (option for option in options if option.startswith("--")):
        flag, _, member = option.partition("=")
        # The pattern takes in the member's earlier names, and a component's children.
        arguments.append(f"{flag}=**::{member}**" if member else flag)
        if (command, flag) == ("destroy", "--target"):
            arguments.append("--target-dependents")
    return arguments


def _kill_plugins(run, when):
    """Kill the run's own plugins, and any Helm that they started. False if the run ends first."""
    while not when():
        if run.process.poll() is not None:
            return False
        time.sleep(0.02)
    with contextlib.suppress(psutil.NoSuchProcess):
        for plugin in filter(_is_plugin, psutil.Process(run.process.pid).children()):
            for process in [plugin, *plugin.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
    return True


def _is_plugin(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(Path(word).name == "pulumi-resource-kube" for word in process.cmdline())
    return False
