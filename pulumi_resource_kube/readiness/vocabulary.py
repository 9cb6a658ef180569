"""What the words of a status mean. Operators share few fields, but they name states in much the same English."""

import enum
import re
from collections.abc import Sequence


class Sense(enum.IntEnum):
    """In order of precedence: of two statements that weigh the same, the later member wins."""

    GOOD = enum.auto()
    UNCLEAR = enum.auto()
    PAUSED = enum.auto()
    BUSY = enum.auto()
    BAD = enum.auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FINISHED = _set("succeeded succeed success successful successfully complete completed done finished")
# States that every object of a kind must reach, so that their absence is a fault.
ESSENTIAL = FINISHED | _set(
    """
    ready available healthy synced synchronized insync reconciled uptodate accepted admitted programmed valid
    established installed deployed provisioned applied resolved bound compliant operational ok green
    """
)
# States that a sound object may be out of: an idle autoscaler is not active, and a finished job is not running.
ONGOING = _set("running active serving working listening watching started live alive online")
_GOOD = (
    ESSENTIAL
    | ONGOING
    | _set(
        """
        approved attached configured connected current exists found good happy issued latest normal passed promoted
        published reachable registered released satisfied stable steady updated upgraded validated verified
        """
    )
)
# Steps on the way, which say nothing of whether there are more.
MILESTONES = _set("created initialized initialised scheduled launched assigned prepared enabled")
RETRYING = _set("restarting retrying")
_BAD = _set(
    """
    abort aborted abnormal backoff bad blocked broken canceled cancelled cannot conflict conflicted conflicting
    corrupt corrupted crash crashed critical dead declined degraded deleted denied disconnected down drifted err error
    errored errors exceeded exception exhausted expired fail failed failing failure failures fallback fatal fault
    faulted faulty forbidden impaired incompatible incomplete inconsistent insufficient invalid irreconcilable
    irrecoverable killed lost misconfigured mismatch missing noncompliant offline orphan orphaned outdated outofsync
    problem recoverable red refused rejected revoked rolledback stale stalled stuck terminal terminated timedout timeout
    unable unauthorized unrecoverable unschedulable unsupported violation violations
    """
)
# These keep their meaning whatever follows, as in WaitingForPodsReady and PartiallyReady.
_NOT_YET = _set("awaiting await inprogress needs need partial partially pending queued requires wait waiting")
_BUSY = _NOT_YET | _set(
    """
    applying bootstrapping building changing configuring creating deleting deploying draining init initialising
    initializing installing issuing migrating modifying new ongoing preparing processing progressing provisioning
    reconciling reconfiguring recovering replacing requested resizing restarting restoring retrying rolling scaling
    starting stopping submitted syncing terminating unknown updating upgrading yellow
    """
)
_PAUSED = _set("disabled halted hibernated hibernating inactive pause paused standby stopped suspend suspended")
_NEGATIONS = _set("no non not never without")
# Nouns that only look like work in progress.
_NOT_VERBS = _set("binding logging mapping monitoring networking peering routing string thing warning")
# Words for the object itself or its upkeep. ReconcileError is about the whole object, and BackupError about a part.
_GENERIC = _set(
    """
    ack all apply config configuration current has in is occurred of operator overall reconcile reconciliation
    resource resources spec sync to use validation
    """
)
# What follows the verb in ScalingUp or RollingUpdate says how the work is done, not to which part.
_MANNERS = _set("out restart up update upgrade")

# Kinds that run once. One is ready when it has finished, and is not run again when it has failed.
_TASKS = _set("backup build experiment job migration restore run workflow")
_RECURRING = _set("cron scaled scheduled session streaming")
_FINAL = re.compile(r"\b(terminal|fatal|unrecoverable|(progress deadline|backoff limit) exceeded)\b")

_SENSES = {
    **dict.fromkeys(_GOOD, Sense.GOOD),
    **dict.fromkeys(_PAUSED, Sense.PAUSED),
    **dict.fromkeys(_BUSY, Sense.BUSY),
    **dict.fromkeys(_BAD, Sense.BAD),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDIOMS = re.compile(
    r"\b(up to date|(in|out of) sync|in progress|timed? out|rolled back|back off|(update|upgrade)s? available)\b"
)
_LONGEST_PHRASE = 200
_PLAIN_WORDS = re.compile(r"[A-Za-z][A-Za-z _-]{0,59}")


def words_of(text: str) -> list[str]:
    """The lower-case words of CamelCase, snake_case or prose. An idiom such as UpToDate is one word."""
    spaced = " ".join(_WORD.findall(text[:_LONGEST_PHRASE])).lower()
    return _IDIOMS.sub(lambda idiom: idiom[0].replace(" ", ""), spaced).split()


def is_plain(value: object) -> bool:
    """Whether it is a number, a flag or a few words. Other text may be a credential that an operator has made."""
    return isinstance(value, int | float) or (isinstance(value, str) and bool(_PLAIN_WORDS.fullmatch(value)))


def sense_of(words: Sequence[str]) -> Sense:
    """Any word for a fault decides. Otherwise the last known word does, as in ProvisioningSucceeded."""
    senses, negated = [], False
    for word in words:
        if word in _NEGATIONS:
            negated = True
        elif sense := _sense_of_word(word):
            senses.append(_opposite(sense) if negated else sense)
            negated = False
    if Sense.BAD in senses:
        return Sense.BAD
    if _NOT_YET.intersection(words) and Sense.BUSY in senses:
        return Sense.BUSY
    if negated and not senses and MILESTONES.intersection(words):
        return Sense.BUSY
    return senses[-1] if senses else Sense.UNCLEAR


def sense_of_phase(words: Sequence[str]) -> Sense:
    """A phase names what is happening, so it is work in progress if it starts so, or has an unknown verb in -ing."""
    if list(words) == ["warning"]:
        return Sense.BAD
    sense = sense_of(words)
    if sense is Sense.GOOD and words[0] in _BUSY and FINISHED.isdisjoint(words):
        return Sense.BUSY
    if sense is Sense.GOOD and list(words[:2]) in (["ready", "to"], ["ready", "for"]) and "use" not in words:
        return Sense.UNCLEAR  # ReadyToDeploy is a step on the way, and ReadyForTraffic is the end.
    acting = any(word.endswith("ing") and word not in _NOT_VERBS for word in words)
    return Sense.BUSY if sense is Sense.UNCLEAR and acting else sense


def names_a_part(words: Sequence[str], kind: Sequence[str]) -> bool:
    """Whether the words have a subject other than the object, as BackupReady has unless the kind is Backup."""
    if words and words[0] in _BUSY:
        words = [word for word in words if word not in _MANNERS]
    return any(not (_sense_of_word(word) or word in _NEGATIONS or word in _GENERIC or word in kind) for word in words)


def is_task(kind: Sequence[str]) -> bool:
    return not _TASKS.isdisjoint(kind[-1:]) and _RECURRING.isdisjoint(kind)


def is_final(fault: Sequence[str]) -> bool:
    """Whether the words say that trying again is no use. Failed does not: most operators retry after it."""
    return bool(_FINAL.search(" ".join(fault)))


def _sense_of_word(word: str) -> Sense | None:
    if word in _SENSES:
        return _SENSES[word]
    negated = word.removeprefix("not") if word.startswith("not") else word.removeprefix("un")
    return Sense.BAD if negated in _GOOD else None


def _opposite(sense: Sense) -> Sense:
    return Sense.BAD if sense is Sense.GOOD else Sense.GOOD
