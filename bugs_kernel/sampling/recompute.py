"""Nodes worked out from recorded draws, where running the iterations again will not do."""

from __future__ import annotations

import numpy as np

from bugs_kernel.algebra.assembly import Assembler, program, seed_stream
from bugs_kernel.algebra.graph import Floats, Nodes
from bugs_kernel.engine import ops
from bugs_kernel.engine.compiler import ADDRESSES
from bugs_kernel.engine.random import STREAM_WORDS
from bugs_kernel.engine.runner import probe
from bugs_kernel.errors import BugsError
from bugs_kernel.graph import Model
from bugs_kernel.graph.columns import Columns


def _inputs(model: Model, nodes: Nodes) -> Nodes:
    order = model.graph.order(nodes)
    return order[model.graph.op[order] == ops.INPUT]


def _columns_by_node(model: Model, columns: Columns) -> np.ndarray:
    """-1 for a node that has none."""
    found = np.full(len(model.graph), -1)
    for plate in model.plates:
        if plate.name in columns.layout:
            found[plate.x.data] = np.ravel(columns.layout[plate.name])[plate.elements]
    return found


def follows_from(model: Model, nodes: Nodes, columns: Columns) -> bool:
    """Whether the columns hold every unknown that the nodes rest on."""
    return bool((_columns_by_node(model, columns)[_inputs(model, nodes)] >= 0).all())


def _columns_of(model: Model, inputs: Nodes, columns: Columns) -> np.ndarray:
    """The column that holds each of these unknowns."""
    found = _columns_by_node(model, columns)
    lost = inputs[found[inputs] < 0]
    if len(lost):
        missing = [p.name for p in model.plates if model.graph.among(p.x.data, lost).any()]
        raise BugsError(
            f"This needs the draws of {', '.join(dict.fromkeys(missing)) or 'unknowns'}, which "
            "were not monitored. The run cannot be repeated to record them, since it was made "
            "with another release or on another kind of machine.",
            hint="Sample again with them among the monitors.",
            kind="Command",
        )
    return found[inputs]


def recomputed(model: Model, nodes: Nodes, columns: Columns, values: Floats, seed: int) -> Floats:
    """The nodes at each draw of `values`, which is shaped (chain, draw, column)."""
    inputs, assembler = _inputs(model, nodes), Assembler(model.graph)
    wanted = _columns_of(model, inputs, columns)
    first, stream = assembler.place(inputs), assembler.allocate(STREAM_WORDS)
    [stage] = assembler.lower([nodes], stream)
    memory, code, slots = assembler.memory(), program(stage.code), np.array(stage.slots)
    seed_stream(memory, stream, np.random.SeedSequence(seed))
    out = np.empty((*values.shape[:2], len(nodes)))
    for chain, rows in enumerate(values):
        probe(memory, code, ADDRESSES, first, rows.take(wanted, axis=1), slots, out[chain])
    return out
