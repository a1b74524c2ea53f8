"""The benchmark's cases: a model in models/, and data from its simulator in studies/."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.studies import clinical, ecology, held_out, latent, social
from benchmarks.studies.study import Study

Arrays = dict[str, np.ndarray]
Simulator = Callable[[np.random.Generator, float], Study]

# Each simulator, and the draws a chain that it is raced with: a few seconds' work for JAGS.
_TABLE: list[tuple[Simulator, int]] = [
    (clinical.hierarchical_logistic, 5000),
    (clinical.network_meta_analysis, 10000),
    (clinical.weibull_frailty, 4000),
    (clinical.random_slopes, 10000),
    (clinical.measurement_error, 3000),
    (ecology.occupancy, 3000),
    (ecology.cormack_jolly_seber, 4000),
    (ecology.closed_population, 10000),
    (ecology.n_mixture, 5000),
    (ecology.population_counts, 20000),
    (ecology.negative_binomial, 3000),
    (ecology.zero_inflated, 4000),
    (ecology.hidden_markov, 5000),
    (social.ordinal, 2000),
    (social.variable_selection, 5000),
    (social.item_response, 2000),
    (latent.integrated_population, 20000),
    (latent.stratified_petersen, 20000),
    (latent.chain_binomial, 10000),
    (latent.latent_multinomial, 50000),
    (latent.ecological_inference, 20000),
    (latent.topics, 10000),
    (latent.factor_analysis, 10000),
    (latent.robust_selection, 10000),
    (latent.back_calculation, 10000),
    (held_out.change_point, 3000),
    (held_out.stochastic_volatility, 5000),
    (held_out.diagnostic_accuracy, 10000),
    (held_out.pharmacokinetics, 10000),
    (held_out.latent_class, 2000),
    (held_out.beta_regression, 3000),
]
SIMULATORS = {row[0].__name__.replace("_", "-"): row for row in _TABLE}
NAMES = list(SIMULATORS)


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    data: Arrays
    truth: dict[str, float]  # By element, such as "beta[2]".
    peer_inits: Arrays
    draws: int

    @property
    def monitor(self) -> list[str]:
        return list(dict.fromkeys(node.partition("[")[0] for node in self.truth))


def elements(variables: Mapping[str, np.ndarray]) -> Arrays:
    """Split scalars and vectors shaped (chain, draw, ...) into elements shaped (chain, draw)."""
    found = {}
    for name, values in variables.items():
        if values.ndim == 2:
            found[name] = values
        else:
            found |= {f"{name}[{k + 1}]": values[:, :, k] for k in range(values.shape[2])}
    return found


def load(name: str, size: float = 1, seed: int = 1) -> Case:
    simulate, draws = SIMULATORS[name]
    study = simulate(np.random.default_rng(seed), size)
    truth = elements({node: np.array([[value]], float) for node, value in study.truth.items()})
    return Case(
        name,
        Path(__file__).with_name("models").joinpath(f"{name}.bug").read_text(encoding="utf-8"),
        _rounded(study.data),
        {node: value.item() for node, value in truth.items() if not np.isnan(value).any()},
        _rounded(study.peer_inits),
        draws,
    )


def _rounded(values: Mapping[str, Any]) -> Arrays:
    return {name: np.asarray(np.asarray(value, float).round(4)) for name, value in values.items()}


def data_text(case: Case) -> str:
    """The data as a BUGS list."""
    from bugs_kernel.language.data import write_list
    from bugs_kernel.language.inputs import load_data

    return write_list(load_data(case.data))


def write(case: Case, parent: Path) -> Path:
    """Write a folder named for the case: BUGS files, and under jags/ the inputs of the peers."""

    def nested(values: Arrays) -> dict[str, Any]:
        return {name: np.where(np.isnan(v), None, v).tolist() for name, v in values.items()}

    contents = {
        "model": "model.bug",
        "data": ["data.txt"],
        "inits": [],
        "monitor": case.monitor,
        "race_nodes": list(case.truth),
        "race_draws": case.draws,
        "reference": None,
    }
    folder = parent / case.name
    (folder / "jags").mkdir(parents=True, exist_ok=True)
    for path, text in {
        "model.bug": case.model,
        "data.txt": data_text(case),
        "case.json": json.dumps(contents, indent=1),
        "jags/model.bug": case.model,
        "jags/data.json": json.dumps(nested(case.data)),
        "jags/inits.json": json.dumps([nested(case.peer_inits)]),
    }.items():
        (folder / path).write_text(text, encoding="utf-8")
    return folder
