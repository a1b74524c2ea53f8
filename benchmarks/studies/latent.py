"""Studies in which counts, labels or scores go unobserved, and are tied to the parameters."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from benchmarks.studies.study import Study


def integrated_population(random: Generator, size: float) -> Study:
    years, phi, f, sigma = round(20 * size), 0.6, 0.4, 0.1
    ringed, broods, birds = np.full(years - 1, 30), np.full(years - 1, 25), [300]
    for _ in range(years - 1):
        birds.append(random.binomial(birds[-1], phi) + random.poisson(f * birds[-1]))
    data = {
        "T": years,
        "count": random.lognormal(np.log(birds), sigma).round(),
        "ringed": ringed,
        "alive": random.binomial(ringed, phi),
        "broods": broods,
        "fledged": random.poisson(f * broods),
    }
    inits = {"first": 300, "survivors": [180] * (years - 1), "recruits": [120] * (years - 1)}
    return Study(data, {"phi": phi, "f": f, "sigma": sigma}, inits)


def stratified_petersen(random: Generator, size: float) -> Study:
    weeks, mu_p, sd_p = round(12 * size), -2.0, 0.4
    p, passing = expit(random.normal(mu_p, sd_p, weeks)), random.lognormal(7, 0.8, weeks).round()
    released, caught = np.full(weeks, 150), random.binomial(passing.astype(int), p)
    data = {"W": weeks, "released": released, "recaught": random.binomial(released, p)}
    truth = {"mu.p": mu_p, "sd.p": sd_p, "run": passing.sum()}
    return Study(data | {"caught": caught}, truth, {"size": np.log(8 * caught + 8)})


def chain_binomial(random: Generator, size: float) -> Study:
    outbreaks, generations, people, r0, rho = max(2, round(2 * size)), 12, 600, 1.7, 0.6
    cases = np.full((outbreaks, generations), 6)
    for t in range(1, generations):
        susceptible = people - cases[:, 1:t].sum(axis=1)
        cases[:, t] = random.binomial(susceptible, -np.expm1(-r0 * cases[:, t - 1] / people))
    reported = random.binomial(cases[:, 1:], rho)
    data = {"K": outbreaks, "T": generations, "N": people, "seeded": 6, "reported": reported}
    start = np.column_stack([np.full(outbreaks, np.nan), reported + 1])
    return Study(data, {"R0": r0, "rho": rho}, {"I": start})


def latent_multinomial(random: Generator, size: float) -> Study:
    hauls, p, share = round(10 * size), [0.4, 0.3, 0.2, 0.1], [0.2, 0.3, 0.4, 0.5]
    n = random.integers(30, 90, hauls)
    x = random.multinomial(n, p)
    data = {"H": hauls, "A": 4, "n": n, "share": share, "alpha": np.ones(4)}
    return Study(data | {"measured": random.binomial(x, share)}, {"p": p}, {"x": x})


def ecological_inference(random: Generator, size: float) -> Study:
    districts, p = round(25 * size), [0.35, 0.7]
    voters = random.integers(100, 600, (districts, 2))
    young, old = random.binomial(voters, p).T
    data = {"D": districts, "voters": voters, "voted": young + old}
    return Study(data, {"p": p}, {"young": young, "old": old})


def topics(random: Generator, size: float) -> Study:
    texts, words, alpha, beta = round(12 * size), 30, [0.2, 0.2], 0.5 + 15 * np.eye(2, 12)
    phi = np.array([random.dirichlet(row) for row in beta])
    chances = random.dirichlet(alpha, texts) @ phi
    w = [random.choice(12, words, p=row) + 1 for row in chances]
    data = {"K": 2, "V": 12, "D": texts, "L": words, "alpha": alpha, "beta": beta, "w": w}
    return Study(data, {"anchor": phi.diagonal()})


def factor_analysis(random: Generator, size: float) -> Study:
    people, loadings, rho = round(150 * size), np.array([1, 0.8, 1.2, 1, 0.7, 1.1]), 0.4
    factor = np.repeat([0, 1], 3)
    scores = random.multivariate_normal([0, 0], [[1, rho], [rho, 1]], people)
    y = random.normal(3 + loadings * scores[:, factor], 0.6)
    data = {"N": people, "y": y, "factor": factor + 1, "zero": [0, 0], "R": np.eye(2)}
    return Study(data, {"lambda": loadings[[1, 2, 4, 5]], "rho": rho})


def robust_selection(random: Generator, size: float) -> Study:
    rows, b, sigma = round(60 * size), np.array([0.9, 0, -0.8, 0, 0]), 0.7
    x = random.normal(size=(rows, len(b)))
    y = 0.3 + x @ b + sigma * random.standard_t(4, rows)
    truth = {"b": np.where(b, b, np.nan), "sigma": sigma, "a": 0.3}
    return Study({"N": rows, "P": len(b), "x": x, "y": y}, truth)


def back_calculation(random: Generator, size: float) -> Study:
    periods, delay = round(40 * size), np.array([0.05, 0.1, 0.2, 0.3, 0.25, 0.1])
    lag, times = len(delay), np.arange(periods)
    infections = np.exp(3.5 + np.sin(times / 4))  # A free walk would outgrow any count.
    diagnoses = random.poisson(np.correlate(infections, delay))
    data = {"T": periods, "D": lag, "delay": delay, "diagnoses": diagnoses}
    truth = {"total": infections[lag - 1 : -lag].sum(), "middle": infections[periods // 2 - 1]}
    return Study(data, truth, {"level": np.full(periods, 3.5)})
