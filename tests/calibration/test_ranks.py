"""Simulation-based calibration of the updates that the planner picks when data are given."""

import warnings

import numpy as np
import pytest
from calibration_cases import CASES, NORMAL, Case, three
from posterior_checks import RIVALS, SCALE, methods, report, sampler_for
from reference_posterior import Reference

import bugs_kernel as bugs

# With constant data, a label in a normal mixture is summed out, and normal sums are reduced.
QUICK = Case(
    "summed-out normal labels",
    "t ~ dgamma(3, 3); a ~ dnorm(0, 1); s ~ dgamma(3, 3); "
    + three("z[i] ~ dbern(0.4)", "y[i] ~ dnorm(2 * z[i], t)")
    + "; y[4] ~ dnorm(a, s)",
    {"z": "summed out", "a": NORMAL},
)
ADDED = RIVALS | {"interweaving"}
NAMES = "normal block", "all together"
CHOSEN = [
    QUICK,
    *(
        case
        for case in CASES
        if case.name in NAMES
        or (SCALE > 1 and "timed" not in case.name and not ADDED & {*case.uses.values()})
    ),
]


def some_observations(case):
    prior = Reference(case.text + "\nspare ~ dunif(0, 1)", case.constants, 2)
    return prior.array("y")[..., 0]


@pytest.mark.parametrize("case", CHOSEN, ids=lambda case: case.name)
def test_ranks_are_uniform(case):
    data = case.constants | {"y": some_observations(case)}
    used = methods(sampler_for(case.text, data, case.updates))
    assert all(method in used[name] for name, method in case.uses.items()), used
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bugs.BugsWarning)
        found = bugs.calibrate(
            f"model {{\n{case.text}\n}}",
            data,
            max(40, 20 * SCALE),
            burnin=300,
            draws=500,
            seed=1,
            updates=case.updates,
        )
    least = np.min(found.table["p_adjusted"])
    report("ranks", case.name, len(found.ranks), len(found.table), least)
    assert not found.failures
    assert least > 0.01 / len(CHOSEN), found
