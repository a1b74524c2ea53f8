"""Starting the components of a mixture among the data.

With the labels summed out, the first component to reach the data takes them all, and the others
are left with their priors for good. So a few sweeps are first made with the labels held fixed.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from bugs_kernel.algebra.graph import Flags, Floats
from bugs_kernel.engine import ops
from bugs_kernel.engine.runner import NO_TAP
from bugs_kernel.errors import BugsError
from bugs_kernel.graph import Model
from bugs_kernel.language.syntax import DataSet
from bugs_kernel.planner.discrete import LARGEST_TABLE, sizes
from bugs_kernel.planner.joint import joined
from bugs_kernel.planner.plan import Plan
from bugs_kernel.sampling.chain import Chain
from bugs_kernel.sampling.recorder import Recorder
from bugs_kernel.sampling.starts import Starter

SWEEPS = 30


def _components(plan: Plan) -> Flags:
    """The unknowns, other than probabilities, among which summed-out labels choose."""
    graph, full = plan.graph, plan.full
    nodes = full.unknowns.node
    few = full.discrete & (sizes(graph, nodes) <= LARGEST_TABLE)
    labels = nodes[few & graph.among(nodes, plan.joint.derived.keys)]
    if not len(labels):
        return np.zeros(len(nodes), bool)
    wide = ~full.discrete & (graph.upper[nodes] - graph.lower[nodes] > 1.0)
    switched = full.order[graph.degrees(full.order, labels) > 0]
    # A label chooses as in m[z], or as in z * a + (1 - z) * b.
    kinds, linear = graph.op[switched], full.order[graph.degrees(full.order, nodes[wide]) == 1]
    tables = graph.operand(switched[kinds == ops.SELECT], 1)
    factors = joined([graph.operand(switched[kinds == ops.MULTIPLY], k) for k in (0, 1)])
    chosen = joined([tables, factors[graph.among(factors, linear)]])
    return wide & graph.among(nodes, graph.order(chosen))


class Pilot:
    def __init__(
        self, model: Model, plan: Plan, updates: Mapping[str, str], inits: list[DataSet]
    ) -> None:
        self._model, self._updates, self._inits = model, updates, inits
        self._nodes, self._components = plan.full.unknowns.node, _components(plan)

    @cached_property
    def _parts(self) -> tuple[Plan, Starter, Recorder]:
        sliced = {name: method for name, method in self._updates.items() if method == "slice"}
        plan = Plan(self._model, sliced | {"*": "gibbs"}, hold_discrete=True)
        starter = Starter(self._model, plan.full, plan.joint, self._inits)
        return plan, starter, Recorder(plan, self._nodes)

    def advice(self, which: int, given: Floats, seed: np.random.SeedSequence) -> Floats | None:
        """Values for all the unknowns, unless the inits place the components themselves."""
        if not np.isnan(given[self._components]).any():
            return None
        plan, starter, recorder = self._parts
        try:
            start = starter.start(which, seed)[0]
        except BugsError:
            return None  # With the labels summed out, a start is easier to find.
        chain = Chain(plan, start, [seed] * 3)
        chain.begin(0)
        chain.run(SWEEPS, NO_TAP)
        values = recorder.read(chain.memory, chain.forward_stream)
        return values if np.isfinite(values).all() else None
