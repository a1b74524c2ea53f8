"""The checks in this folder catch faults that are planted in the planner."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from calibration_cases import CASES, prepared
from generated_models import generated_model
from posterior_checks import LIMIT, RIVALS, gap_of, methods, report, sampler_for
from reference_posterior import Reference

import bugs_kernel as bugs
from bugs_kernel.graph.plates import Plate
from bugs_kernel.library import DISTRIBUTIONS
from bugs_kernel.planner import conjugate, coordinates, hamiltonian, relaxing, slicing


def drop_jacobian(patch, kept=lambda change: change.jacobian[:0]):
    def without(*arguments):
        change = coordinates.coordinates(*arguments)
        return replace(change, jacobian=kept(change))

    patch.setattr(hamiltonian, "coordinates", without)
    patch.setattr(slicing, "coordinates", without)


def drop_scale_of_effects(patch):
    drop_jacobian(patch, lambda change: change.jacobian[len(change.scales) :])


def drop_normaliser(patch):
    density = Plate.log_density
    patch.setattr(Plate, "log_density", lambda plate: density(replace(plate, truncated=False)))


def claim_conjugacy(patch):
    """Terms that do not fit a gamma or beta are overlooked."""
    weights_of = conjugate.weights_of

    def careless(graph, found, atoms):
        fits = graph.among(found.atom, np.concatenate([each.ravel() for each in atoms]))
        return weights_of(graph, type(found)(*(part[fits] for part in found)), atoms)

    patch.setattr(conjugate, "weights_of", careless)


def joint_test(name, stretch=1):
    [case] = [case for case in CASES if case.name == name]
    rivals = {name: method for name, method in case.uses.items() if method in RIVALS}
    reference = Reference(case.text, case.constants, 2**14 * stretch)
    return gap_of(prepared(case._replace(uses=rivals, path=None)), reference, 10_000 * stretch)


@pytest.mark.parametrize(
    ("plant", "name"),
    [
        (drop_scale_of_effects, "NUTS on standardised effects"),
        (drop_jacobian, "slice"),
        (drop_normaliser, "NUTS on fixed and moving limits"),
        (claim_conjugacy, "summing out a chain"),
    ],
)
def test_the_joint_test_catches_a_fault(plant, name, monkeypatch):
    plant(monkeypatch)
    gap = joint_test(name)
    report("planted", plant.__name__, name, gap)
    assert gap.errors > 2 * LIMIT


def test_the_joint_test_catches_relaxed_paths_that_are_never_refused(monkeypatch):
    """The smooth density is close to the true one, so this takes a longer run."""
    monkeypatch.setattr(relaxing, "log", lambda x: 0.0 * x - 1e6)
    gap = joint_test("relaxed paths through small counts", stretch=8)
    report("planted", "relaxed", gap)
    assert gap.errors > 2 * LIMIT


def test_the_joint_test_catches_a_dropped_jacobian_of_a_simplex(monkeypatch):
    constraint = DISTRIBUTIONS["ddirch"].constraint
    constrain = constraint.constrain
    monkeypatch.setitem(vars(constraint), "constrain", lambda *given: (constrain(*given)[0], 0.0))
    gap = joint_test("NUTS on a simplex")
    report("planted", "simplex", gap)
    assert gap.errors > 2 * LIMIT


@pytest.mark.parametrize("plant", [drop_jacobian, drop_normaliser, claim_conjugacy])
def test_the_quick_random_models_catch_a_fault(plant, monkeypatch):
    plant(monkeypatch)

    def caught(seed):
        text, data, reference = generated_model(seed)
        with suppress(bugs.BugsError):  # Only a fault that makes no sound is of interest.
            return gap_of(sampler_for(text, data), reference, 5000).errors > LIMIT
        return False

    first = next((seed for seed in range(30) if caught(seed)), None)
    report("planted", plant.__name__, "first random model", first)
    assert first is not None


@pytest.mark.parametrize("plant", [drop_jacobian, drop_normaliser, claim_conjugacy])
def test_ranks_catch_a_fault(plant, monkeypatch):
    text, data = "r ~ dgamma(1.5, 2)\nfor (i in 1:6) { y[i] ~ dexp(r) T(, 1) }", {"y": [0.5] * 6}
    plant(monkeypatch)
    found = bugs.calibrate(f"model {{ {text} }}", data, 60, burnin=300, draws=400, seed=1)
    report("planted", plant.__name__, "ranks", found.table["p_adjusted"].min())
    assert not found.passed and not found.failures
    expected = "conjugate gamma" if plant is not drop_jacobian else "slice"
    assert methods(sampler_for(text, data))["r"] == {expected}
