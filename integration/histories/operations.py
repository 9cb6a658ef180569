"""What a step may be. A change edits the program or its surroundings; a command runs Pulumi."""

from collections.abc import Callable
from dataclasses import dataclass

from .members import LOOKS_UP, MEMBERS, REFUSED


@dataclass(frozen=True)
class Change:
    """The method of its name makes the change: the Program's if it is an edit, and otherwise the World's.

    `choices` takes the program, and gives each list of arguments that makes sense now. `undo` takes those arguments,
    and gives the step that a user is likely to take soon afterwards.
    """

    weight: int
    choices: Callable
    undo: Callable | None = None
    is_edit: bool = True


@dataclass(frozen=True)
class Command:
    """`options` has the chance of each. Those that begin with dashes are Pulumi's, and the others are World.run's."""

    weight: int
    options: dict


def _present(program):
    return [(entry.name,) for entry in program.present]


def _absent(program):
    return [(name,) for name in MEMBERS if not program.entries[name].present]


def _next_positions(program):
    return [
        (entry.name, f"{knob}={positions[(positions.index(entry.knobs[knob]) + 1) % len(positions)]}")
        for entry in program.present
        for knob, positions in entry.member.knobs.items()
    ]


def _refused_positions(program):
    return [(name, setting) for name, setting in _next_positions(program) if setting.partition("=")[0] in REFUSED]


def _workloads(program):
    return [(entry.name,) for entry in program.present if "rollback" in entry.knobs]


def _looking_up(program):
    return [(LOOKS_UP,)] if program.entries[LOOKS_UP].present else []


def _renames(program):
    return [(entry.name, *option) for entry in program.present for option in ([], ["alias"])]


def _healthy(program):
    return [(entry.name,) for entry in program.present if entry.member.can_fail and not entry.failing]


def _failing(program):
    return [(entry.name,) for entry in program.present if entry.failing]


def _own_objects(program):
    return [
        (entry.name, each["kind"]) for entry in program.present if not entry.member.borrows for each in entry.objects
    ]


def _drifts(program):
    return [(*target, manager) for target in _own_objects(program) for manager in ("kubectl-edit", "operator")]


CHANGES = {
    "add": Change(2, _absent),
    "remove": Change(3, _present, undo=lambda name: ("add", name)),
    "edit": Change(9, _next_positions),
    "reshape": Change(9, _refused_positions),
    "rename": Change(3, _renames),
    "fail": Change(4, _healthy, undo=lambda name: ("mend", name)),
    "mend": Change(1, _failing),
    "drift": Change(2, _drifts, is_edit=False),
    "tamper": Change(2, _own_objects, is_edit=False),
    "scale": Change(4, _workloads, is_edit=False),
    "rotate": Change(6, _looking_up, is_edit=False),
    "delete": Change(2, _own_objects, is_edit=False),
    "switch": Change(2, lambda _: [("other",)], undo=lambda _: ("switch", "home"), is_edit=False),
}

# The word after `=` says what is drawn in its place.
_PART = {"--target=MEMBER": 0.15, "--exclude=MEMBER": 0.1}
_PLAN = _PART | {"--replace=MEMBER": 0.2, "--refresh": 0.25}
_WRITING = {"--continue-on-error": 0.2, "--skip-preview": 0.5, "kill=WRITES": 0.15}

COMMANDS = {
    "preview": Command(2, _PLAN),
    "up": Command(10, _PLAN | _WRITING | {"consent": 0.1, "strict": 0.2}),
    "refresh": Command(3, _PART | {"--run-program": 0.3}),
    "destroy": Command(1, _PART | _WRITING | {"--target=MEMBER": 0.4, "--refresh": 0.2, "--run-program": 0.3}),
}
