"""The planner's choice on random models, against plain slices and an independent reference."""

import pytest
from generated_models import generated_model
from posterior_checks import (
    EXTRAS,
    LIMIT,
    SCALE,
    draws_of,
    largest_gap,
    methods,
    report,
    sampler_for,
    some_nodes,
    use_extras,
)


@pytest.mark.parametrize("seed", range(30 * SCALE))
def test_a_random_model(seed):
    text, data, reference = generated_model(seed)
    samplers = [sampler_for(text, data, updates) for updates in (None, {"*": "slice"})]
    if seed % 2:
        use_extras(samplers[0], EXTRAS)
    planned, sliced = (draws_of(each, some_nodes(reference), 5000) for each in samplers)
    gap, rival = largest_gap(reference, planned), largest_gap(reference, planned, sliced)
    slow = rival.errors >= LIMIT
    if slow:  # One at a time, tightly tied counts can take thousands of sweeps to change.
        sliced = draws_of(samplers[1], some_nodes(reference), 5000, thin=200)
        rival = largest_gap(reference, planned, sliced)
    used = sorted(set().union(*methods(samplers[0]).values()))
    report("random model", seed, reference.exact, gap, rival, slow, used)
    assert gap.errors < LIMIT, (text, data, gap)
    assert rival.errors < LIMIT, (text, data, rival)
