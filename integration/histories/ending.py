"""The promise that holds at the end: whatever has happened, the errors lead back to a cluster that is as declared."""

import base64

from ..harness.client import ref
from ..harness.wire import revealed
from .advice import follow_advice
from .invariants import Violation, checked
from .members import BY_HAND, LOOKS_UP
from .running import owners


def advice_leads_to_success(world):
    followed = set()
    while not (run := checked(world.run("up", "--refresh", "--skip-preview")).run).ok:
        if not follow_advice(world, run.errors or [run.output], followed):
            return f"no advice is left to follow in {run.errors}"
    # All of those variables are meant for one run.
    world.env.clear()
    return None


def the_next_preview_is_quiet(world):
    """Even in a checkout with other line ends."""
    world.line_end = "\r\n"
    run = checked(world.run("preview")).run
    return run.errors if not run.ok else run.changes and [step for step in run.steps if step.op != "same"]


def the_cluster_matches_the_program(world):
    unclaimed = {uid: live for uid, live in world.snapshot().objects.items() if not owners(live)}
    for wanted in revealed(world.program.objects):
        matching = [uid for uid, live in unclaimed.items() if _includes(live, wanted)]
        if matching:
            del unclaimed[min(matching, key=lambda uid: uid in world.strays)]
        elif not _is_beyond_repair(world, wanted, unclaimed):
            return f"no object is like {wanted}"
    not_ours = world.strays | world.unadopted
    left = [f"{live['kind']} {live['metadata']['name']}" for uid, live in unclaimed.items() if uid not in not_ours]
    return left and f"{left} should have gone"


def the_last_hook_saw_what_is_deployed(world):
    for entry in (entry for entry in world.program.present if entry.member.is_helm):
        secret = world.site.home.get(ref("v1", "Secret", entry.name))
        deployed = {"edition": entry.knobs["edition"], "drawn": secret["data"]["drawn"]}
        if not _includes(seen := world.migrations.get(entry.name), deployed):
            return f"the hook of {entry.name} saw {seen}, but its objects have {deployed}"
    return None


def a_draw_follows_what_lookup_finds(world):
    if not world.program.entries[LOOKS_UP].present or LOOKS_UP in world.heirs:
        return None
    drawn = base64.b64decode(world.site.home.get(ref("v1", "Secret", LOOKS_UP))["data"]["drawn"]).decode()
    return not drawn.startswith(f"{world.generation}x") and f"{drawn} is not of generation {world.generation}"


def strict_drift_removes_what_people_added(world):
    def tampered(snapshot):
        known = (live for uid, live in snapshot.objects.items() if uid not in world.strays | world.unadopted)
        return [live["metadata"]["name"] for live in known if BY_HAND in live["metadata"]["labels"]]

    if not tampered(world.outcomes[-1].after):
        return None
    outcome = checked(world.run("up", "--refresh", "--skip-preview", "strict"))
    return outcome.run.errors or tampered(outcome.after)


ENDING = [
    advice_leads_to_success,
    the_next_preview_is_quiet,
    the_cluster_matches_the_program,
    the_last_hook_saw_what_is_deployed,
    a_draw_follows_what_lookup_finds,
    strict_drift_removes_what_people_added,
]


def finish(world):
    """The user mends their own mistakes first."""
    for name in world.program.entries:
        world.program.mend(name)
    for promise in ENDING:
        if evidence := promise(world):
            raise Violation(promise.__name__, evidence)


def _is_beyond_repair(world, wanted, objects):
    """A killed plugin patched someone else's object, and the program no longer has the Patch."""
    member = wanted["metadata"]["labels"]["member"]
    strays = [live for uid, live in objects.items() if uid in world.strays]
    return not world.program.entries[member].present and any(
        live["metadata"]["labels"]["member"] == member for live in strays
    )


def _includes(live, wanted):
    match wanted:
        case dict():
            return isinstance(live, dict) and all(_includes(live.get(key), wanted[key]) for key in wanted)
        case list():
            return isinstance(live, list) and len(live) == len(wanted) and all(map(_includes, live, wanted))
    return live == wanted
