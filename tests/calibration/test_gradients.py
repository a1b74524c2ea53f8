"""The gradient that a planned update runs, against differences of the density that it runs."""

import numpy as np
import pytest
from calibration_cases import CASES
from generated_models import generated_model
from posterior_checks import SCALE, report, sampler_for

from bugs_kernel import BugsError
from bugs_kernel.algebra.assembly import execute
from bugs_kernel.engine.hamiltonian import POSITION

STEP = 1e-5


def worst_error(sampler):
    """At some states of a tuned chain, relative to the size of the slope. None without a block."""
    sampler.warm_up(300)
    chain, errors = sampler._chains[0], []
    for block in [update.approach.args[0] for update in chain.updates if update.leaps_slot]:
        for _ in range(4):
            sampler.draw(5, None)
            memory = chain.copy().memory
            execute(memory, block.restart)  # Other updates have moved since this one ran.
            point = block.vectors(memory, POSITION).copy()
            [slope], steps = block.slopes(memory, point), STEP * np.eye(block.count)
            rise = block.densities(memory, point + steps) - block.densities(memory, point - steps)
            errors.append(np.abs(rise / (2 * STEP) - slope).max() / (1 + np.abs(slope).max()))
    return max(errors, default=None)


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if "NUTS" in case.uses.values() and "timed" not in case.name],
    ids=lambda case: case.name,
)
def test_the_gradient_of_each_kind_of_block(case):
    error = worst_error(sampler_for(case.text, case.constants, {"y": "slice"}, chains=1))
    report("gradient", case.name, error)
    assert error < 1e-4


def test_the_gradients_of_random_models():
    errors = {}
    for seed in range(20 * SCALE):
        text, data, _ = generated_model(seed)
        try:
            sampler = sampler_for(text, data, {"*": "nuts"}, chains=1)
        except BugsError as error:
            assert "NUTS cannot update" in error.message
            sampler = sampler_for(text, data, chains=1)
        if (found := worst_error(sampler)) is not None:
            errors[seed] = found
    report("gradient", "random models", len(errors), max(errors.values()))
    assert len(errors) >= 8
    assert {seed: error for seed, error in errors.items() if not error < 1e-4} == {}
