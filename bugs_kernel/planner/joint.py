"""The density that a chain must leave invariant."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugs_kernel.algebra.graph import NO_NODES, Flags, Floats, Graph, Nodes
from bugs_kernel.algebra.primitives import require
from bugs_kernel.algebra.store import ZERO
from bugs_kernel.algebra.values import Value, add
from bugs_kernel.engine import ops
from bugs_kernel.graph.plates import Plate

EXPRESSIONS = "lower", "upper", "location", "precision", "prior", "wall"


def joined(arrays: Sequence[NDArray[Any]]) -> Nodes:
    return np.concatenate([NO_NODES, *(array.ravel() for array in arrays)]).astype(np.int32)


@dataclass(frozen=True)
class Unknowns:
    """A table with a row for each scalar that a chain holds. All but `plate` and `row` are nodes.

    `precision` is ZERO without a centre. `prior` is the density of the whole row of the plate, and
    `wall` is minus infinity where limits that other nodes set are broken.
    """

    node: Nodes
    plate: Nodes
    row: Nodes
    lower: Nodes
    upper: Nodes
    location: Nodes
    precision: Nodes
    prior: Nodes
    wall: Nodes

    def __len__(self) -> int:
        return len(self.node)

    def __getitem__(self, chosen: Any) -> Unknowns:
        return Unknowns(*(column[chosen] for column in vars(self).values()))

    @staticmethod
    def joined(tables: Sequence[Unknowns]) -> Unknowns:
        return Unknowns(*(joined([getattr(t, f.name) for t in tables]) for f in fields(Unknowns)))

    def by_plate(self) -> list[NDArray[np.intp]]:
        """The positions of each plate's unknowns."""
        order = np.argsort(self.plate, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.plate[order])) + 1) if len(self) else []


@dataclass(frozen=True)
class Bindings:
    """Nodes of the model that a chain does not hold, and expressions that give them."""

    keys: Nodes = field(default_factory=NO_NODES.copy)
    values: Nodes = field(default_factory=NO_NODES.copy)

    def __add__(self, other: Bindings) -> Bindings:
        return Bindings(joined([self.keys, other.keys]), joined([self.values, other.values]))


@dataclass(frozen=True)
class Joint:
    """The log density is the sum of `factors` and of the unknowns' walls.

    `origins` has the plate and row of each factor. `derived` recovers nodes that were summed out
    or replaced, and `coordinates` gives the replacements from the model's own nodes.
    """

    graph: Graph
    plates: Sequence[Plate]
    unknowns: Unknowns
    factors: Nodes
    origins: NDArray[np.intp]
    derived: Bindings = field(default_factory=Bindings)
    coordinates: Bindings = field(default_factory=Bindings)

    @cached_property
    def terms(self) -> Nodes:
        return joined([self.factors, self.unknowns.wall[self.unknowns.wall != ZERO]])

    def marked(self, test: Callable[[Plate], object], among: Unknowns | None = None) -> Flags:
        """Which of the unknowns, or of some of them, belong to plates that pass a test."""
        passed = np.array([bool(test(plate)) for plate in self.plates], bool)
        return passed.take((self.unknowns if among is None else among).plate)

    @cached_property
    def discrete(self) -> Flags:
        return self.marked(lambda plate: plate.distribution.discrete)

    @cached_property
    def behind_cuts(self) -> Flags:
        order = self.graph.order(self.terms)
        cuts = order[self.graph.op[order] == ops.CUT]
        return self.graph.among(self.unknowns.node, self.graph.order(cuts))

    @cached_property
    def order(self) -> Nodes:
        return self.graph.order(self.terms, cuts=False)

    @cached_property
    def _term_positions(self) -> Nodes:
        return self.graph.positions(self.terms, self.order)

    def degrees(self, keys: Nodes) -> NDArray[np.int8]:
        """Each term's degree as a polynomial in the keys."""
        return self.graph.degrees(self.order, keys)[self._term_positions]

    def touching(self, keys: Nodes) -> Nodes:
        return self.terms[self.degrees(keys) > 0]

    @cached_property
    def tightest_limits(self) -> tuple[Floats, Floats]:
        """The least and most that each unknown can be, given data such as its trials' successes."""
        graph, order, nodes = self.graph, self.order, self.unknowns.node
        least, most = graph.lower[: len(graph)].copy(), graph.upper[: len(graph)].copy()
        below, above = (graph.operand(order[graph.op[order] == ops.REQUIRE], k) for k in (0, 1))
        np.maximum.at(least, above, graph.lower[below])
        np.minimum.at(most, below, graph.upper[above])
        return least[nodes], most[nodes]

    def loosely_limited(self, own: Unknowns) -> Flags:
        """Those with a limit that may be infinite, or that a cut lets move past them."""
        graph, limits = self.graph, joined([own.lower, own.upper])
        order = graph.order(limits, cuts=False)
        infinite = (graph.lower[order] == np.inf) | (graph.upper[order] == -np.inf)
        loose = order[graph.degrees(order, order[infinite | (graph.op[order] == ops.CUT)]) > 0]
        lower, upper = (graph.among(limits, loose) & ~self.value(limits).fixed).reshape(2, -1)
        return lower | upper

    def value(self, nodes: Nodes) -> Value:
        return Value(nodes, self.graph)

    def substituted(self, bindings: Bindings) -> Joint:
        columns = [getattr(self.unknowns, name) for name in EXPRESSIONS]
        derived, roots = self.derived + bindings, joined([*columns, self.factors])
        new = self.graph.substitute(roots, derived.keys, derived.values, deep=True)
        *columns, factors = np.split(new, len(self.unknowns) * np.arange(1, len(columns) + 1))
        unknowns = replace(self.unknowns, **dict(zip(EXPRESSIONS, columns, strict=True)))
        return replace(self, unknowns=unknowns, factors=factors, derived=derived)


def walls(x: Value, lower: Value, upper: Value) -> Value:
    """Zero within the limits, and minus infinity outside them."""
    below = [require(lower, x)] if (lower.upper > x.lower).any() else []
    above = [require(x, upper)] if (x.upper > upper.lower).any() else []
    return add(below + above) if below or above else Value(np.zeros(x.shape, np.int32), x.graph)


def per_row(x: Value) -> Value:
    return x.reshape(x.shape[0], -1)


def unknowns_of(graph: Graph, index: int, plate: Plate, density: Nodes, wall: Nodes) -> Unknowns:
    x, family = plate.x.data, plate.distribution
    free = graph.op[x] == ops.INPUT
    row = np.nonzero(free)[0].astype(np.int32)

    def column(value: Any) -> Nodes:
        out = np.empty(x.shape, np.int32)
        out[...] = Value.of(value).nodes(graph)
        return out[free]

    location = precision = np.zeros(len(row), np.int32)
    if family.centre and not family.constraint:
        location, precision = map(column, family.centre(*plate.parameters))
    limits = column(plate.lower), column(plate.upper)
    plates = np.full(len(row), index, np.int32)
    return Unknowns(x[free], plates, row, *limits, location, precision, density[row], wall[free])


def held_rows(joint: Joint, index: int) -> Plate:
    """The rows of a plate that are in the joint."""
    own = joint.unknowns.row[joint.unknowns.plate == index]
    return joint.plates[index].rows(np.flatnonzero(np.bincount(own)))
