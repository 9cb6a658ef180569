"""Helm's own commands on one release in the cluster, and the revisions that it records."""

import contextlib
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import SCHEMA_LAG_PAUSES, Api
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.hooks import is_kept
from pulumi_resource_kube.helm.program import Helm, flag
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.programs import ProgramFailed, find_program
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, has_secret
from pulumi_resource_kube.model.yaml_writer import to_yaml
from pulumi_resource_kube.releases.records import Records
from pulumi_resource_kube.run.helm_records import OWNER_LABEL
from pulumi_resource_kube.run.state import AddedByHand

DEFAULT_TIMEOUT_SECONDS = 300

HelmAction = Literal["install", "upgrade", "rollback", "delete"]

STATUS_FIELDS = ("name", "namespace", "revision", "status", "chart", "version", "appVersion")
_NOT_FOUND = "release: not found"
_NOT_THE_RELEASES = "cannot be imported into the current release"
_KIND_NOT_SERVED = re.compile(r'no matches for kind "([^"]+)" in version "([^"]+)"')
# Helm meets these before it records a revision, or writes anything but the `crds` folder.
_GROUP_UNHEARD_OF = re.compile(
    r'(?:from release manifest: .*? in version "|unable to get apiresource from unstructured: )([^/"]+)/', re.DOTALL
)
# Helm carries labels over to the revisions that others make, and back in a rollback.
_SECRETS_LABEL = "pulumi.com/secret-values"
_NOT_UNINSTALLED = ("--deployed", "--failed", "--pending", "--uninstalling")


class Hook(Struct, frozen=True):
    manifest: Manifest
    events: frozenset[str]
    # Without any, Helm deletes the hook's object before it creates it.
    delete_policies: tuple[str, ...] = ()
    # Of its run in this revision: Running, Succeeded, Failed or Unknown. Empty if it did not start.
    phase: str = ""

    def runs_at(self, action: HelmAction) -> bool:
        return bool(self.events & {f"pre-{action}", f"post-{action}"})

    @property
    def is_deleted_first(self) -> bool:
        return not self.delete_policies or "before-hook-creation" in self.delete_policies


class HelmRevision:
    """One revision as Helm describes it in JSON, recorded or from a dry run."""

    def __init__(self, described: Object) -> None:
        self._described = described
        self.number: int = described["version"]
        self.status: str = described["info"]["status"]
        # A release has no UID. This survives upgrades and rollbacks, and is new for each install.
        self.first_deployed = str(described["info"]["first_deployed"])
        self.values: Object = described.get("config") or {}

    def hooks_at(self, action: HelmAction) -> list[Hook]:
        return [hook for hook in self.hooks if hook.runs_at(action)]

    @property
    def status_output(self) -> Object:
        described = self._described
        chart = described["chart"]["metadata"]
        release = {"name": described["name"], "namespace": described["namespace"]}
        versions = {"version": chart["version"], "appVersion": chart.get("appVersion", "")}
        return release | {"revision": self.number, "status": self.status, "chart": chart["name"]} | versions

    @cached_property
    def objects(self) -> list[Manifest]:
        return read_manifests(self._described.get("manifest", ""), f"the manifest of {self._described['name']}")

    @cached_property
    def hooks(self) -> list[Hook]:
        return [hook for each in self._described.get("hooks") or () for hook in _hooks_in(each)]


def _hooks_in(described: Object) -> Iterator[Hook]:
    events = frozenset(described.get("events") or ())
    policies = tuple(described.get("delete_policies") or ())
    for manifest in read_manifests(described["manifest"], f"the output of {described['path']}"):
        yield Hook(manifest, events, policies, described.get("last_run", {}).get("phase", ""))


class Rollout(Struct, frozen=True):
    """An install or an upgrade that is still to be made."""

    action: Literal["install", "upgrade"]
    files: ChartFiles
    inputs: Inputs
    runs_hooks: bool
    # The install may take the name of a release that failed or was uninstalled.
    reuses_name: bool = False
    # Helm may adopt objects that lack its marks.
    takes_over: bool = False
    # To undo a failure Helm deletes what the revision added, whether or not it made it.
    may_undo: bool = True
    # As far as the manifests show, deleting what a failed upgrade has made destroys no data that was there before.
    may_clean_up: bool = True
    # The chart with its output in place of its templates, for Helm to deploy instead.
    prerendered: Path | None = None
    # It has no values, and Helm is to use those of the last revision.
    keeps_values: bool = False
    added_by_hand: Sequence[AddedByHand] = ()
    # The inputs and outputs that state has of earlier rollouts, whose objects Helm may quote.
    stored: Sequence[Object] = ()

    def may_have_outrun_discovery(self, error: ProgramFailed) -> bool:
        """Helm goes on once the `crds` folder is established, and discovery trails that by a moment."""
        unheard_of = _GROUP_UNHEARD_OF.search(str(error))
        if not unheard_of or self.action != "install" or self.inputs.flag("skipCrds"):
            return False
        return any(unheard_of[1].encode() in text for text in self.files.crd_files.values())

    @property
    def cleans_up(self) -> bool:
        return self.action == "upgrade" and self.inputs.flag("cleanupOnFail") and self.may_clean_up


class ReleaseClient(Struct, frozen=True):
    api: Api
    helm: Helm
    namespace: str
    name: str
    # The value of the label by which a resource finds the releases that it made.
    owner: str
    # What dry runs and renderings read.
    snapshot: Snapshot

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def records(self) -> Records:
        return Records(Api(self.api.cluster, self.helm.operation), self.helm, self.namespace, self.name)

    def unhurried(self) -> "ReleaseClient":
        """For after Helm has run, and so with a new snapshot."""
        return replace(self, helm=self.helm.unhurried(), snapshot=Snapshot(self.api.cluster))

    def command(self, verb: str, *arguments: object) -> str:
        """For the user to run."""
        line = self.api.cluster.command("helm", verb, self.name, *map(str, arguments), "-n", self.namespace)
        driver = self.helm.environment.get("HELM_DRIVER")
        return f"`HELM_DRIVER={shlex.quote(driver)} {line}`" if driver else f"`{line}`"

    async def revision(self, number: int | None = None) -> HelmRevision | None:
        """The latest, by default. Under Helm 4, `helm status` would ask about each of its objects in turn."""
        described = await (self.records.find(number) if self.records.can_be_read else self._described(number))
        return HelmRevision(described) if described else None

    async def history(self) -> dict[int, str]:
        """The status of each revision."""
        return {each["revision"]: each["status"] for each in await self._ask("history", "--max=1000000") or ()}

    async def base_of(self, rollout: Rollout, latest: HelmRevision | None) -> HelmRevision | None:
        """What an upgrade starts from, and deletes from if the chart has less: the last revision that deployed."""
        if latest is None or rollout.action == "install":
            return None
        if latest.status == "deployed":
            return latest
        deployed = [number for number, status in (await self.history()).items() if status == "deployed"]
        return await self.revision(max(deployed)) if deployed else latest

    async def owned_releases(self) -> dict[str, str]:
        """The status of each release in the namespace that has our label."""
        return await self._releases(f"{OWNER_LABEL}={self.owner}")

    async def may_have_secrets(self) -> bool:
        """Whether some stack's resource has deployed it, and has not said that all its values were in clear."""
        return self.name in await self._releases(f"{OWNER_LABEL},{_SECRETS_LABEL}!=false")

    async def deploy(self, rollout: Rollout) -> None:
        if rollout.action == "upgrade" and rollout.inputs.flag("recreatePods") and self.helm.major >= 4:
            self.helm.operation.report.warn("Helm 4 has nothing like recreatePods, so it has no effect.")
        for pause in SCHEMA_LAG_PAUSES:
            try:
                await self._deploy(self.helm, rollout)
                return
            except ProgramFailed as error:
                if not rollout.may_have_outrun_discovery(error):
                    raise
            await self.helm.operation.pause(pause)
        await self._deploy(self.helm, rollout)

    async def rehearse(self, rollout: Rollout, *, validates: bool = True) -> HelmRevision:
        """Helm's dry run. It renders against the cluster, and judges neither the objects nor who owns them."""
        flags = "--dry-run=server", "--output=json", flag("disable-openapi-validation", not validates)

        async def dry_run(rollout: Rollout) -> str:
            turn = self.helm.post_renderer_turn if rollout.inputs.text("postrender") else contextlib.nullcontext()
            async with turn, self.helm.reading(self.snapshot) as helm:
                return await self._deploy(helm, rollout, *flags)

        try:
            described = await dry_run(rollout)
        except ProgramFailed as error:
            if _NOT_THE_RELEASES not in str(error):
                raise
            try:
                described = await dry_run(replace(rollout, takes_over=True))
            except ProgramFailed as second:
                if "unknown flag" in str(second):
                    raise KubeError(f"{error}\nTaking objects over needs Helm 3.17 or later.") from None
                raise
        return HelmRevision(json.loads(described))

    async def uninstall(self, latest: HelmRevision, inputs: Inputs, *, runs_hooks: bool) -> None:
        if any(each.is_list_item and is_kept(each) for each in latest.objects):
            # Helm looks for the keep policy only on a whole document, so each item gets one of its own.
            await self.records.edit(latest.number, lambda each: replace(each, is_list_item=False))
        flags = self._flags(inputs, runs_hooks)
        await self.helm.run("uninstall", "--ignore-not-found", *flags, on=[self.name], limited=False)

    async def roll_back(self, number: int, rollout: Rollout) -> None:
        inputs = rollout.inputs
        flags = [
            *self._flags(inputs, rollout.runs_hooks),
            *self._update_flags(inputs),
            flag("server-side", self.helm.major >= 4 and "false"),
            flag("wait-for-jobs", inputs.flag("waitForJobs")),
        ]
        await self.helm.run("rollback", *flags, on=[self.name, str(number)], limited=False)

    def timeout(self, inputs: Inputs) -> float:
        """For each of Helm's steps."""
        return self.helm.operation.chosen_timeout or inputs.get("timeout", int) or DEFAULT_TIMEOUT_SECONDS

    async def _deploy(self, helm: Helm, rollout: Rollout, *own_flags: str) -> str:
        inputs = rollout.inputs
        is_helm_3 = self.helm.major < 4
        has_secrets = has_secret(inputs.marked.get("values")) or inputs.flag("reuseValues") or rollout.keeps_values
        flags = [
            *own_flags,
            *self._flags(inputs, rollout.runs_hooks),
            *(self._upgrade_flags(rollout) if rollout.action == "upgrade" else ()),
            flag("replace", rollout.reuses_name),
            flag("labels", f"{OWNER_LABEL}={self.owner},{_SECRETS_LABEL}={'true' if has_secrets else 'false'}"),
            # Helm 4 would apply server-side, which conflicts with any edit by hand and refuses a repeated list key.
            flag("server-side", not is_helm_3 and "false"),
            flag("take-ownership", rollout.takes_over),
            flag("wait-for-jobs", inputs.flag("waitForJobs")),
            flag("create-namespace", inputs.flag("createNamespace")),
            flag("skip-crds", inputs.flag("skipCrds")),
            flag("disable-openapi-validation", inputs.flag("disableOpenapiValidation")),
            flag("render-subchart-notes", inputs.flag("renderSubchartNotes")),
            flag("description", inputs.text("description")),
        ]
        if not rollout.prerendered:
            helm = post_rendering(helm, inputs)
        values = to_yaml([inputs.get("values", dict) or {}])
        operands = [self.name, str(rollout.prerendered or rollout.files.path)]
        return await helm.run(rollout.action, *flags, "--values=-", on=operands, stdin=values, limited=False)

    def _upgrade_flags(self, rollout: Rollout) -> list[str]:
        inputs = rollout.inputs
        reuses_values = inputs.flag("reuseValues") and not inputs.flag("resetValues")
        return [
            flag("reuse-values", reuses_values),
            # Left to itself, Helm reuses the last values whenever it is given none.
            flag("reset-values", not (reuses_values or rollout.keeps_values)),
            *self._update_flags(inputs),
        ]

    def _update_flags(self, inputs: Inputs) -> list[str]:
        """Those of both an upgrade and a rollback."""
        is_helm_3 = self.helm.major < 4
        return [
            f"--history-max={inputs.get('maxHistory', int) or 0}",
            flag("recreate-pods", is_helm_3 and inputs.flag("recreatePods")),
            flag("force" if is_helm_3 else "force-replace", inputs.flag("forceUpdate")),
        ]

    def _flags(self, inputs: Inputs, runs_hooks: bool) -> list[str]:
        """Helm keeps to the timeout itself, anew for each of its steps."""
        return [
            flag("namespace", self.namespace),
            flag("timeout", f"{self.timeout(inputs):.0f}s"),
            # Only the older of Helm 4's two strategies heeds waitForJobs.
            flag("wait", waits_for_objects(inputs) and (self.helm.major < 4 or "legacy")),
            flag("no-hooks", not runs_hooks),
        ]

    async def _described(self, number: int | None) -> Object | None:
        # Helm's errors do not tell a cluster that is gone from one that refuses us.
        await self.api.server_version()
        described: Object | None = await self._ask("status", flag("revision", number))
        metadata = described and await self._ask("get metadata", flag("revision", described["version"]))
        if not (described and metadata):
            return None
        return described | {"chart": {"metadata": metadata | {"name": metadata["chart"]}}}

    async def _releases(self, selector: str) -> dict[str, str]:
        flags = flag("namespace", self.namespace), flag("selector", selector), "--max=1000000", "--output=json"
        listed = json.loads(await self.helm.run("list", *_NOT_UNINSTALLED, *flags, limited=False))
        return {each["name"]: each["status"] for each in listed}

    async def _ask(self, verb: str, *flags: str) -> Any:
        """None if there is no such release."""
        flags = flag("namespace", self.namespace), "--output=json", *flags
        try:
            return json.loads(await self.helm.run(verb, *flags, on=[self.name], limited=False))
        except ProgramFailed as error:
            if str(error).endswith(_NOT_FOUND):
                return None
            raise


def waits_for_objects(inputs: Inputs) -> bool:
    return inputs.flag("atomic") or not inputs.flag("skipAwait")


def unserved_kinds(error: ProgramFailed) -> list[Kind]:
    return [Kind.parse(version, name) for name, version in _KIND_NOT_SERVED.findall(str(error))]


def post_rendering(helm: Helm, inputs: Inputs) -> Helm:
    program = post_renderer_of(inputs)
    return helm.with_post_renderer(program) if program else helm


def post_renderer_of(inputs: Inputs) -> str:
    command = inputs.text("postrender")
    return command and find_program(command, "Give postrender an executable's path.")


def resource_names(manifests: Iterable[Manifest]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for manifest in manifests:
        kind = manifest.kind
        qualified = f"{kind.name}.{kind.group}" if kind.group else kind.name
        names[f"{qualified}/{kind.api_version}"].append(manifest.ref.id)
    return {key: sorted(ids) for key, ids in names.items()}
