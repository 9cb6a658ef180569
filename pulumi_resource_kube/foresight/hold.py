"""Serving pods do not make way for ones that cannot start: such a write waits for what the new pod needs."""

import asyncio
import time
from collections.abc import Sequence

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.foresight.outlook import keys_after
from pulumi_resource_kube.foresight.program import Planned, ref_of
from pulumi_resource_kube.kinds.fleets import serving_pods
from pulumi_resource_kube.kinds.pod_needs import Need, is_awaited, may_make_objects, needs_of, promised_names
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.run.command import engine_command

_POLL_SECONDS = 1.0
# How long held writes may fill all the engine's places, in case what they wait for comes from outside the program.
_GRIDLOCK_SECONDS = 10.0

_WAY_OUT = "Create what is missing, or correct the name. If this program makes it, list it in the workload's dependsOn."


def stops_pods_first(planned: Planned) -> bool:
    fleet = planned.fleet
    if fleet is None or planned.before is None or not planned.starts_pods or fleet.is_transient:
        return False
    return planned.replaces or (planned.has_new_template and fleet.rolls and fleet.unavailable > 0)


class Holds:
    """A held write keeps one of the engine's few places. If they all do, nothing that they wait for can be made."""

    def __init__(self) -> None:
        self._held = 0
        self._full_since: float | None = None
        self._is_gridlocked = False

    async def until_startable(self, api: Api, planned: Planned, beside: Sequence[Planned] = ()) -> None:
        """`beside` are the writes that come in the same step, and so cannot be waited for."""
        if planned.before is None or not stops_pods_first(planned):
            return
        ref = ref_of(planned.before)
        # What the workload itself asks to have made comes only after its write.
        asked_for = promised_names(planned.after)
        needs = [need for need in needs_of(planned.after) if is_awaited(need) and need.ref.name not in asked_for]
        missing = await _missing(api, needs, beside)
        if not missing or not await _is_serving(api, ref):
            return
        self._held += 1
        try:
            while missing:
                listed = ", ".join(map(str, missing))
                refusal = f"{ref} was not changed, and its pods still serve: new ones could not start without {listed}."
                if self._has_gridlock():
                    raise KubeError(
                        f"{refusal} Such waits fill all of Pulumi's parallel steps, so it can make nothing else.\n"
                        f"{_WAY_OUT} A higher --parallel works too."
                    )
                if not api.operation.remaining or any(each.ref == need.ref for each in beside for need in missing):
                    raise KubeError(f"{refusal}\n{_WAY_OUT}")
                api.operation.report.status(f"Keeping its pods until there is {listed}")
                await api.operation.pause(_POLL_SECONDS)
                missing = await _missing(api, needs, beside)
        finally:
            self._held -= 1
            self._full_since = None

    def _has_gridlock(self) -> bool:
        """Once one write has given up, the engine starts no further step, so the others have nothing to wait for."""
        command = engine_command()
        if command.is_known and self._held >= command.parallel:
            self._full_since = self._full_since or time.monotonic()
            self._is_gridlocked |= time.monotonic() - self._full_since >= _GRIDLOCK_SECONDS
        return self._is_gridlocked


async def _missing(api: Api, needs: Sequence[Need], beside: Sequence[Planned]) -> list[Need]:
    if any(each.is_change and may_make_objects(Kind.of(each.after)) for each in beside):
        return []
    promised = {name for each in beside for name in promised_names(each.after)}
    written = {each.ref: each for each in beside}

    async def unmet(ref: Ref) -> list[Need]:
        wanted = [need for need in needs if need.ref == ref]
        try:
            live = await api.find(ref)
        except Forbidden:
            return []
        if live is None and ref not in written:
            return [Need(ref, wanted[0].user)]
        keys = keys_after(live or {}, written.get(ref))
        return [need for need in wanted if need.key and keys is not None and need.key not in keys]

    refs = dict.fromkeys(need.ref for need in needs if need.ref.name not in promised)
    return [need for each in await asyncio.gather(*map(unmet, refs)) for need in each]


async def _is_serving(api: Api, ref: Ref) -> bool:
    try:
        return serving_pods(await api.find(ref) or {}) > 0
    except Forbidden:
        return True
