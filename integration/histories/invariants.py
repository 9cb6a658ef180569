"""The promises that hold after every command. Each takes an Outcome, and describes what it did wrong, if anything."""

import re

from .canaries import sighting
from .members import BY_HAND, BY_OPERATOR, CLAIM, HELM_TOKENS, ISSUED
from .serving import SERVING
from .world import kind_and_name


class Violation(Exception):
    def __init__(self, promise, evidence):
        super().__init__(f"{promise}: {evidence}")
        self.promise = promise


def data_goes_only_with_consent(outcome):
    lost = [
        live["metadata"]["name"]
        for uid, live in outcome.before.objects.items()
        if live["kind"] == CLAIM and live["status"]["phase"] == "Bound" and uid not in outcome.after.objects
    ]
    return lost and not outcome.consented and f"the bound claims {lost} were deleted"


def state_holds_no_secret(outcome):
    return sighting(outcome.after.state)


def output_holds_no_secret(outcome):
    return sighting(outcome.run.output) or sighting(outcome.run.event_log)


def only_updates_write(outcome):
    return outcome.step[0] in ("preview", "refresh") and outcome.writes["home"]


def what_is_only_read_is_never_written(outcome):
    return [each for each in outcome.writes["home"] if each.name == ISSUED["metadata"]["name"]]


def the_other_cluster_is_untouched(outcome):
    return outcome.writes["other"]


def the_other_cluster_takes_nothing_from_state(outcome):
    return outcome.context == "other" and sorted(outcome.before.deployed - outcome.after.deployed)


def a_hook_runs_once(outcome):
    hooks = _created(outcome, "-migrate")
    return len(hooks) > len(set(hooks)) and hooks


def delete_hooks_run_only_when_the_chart_goes(outcome):
    staying = (live for uid, live in outcome.after.objects.items() if uid in outcome.before.objects)
    members = {live["metadata"]["labels"]["member"] for live in staying}
    return outcome.run.ok and members.intersection(_created(outcome, "-farewell"))


def what_a_chart_still_renders_stays(outcome):
    """Through a change of type between Chart and Release too, and when that fails halfway."""
    if outcome.step[0] == "destroy" or any(option.startswith("--replace") for option in outcome.step):
        return None
    gone = {kind_and_name(live) for uid, live in outcome.before.objects.items() if uid not in outcome.after.objects}
    return gone & outcome.rendered


def a_new_release_keeps_what_was_drawn(outcome):
    """Unless something else in the Chart's objects changes in the same run."""
    for member in _releases(outcome.after) - _releases(outcome.before):
        before = _contents(outcome.before, member)
        after = _contents(outcome.after, member)
        drawn = ("Secret", "drawn")
        if drawn in before and [key for key in before | after if before.get(key) != after.get(key)] == [drawn]:
            return f"{member} drew again, though nothing else changed"
    return None


def an_adoption_disturbs_nothing(outcome):
    """The object stays, through a failure too. One that is declared as it was found keeps its UID and its pods."""
    after = outcome.after
    names = set(map(kind_and_name, after.objects.values()))
    for uid, is_as_found in outcome.unadopted.items():
        live = outcome.before.objects[uid]
        if kind_and_name(live) not in names and not after.copies:
            return f"{kind_and_name(live)} was deleted"
        member = live["metadata"]["labels"]["member"]
        earlier, later = ({pod["metadata"]["uid"] for pod in each.pods(member)} for each in (outcome.before, after))
        if is_as_found and member not in outcome.scaled and not (uid in after.objects and earlier <= later):
            return f"{kind_and_name(live)} or one of its pods was replaced"
    return None


def only_strict_drift_removes_additions(outcome):
    """And only those of a person."""
    protected = {BY_OPERATOR} if "strict" in outcome.step else {BY_OPERATOR, BY_HAND}
    for uid in outcome.before.objects.keys() & outcome.after.objects.keys():
        before, after = (each.objects[uid]["metadata"]["labels"].keys() for each in (outcome.before, outcome.after))
        if lost := protected & (before - after):
            return f"{kind_and_name(outcome.after.objects[uid])} lost the labels {lost}"
    return None


def _releases(snapshot):
    return {id.partition("/")[2] for token, id in snapshot.deployed if token == HELM_TOKENS["Release"]}


def _contents(snapshot, member):
    contents = {}
    for uid, live in snapshot.objects.items():
        labels = live["metadata"]["labels"]
        if labels["member"] == member:
            fields = live.get("data", {}) | {"uid": uid, "edition": labels["edition"]}
            contents |= {(live["kind"], key): value for key, value in fields.items()}
    return contents


def _created(outcome, suffix):
    """The member's name, once for each time that its hook was made."""
    names = [each.name for each in outcome.writes["home"] if each.code == 201]
    return [name.removesuffix(suffix) for name in names if name.endswith(suffix)]


def nothing_crashes(outcome):
    # What a plugin writes to standard error is only among the events, for `--debug` to show.
    shown = outcome.run.output + outcome.run.event_log
    found = re.search(r"(Traceback \(most recent call last\)|internal error in |panic: )(.*\n?){1,30}", shown)
    return found and found[0]


INVARIANTS = [
    data_goes_only_with_consent,
    state_holds_no_secret,
    output_holds_no_secret,
    only_updates_write,
    what_is_only_read_is_never_written,
    the_other_cluster_is_untouched,
    the_other_cluster_takes_nothing_from_state,
    a_hook_runs_once,
    delete_hooks_run_only_when_the_chart_goes,
    what_a_chart_still_renders_stays,
    a_new_release_keeps_what_was_drawn,
    an_adoption_disturbs_nothing,
    only_strict_drift_removes_additions,
    *SERVING,
    nothing_crashes,
]


def checked(outcome):
    for invariant in INVARIANTS:
        if evidence := invariant(outcome):
            raise Violation(invariant.__name__, evidence)
    return outcome
