"""From a seed to a history: a small program is deployed, and then changes and commands take turns."""

import random

from .members import ADOPTABLE, MEMBERS
from .operations import CHANGES, COMMANDS
from .program import Program

STEPS = 20


def draw(seed, steps=STEPS):
    """At least `steps` steps follow the first `up`."""
    author = _Author(random.Random(seed), random.Random(f"origins {seed}"))
    author.begin()
    length = len(author.history) + steps
    while len(author.history) < length:
        author.take_a_turn()
    return tuple(author.history)


class _Author:
    def __init__(self, chance, origins):
        """`origins` decides only which members are made outside, so that it changes no other step."""
        self.history = []
        self._chance = chance
        self._origins = origins
        self._program = Program()
        self._undoings = []
        # Each history leans on a few operations, and so combines them more often than an even mix would.
        self._weights = {name: change.weight * chance.choice([0.1, 1, 3]) for name, change in CHANGES.items()}
        self._weights |= {name: command.weight for name, command in COMMANDS.items()}

    def begin(self):
        # With few members, several steps fall on the same one, which is where faults hide.
        for name in self._chance.sample(list(MEMBERS), self._chance.randint(1, 4)):
            self._add_with_dependencies(name)
        if self._chance.random() < 0.75:
            self.history.append(("up", "--skip-preview"))
        else:
            self._change()
            self.history.append(self._with_options("up"))

    def take_a_turn(self):
        if self._undoings and self._chance.random() < 0.6:
            self._take(self._undoings.pop())
        for _ in range(self._chance.choice([1, 1, 2])):
            self._change()
        for _ in range(self._chance.choice([1, 1, 2])):
            self.history.append(self._with_options(self._weighted(list(COMMANDS))))

    def _add_with_dependencies(self, name):
        for used in MEMBERS[name].uses:
            if self._chance.random() < 0.6:
                self._add_with_dependencies(used)
        if not self._program.entries[name].present:
            self._take(("add", name))

    def _change(self):
        name = self._weighted([name for name, change in CHANGES.items() if change.choices(self._program)])
        change = CHANGES[name]
        arguments = self._near_the_last_change(change.choices(self._program))
        self._take((name, *arguments))
        if change.undo:
            self._undoings.append(change.undo(*arguments))

    def _take(self, step):
        if step[0] == "add" and step[1] in ADOPTABLE and self._origins.random() < 0.3:
            step = (*step, "outside")
        name, *arguments = step
        if CHANGES[name].is_edit:
            getattr(self._program, name)(*arguments)
        self.history.append(step)

    def _with_options(self, command):
        drawn = [option for option, odds in COMMANDS[command].options.items() if self._chance.random() < odds]
        if "--target=MEMBER" in drawn and "--exclude=MEMBER" in drawn:  # Pulumi takes only one of them.
            drawn.remove("--exclude=MEMBER")
        return (command, *map(self._filled_in, drawn))

    def _filled_in(self, option):
        [member] = self._near_the_last_change([step[1:2] for step in self.history if step[0] == "add"])
        is_procedure = any(step[0] == "reshape" for step in self.history[-3:])
        writes = self._chance.choice("23456789" if is_procedure else "1123")
        return option.replace("MEMBER", member).replace("WRITES", writes)

    def _near_the_last_change(self, choices):
        """Half of the time, stay with the member that was changed last."""
        last = next(step for step in reversed(self.history) if step[0] in CHANGES)
        near = [arguments for arguments in choices if arguments[0] == last[1]]
        return self._chance.choice(near if near and self._chance.random() < 0.5 else choices)

    def _weighted(self, operations):
        [name] = self._chance.choices(operations, [self._weights[name] for name in operations])
        return name
