"""The program as its author has it now, and their edits. It does no I/O, so drawing can follow it too."""

from dataclasses import dataclass, field

from ..harness import manifests
from .members import MEMBERS


@dataclass
class Entry:
    """What the program says of one member. It outlasts a removal, so that the member comes back as it was."""

    name: str
    knobs: dict
    present: bool = False
    failing: bool = False
    renames: int = 0
    aliases: list = field(default_factory=list)
    # Someone is to make its objects with kubectl, before the next command.
    is_due_outside: bool = False
    # The knobs that they were made with, and their UIDs by kind.
    found_knobs: dict | None = None
    uids: dict = field(default_factory=dict)

    @property
    def member(self):
        return MEMBERS[self.name]

    @property
    def resource_name(self):
        return f"{self.name}-{self.renames}" if self.renames else self.name

    @property
    def objects(self):
        if not self.present:
            return self.member.borrows
        return self.member.objects(self.name, failing=self.failing, **self.knobs)


class Program:
    def __init__(self):
        self.entries = {
            name: Entry(name, {knob: positions[0] for knob, positions in member.knobs.items()})
            for name, member in MEMBERS.items()
        }

    @property
    def present(self):
        return [entry for entry in self.entries.values() if entry.present]

    @property
    def objects(self):
        """What the cluster must hold once the program is deployed."""
        return [each for entry in self.entries.values() for each in entry.objects]

    def add(self, name, *options):
        self.entries[name].present = True
        self.entries[name].is_due_outside = "outside" in options

    def remove(self, name):
        self.entries[name].present = False

    def edit(self, name, setting):
        knob, _, position = setting.partition("=")
        self.entries[name].knobs[knob] = position

    # An edit that takes a procedure. It has a name of its own so that it is drawn more often.
    reshape = edit

    def rename(self, name, *options):
        entry = self.entries[name]
        if "alias" in options:
            entry.aliases.append(entry.resource_name)
        entry.renames += 1

    def fail(self, name):
        self.entries[name].failing = True

    def mend(self, name):
        self.entries[name].failing = False

    def resources(self, timeout):
        """The `resources` of a Pulumi YAML program. `timeout` is the seconds that each operation may take."""
        return {entry.name: self._resource(entry, timeout) for entry in self.present}

    def _resource(self, entry, timeout):
        token, inputs = entry.member.declaration(entry.name, failing=entry.failing, **entry.knobs)
        if entry.uids:
            inputs = _adopting(inputs, entry.uids)
        options = {
            "dependsOn": [f"${{{used}}}" for used in entry.member.uses if self.entries[used].present],
            "aliases": [{"name": name} for name in entry.aliases],
            "customTimeouts": dict.fromkeys(["create", "update", "delete"], f"{timeout}s"),
        }
        if entry.knobs.get("replacement") == "delete-first":
            options["deleteBeforeReplace"] = True
        return {"type": token, "name": entry.resource_name, "properties": inputs, "options": options}


def _adopting(inputs, uids):
    if "objs" in inputs:
        return {"objs": [_adopting(each, uids) for each in inputs["objs"]]}
    return manifests.annotated(inputs, adoptUID=uids[inputs["kind"]]) if inputs["kind"] in uids else inputs
