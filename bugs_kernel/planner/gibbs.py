"""A whole Gibbs sweep as one update: the rival of gradient paths that turn out long.

Nodes that the chain has summed out are first drawn exactly, since they may make the rest conjugate.
"""

from __future__ import annotations

import numpy as np

from bugs_kernel.algebra.graph import Flags, Floats, Nodes
from bugs_kernel.planner.choosing import Chooser
from bugs_kernel.planner.constrained import with_free_coordinates
from bugs_kernel.planner.joint import Joint
from bugs_kernel.planner.updates import Update, Window, Workshop, chained


def _own_only(joint: Joint, other: Joint) -> Nodes:
    nodes = joint.unknowns.node
    return nodes[~joint.graph.among(nodes, other.unknowns.node)]


def _in_terms_of(source: Joint, nodes: Nodes, joint: Joint) -> Nodes:
    """Unknowns of a joint, as expressions in those of another."""
    graph, new = joint.graph, ~joint.graph.among(joint.coordinates.keys, source.coordinates.keys)
    nodes = graph.substitute(nodes, joint.coordinates.keys[new], joint.coordinates.values[new])
    return graph.substitute(nodes, source.derived.keys, source.derived.values, deep=True)


def gibbs_sweep(home: Workshop, unsummed: Joint, sliced: Flags) -> list[Update]:
    """`sliced` marks the plates for which the user asked for slices."""
    asked = np.where(sliced, "slice", "gibbs")
    joint = with_free_coordinates(unsummed, asked, like=home.joint)
    shop, drawn, kept = (
        home.annex(joint),
        _own_only(joint, home.joint),
        _own_only(home.joint, joint),
    )
    steps = Chooser(shop, asked, held=home.graph.among(joint.unknowns.node, drawn)).updates
    code = chained(
        shop.assignment(drawn, joint.value(_in_terms_of(home.joint, drawn, joint))),
        *(code for step in steps for code in (step.restart, step.variants[0])),
        shop.assignment(kept, joint.value(_in_terms_of(joint, kept, home.joint))),
    )

    def tune(memory: Floats, window: Window) -> int:
        for step in steps:
            if step.tune:
                step.tune(memory, window)
        return 0

    return [Update(home.joint.unknowns.node, (code,), tune=tune)]
