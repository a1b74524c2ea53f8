"""Models in the styles that practitioners use run without inits, and give the right posterior."""

import functools
import shutil
import subprocess

import numpy as np
import pytest

from benchmarks import cases, engines, scores
from benchmarks.engines import Length

LEAST_ESS = 100  # With fewer, a stuck chain would agree with anything.
# The size of the data, and the module and draws with which JAGS mixes well enough on it soonest.
RUNS = {
    "hierarchical-logistic": (0.5, "jags-glm", 2500),
    "network-meta-analysis": (0.5, "jags", 5000),
    "weibull-frailty": (0.4, "jags", 4000),
    "random-slopes": (0.5, "jags-glm", 4000),
    "measurement-error": (0.5, "jags-glm", 3000),
    "occupancy": (0.5, "jags", 1500),
    "cormack-jolly-seber": (0.5, "jags", 6000),
    "closed-population": (0.5, "jags", 10000),
    "n-mixture": (0.5, "jags", 3000),
    "population-counts": (1, "jags", 20000),
    "negative-binomial": (0.7, "jags", 4500),
    "zero-inflated": (0.5, "jags", 1500),
    "hidden-markov": (0.3, "jags", 2500),
    "ordinal": (0.4, "jags", 1800),
    "variable-selection": (1, "jags", 3000),
    "item-response": (0.5, "jags", 1500),
    "integrated-population": (0.6, "jags", 8000),
    "stratified-petersen": (0.6, "jags", 20000),
    "chain-binomial": (1, "jags", 5000),
    "latent-multinomial": (1, "jags", 3000),
    "ecological-inference": (0.5, "jags", 20000),
    "topics": (0.6, "jags", 2000),
    "factor-analysis": (0.6, "jags", 4000),
    "robust-selection": (1.5, "jags", 1500),
    "back-calculation": (0.7, "jags", 8000),
    "change-point": (0.5, "jags", 8000),
    "stochastic-volatility": (0.25, "jags", 12000),
    "diagnostic-accuracy": (0.7, "jags", 4000),
    "pharmacokinetics": (0.5, "jags", 2000),
    "latent-class": (0.4, "jags", 1500),
    "beta-regression": (0.4, "jags", 1000),
}

pytestmark = pytest.mark.parametrize("name", cases.NAMES)


@pytest.fixture(scope="module")
def rscript(jags):
    program = shutil.which("Rscript")
    check = [program, "-e", "library(rjags); library(jsonlite)"]
    if not program or subprocess.run(check, capture_output=True).returncode:
        pytest.skip("needs R with rjags and jsonlite")
    return program


@functools.cache
def sampled(name):
    case = cases.load(name, RUNS[name][0])
    return case, engines.ours(case, Length(1000, 4000))


def test_recovers_the_simulated_truth(name):
    case, run = sampled(name)
    for node, truth in case.truth.items():
        draws = run.draws[node]
        assert scores.ess(draws) > LEAST_ESS, node
        low, high = np.quantile(draws, [0.0005, 0.9995])
        assert low <= truth <= high, node


def test_agrees_with_jags(name, rscript):
    case, run = sampled(name)
    _, engine, draws = RUNS[name]
    reference = scores.score(engines.in_r(rscript, engine, case, Length(300, draws)))
    assert reference.lowest_ess > LEAST_ESS
    assert scores.disagreements(run, reference) == []
