"""Compile everything into the cache: `python -m bugs_kernel.warm`.

A first run starts this in another process, and itself begins with the graph passes. So this begins
with what that run needs next.
"""

from __future__ import annotations

import os

import numpy as np

from bugs_kernel.algebra import schedule
from bugs_kernel.algebra.graph import NO_FLOATS, NO_NODES, TRAITS
from bugs_kernel.algebra.store import EDGE
from bugs_kernel.engine import gaussian, hamiltonian, ops, runner, slice
from bugs_kernel.engine.cache import full_marker
from bugs_kernel.engine.compiler import ADDRESSES, OPS

# A quarter or more of published models use each of these.
COMMON_OPS = (
    *(ops.LOG, ops.SUM, ops.MULTIPLY, ops.SCATTER, ops.DIVIDE, ops.COPY, ops.LONG_SUM, ops.LGAMMA),
    *(ops.MAXIMUM, ops.AT_MOST, ops.REQUIRE, ops.CHECK, ops.SQRT, ops.MINIMUM, ops.ABS, ops.EXP),
    *(ops.SOFTPLUS, ops.UNIFORM, ops.EQUAL, ops.NORMAL, ops.WHERE, ops.ILOGIT),
    *(ops.GUARDED[ops.EXP], ops.ROUGH[ops.ILOGIT]),
    *(hamiltonian.NO_U_TURN, hamiltonian.TIMED_PATH, runner.PERIODICALLY),
)
GIBBS_OPS = ops.GAMMA, slice.SLICE, gaussian.GAUSSIAN

# Between them its parts take every path of the planner.
EXERCISE = """model {
  for (i in 1:3) {
    z[i] ~ dbern(0.5)
    n[i] ~ dpois(exp(a + b * z[i]))
    y[i] ~ dnorm(c + d * i, tau)
  }
  a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  c ~ dnorm(0, 1)  d ~ dnorm(0, 1)  tau ~ dunif(0, 1)
}"""


def _compile_last_passes() -> None:
    """Call, on nothing, the kernels that a run reaches last."""
    counters = np.zeros(runner.CONTROL_WORDS, np.int64)
    steps, edges = np.empty(0, schedule.STEP), np.empty(0, EDGE)
    out = schedule.Output(NO_NODES, NO_FLOATS, counters, 0, 0, 0)
    schedule.emit(out, TRAITS, steps, edges, NO_NODES, counters, counters)
    runner.advance(NO_FLOATS, NO_NODES, ADDRESSES, (counters,) * 2, 0, (runner.NO_TAP,) * 3, 0)
    runner.probe(NO_FLOATS, NO_NODES, ADDRESSES, 0, np.empty((0, 0)), NO_NODES, np.empty((0, 0)))


def main() -> None:
    os.environ["BUGS_KERNEL_WARM"] = "0"
    for number in COMMON_OPS:
        OPS[number].load()
    _compile_last_passes()
    for number in GIBBS_OPS:
        OPS[number].load()

    # Imported only now, as a first run is waiting for the rest. It defines the library's ops too.
    from bugs_kernel.api import sample

    sample(EXERCISE, {"n": [1, 2, 3], "y": [1, 2, 4]}, chains=2, draws=2000, seed=1).summary()
    for op in OPS:
        op.load()
    full_marker().touch()


if __name__ == "__main__":
    main()
