"""What every kind of update comes down to, and what building one needs."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bugs_kernel.algebra.assembly import NO_CODE, Assembler, Code, Slots, instruction, program
from bugs_kernel.algebra.graph import Floats, Nodes
from bugs_kernel.algebra.primitives import Random
from bugs_kernel.algebra.schedule import UNPLACED
from bugs_kernel.algebra.values import Value
from bugs_kernel.engine.random import STREAM_WORDS
from bugs_kernel.engine.runner import PERIODICALLY
from bugs_kernel.planner.joint import Joint

# Burn-in is cut into windows that end at these shares of it. Updates are retuned after each.
WINDOW_ENDS = 0.04, 0.1, 0.2, 0.4, 0.7, 1.0
LAST_WINDOW = len(WINDOW_ENDS) - 1
MOST_RATES = 8  # At which the updates of one sweep may run.


class Window(NamedTuple):
    """A stretch of burn-in, with a row of tapped slots for some of its sweeps. -1 is the start."""

    number: int
    sweeps: int
    rows: Floats


@dataclass(eq=False)
class Update:
    """A move of the unknowns `keys`.

    `refresh` goes before it if other updates change what it depends on. `restart` goes there
    instead when they change its own keys, and at the start. `variants` are the move's
    instructions; `tune` may change the chain's memory, and returns which of them to use next.
    Before burn-in, `approach` is called every few sweeps for as long as it returns True, and then
    `stranded` says whether some keys are still far out. If there were no inits, `explore` may
    move the keys somewhere better, and says whether it did.
    """

    keys: Nodes
    variants: tuple[Code, ...]
    refresh: Code = field(default_factory=NO_CODE.copy)
    restart: Code = field(default_factory=NO_CODE.copy)
    taps: Slots = field(default_factory=NO_CODE.copy)
    tune: Callable[[Floats, Window], int] | None = None
    approach: Callable[[Floats], bool] | None = None
    stranded: Callable[[Floats], bool] | None = None
    explore: Callable[[Floats], bool] | None = None
    divergence_slot: int | None = None
    leaps_slot: int | None = None
    failure_slot: int | None = None


@dataclass(frozen=True)
class Choice:
    keys: Nodes
    method: str
    reason: str


@dataclass(frozen=True)
class Extra:
    """Further updates, built only if burn-in shows that they may help."""

    choice: Choice
    build: Callable[[], list[Update]]


class Workshop:
    """A joint, and the memory in which chains hold its unknowns."""

    def __init__(self, joint: Joint) -> None:
        self.joint, self.graph = joint, joint.graph
        self.assembler = Assembler(joint.graph, densities=True)
        self.stream = self.assembler.allocate(STREAM_WORDS)
        self.state = self.assembler.place(joint.unknowns.node)
        self.turn_counters = self.assembler.allocate(MOST_RATES)

    def annex(self, joint: Joint) -> Workshop:
        """One for another joint, in the same memory. Unknowns of both have one slot."""
        other, nodes = copy.copy(self), joint.unknowns.node
        other.joint = joint
        self.assembler.place(nodes[self.assembler.slots(nodes) == UNPLACED])
        return other

    def random(self, count: int) -> Random:
        return Random(self.graph, count)

    def assignment(self, keys: Nodes, values: Value) -> Code:
        return self.assembler.assign(keys, values.nodes(self.graph), self.stream)

    def draw(self, keys: Nodes, values: Value) -> Update:
        """The update that replaces the keys with a draw from their conditional distribution."""
        return Update(keys.ravel(), (self.assignment(keys, values),))

    def every(self, period: int, code: Code) -> Code:
        return periodic(period, self.assembler.allocate(1), code)

    def depends_on_others(self, roots: Nodes) -> bool:
        return bool(self.graph.among(self.joint.unknowns.node, self.graph.order(roots)).any())


def periodic(period: int, counter: int, code: Code) -> Code:
    """Each time it adds 1 to the counter slot, and runs the code if that reaches the period."""
    return instruction(PERIODICALLY, (period, counter), program(code))


def chained(*pieces: Code) -> Code:
    return np.concatenate(pieces)
