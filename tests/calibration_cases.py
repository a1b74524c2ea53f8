"""A model for each kind of update, and for combinations of them. The observations are `y`."""

from typing import NamedTuple
from unittest import mock

from posterior_checks import EXTRAS, RIVALS, methods, sampler_for, use_extras

from bugs_kernel.engine import hamiltonian
from bugs_kernel.planner.tuning import NO_U_TURN, TIMED_PATH

CONSTANTS = {
    "x": [-1.0, 0.2, 0.9],
    "w": [0.5, 0.2, 0.3],
    "alpha": [1.5, 1, 2],
    "P": [[0.7, 0.3, 0.0], [0.2, 0.5, 0.3], [0.3, 0.1, 0.6]],
    "R": [[3, 1], [1, 2]],
    "zero": [0, 0],
}


class Case(NamedTuple):
    """`uses` are the updates under test. `path` forces one of the two kinds of gradient step."""

    name: str
    lines: str
    uses: dict
    updates: dict = {}
    path: int | None = None
    thin: int = 1

    @property
    def text(self):
        return self.lines.replace("; ", "\n")

    @property
    def constants(self):
        return {name: value for name, value in CONSTANTS.items() if f"{name}[" in self.lines}


def three(*relations):
    return "; ".join(f"for (i in 1:3) {{ {relation} }}" for relation in relations)


def prepared(case, data=None):
    """A sampler after burn-in, which uses the updates under test in every chain."""
    held = {} if data else {"y": "slice"}
    sampler = sampler_for(case.text, case.constants | (data or {}), case.updates | held)
    extras = EXTRAS.intersection(case.uses.values()) - {"slice"}
    assert all(use_extras(sampler, extras))
    # No contest may thin out the update under test, or put another beside it that hides a fault.
    with mock.patch("bugs_kernel.sampling.burn_in._finish_judging"):
        sampler.warm_up(1000)
    for chain in sampler._chains if extras & RIVALS else ():
        chain.rates[len(sampler._plan.updates)] = 8.0  # The planned updates would dilute a fault.
    for chain in sampler._chains if case.path is not None else ():
        [(position, update)] = [(k, u) for k, u in enumerate(chain.updates) if u.leaps_slot]
        settings = chain.memory[update.divergence_slot - hamiltonian.DIVERGENCES :]
        settings[hamiltonian.DURATION] = settings[hamiltonian.DURATION] or 1.8
        chain.variants[position] = case.path
    used = methods(sampler)
    assert all(method in used[name] for name, method in case.uses.items()), used
    return sampler


NORMAL, GAMMA, BETA = "conjugate normal", "conjugate gamma", "conjugate beta"
SCALES = "m ~ dnorm(0, 2); t ~ dgamma(4, 2); "
MIXTURE = "p[1:3] ~ ddirch(alpha[]); " + three(
    "m[i] ~ dnorm(x[i], 2)", "z[i] ~ dcat(p[])", "y[i] ~ dnorm(m[z[i]], 1)"
)
MARKOV = (
    "t ~ dgamma(3, 3); z[1] ~ dcat(w[]); for (i in 2:6) { z[i] ~ dcat(P[z[i - 1],]) }; "
    "for (i in 1:6) { y[i] ~ dnorm(z[i], t) }"
)
THINNED = "r ~ dgamma(6, 2); p ~ dbeta(2, 4); " + three("N[i] ~ dpois(r)", "y[i] ~ dbin(p, N[i])")
WISHART = "O[1:2,1:2] ~ dwish(R[,], 5); "
SMOOTH = {
    "standardised effects": (
        SCALES + three("b[i] ~ dnorm(m, t)", "y[i] ~ dbin(ilogit(b[i]), 4)"),
        "m t b",
    ),
    "nested heavy-tailed and positive effects": (
        SCALES + "a ~ dt(m, t, 5); " + three("b[i] ~ dlnorm(a / 2, 2 * t)", "y[i] ~ dexp(b[i])"),
        "m t a b",
    ),
    "fixed and moving limits": (
        "a ~ dunif(-1, 1); s ~ dgamma(3, 2) T(0.5,); c ~ dnorm(0, 1) T(, a); "
        "b ~ dlogis(0, 1) T(a, a + s); " + three("y[i] ~ dnorm(b + c * x[i], s / 2)"),
        "a s c b",
    ),
    "beta, gamma and truncated effects": (
        SCALES
        + "p ~ dbeta(2 * t, 3 * t); g ~ dgamma(3 * t, t); b ~ dnorm(m, t) T(0, 2); "
        + "y[1] ~ dbin(p, 4); y[2] ~ dpois(g); y[3] ~ dnorm(b, 1)",
        "m t p g b",
    ),
    "a simplex": (
        "p[1:3] ~ ddirch(alpha[]); " + three("y[i] ~ dnorm(3 * p[i], 1)"),
        "p",
    ),
    "a definite matrix and its effects": (
        WISHART + "b[1:2] ~ dmnorm(zero[], O[,]); "
        "for (i in 1:2) { y[i] ~ dbin(phi(b[i]), 2) }; y[3] ~ dnorm(O[1,2], 0.5)",
        "O b",
    ),
}
CASES = [
    Case(
        "forward",
        "a ~ dnorm(0, 1); y ~ dnorm(a, 1); s ~ dgamma(2, exp(a)) T(, 3); "
        "k ~ dpois(s) T(1,); p[1:3] ~ ddirch(alpha[]); n[1:3] ~ dmulti(p[], k)",
        dict.fromkeys("skpn", "forward"),
    ),
    Case(
        "normal block",
        "a ~ dnorm(1, 1); b[1:2] ~ dmnorm(zero[], R[,]); "
        + three("u[i] ~ dnorm(a, 2)", "y[i] ~ dnorm(u[i] + b[1] * x[i] - b[2], 0.5)"),
        dict.fromkeys("abu", NORMAL),
    ),
    Case(
        "gamma",
        "r ~ dgamma(4, 2); " + three("g[i] ~ dgamma(3, r)", "y[i] ~ dpois(w[i] * g[i])"),
        {"r": GAMMA, "g": GAMMA},
    ),
    Case(
        "beta",
        "p ~ dbeta(3, 2); y[1] ~ dbin(p, 3); y[2] ~ dnegbin(p, 1); y[3] ~ dbern(1 - p)",
        {"p": BETA},
        thin=2,
    ),
    Case(
        "Dirichlet",
        "p[1:3] ~ ddirch(alpha[]); " + three("y[i] ~ dcat(p[])"),
        {"p": "conjugate Dirichlet"},
    ),
    Case(
        "Wishart",
        WISHART + "m[1:2] ~ dmnorm(zero[], R[,]); " + three("y[i,1:2] ~ dmnorm(m[], O[,])"),
        {"O": "conjugate Wishart", "m": NORMAL},
    ),
    Case(
        "enumeration in a mixture",
        MIXTURE,
        {"z": "enumeration", "p": "conjugate Dirichlet", "m": NORMAL},
        {"z": "gibbs"},
    ),
    Case(
        "beta in log odds",
        "b ~ dgamma(3, 2); " + three("p[i] ~ dbeta(1, b)", "y[i] ~ dbin(p[i], 3)"),
        {"p": BETA, "b": GAMMA},
    ),
    Case("enumeration in a chain", MARKOV, {"z": "enumeration", "t": GAMMA}, {"z": "gibbs"}),
    Case(
        "summing out a mixture",
        MIXTURE.replace("dnorm(m[z[i]], 1)", "dbin(ilogit(m[z[i]]), 3)"),
        {"z": "summed out", "p": "NUTS", "m": "NUTS"},
    ),
    Case(
        "summing out a chain",
        MARKOV.replace("dnorm(z[i], t)", "dpois(t * z[i] / 2)"),
        {"z": "summed out", "t": "slice"},
    ),
    Case(
        "slice",
        "a ~ dunif(0, 3); b ~ dgamma(2, 1) T(a / 3,); c ~ dbeta(2, 3); "
        + three("y[i] ~ dnorm(step(a - i) + round(b) * step(c - 0.4), 0.5)"),
        dict.fromkeys("abc", "slice"),
    ),
    Case(
        "discrete slice",
        THINNED,
        {"N": "slice", "r": GAMMA, "p": BETA},
        {"N": "gibbs"},
        thin=2,
    ),
    Case(
        "prior proposals",
        "s ~ dgamma(3, 2); "
        + three("g[i] ~ dbern(0.5)", "b[i] ~ dt(s / 2, s, 4) T(-1,)")
        + "; for (i in 1:2) { y[i] ~ dbin(ilogit(g[i] * b[i] - g[3] * b[3]), 6) }",
        {"g": "enumeration", "b": "prior proposals"},
        {"g": "gibbs"},
    ),
    Case("a Poisson sum", THINNED, {"N": "summed out", "r": "NUTS", "p": "NUTS"}),
    Case(
        "binomial sums in a chain",
        "s ~ dbeta(6, 2); p ~ dbeta(2, 4); M ~ dbin(s, 400); N ~ dbin(s / 50, M); y ~ dbin(p, N)",
        {"M": "summed out", "N": "summed out"},
    ),
    Case(
        "a negative binomial sum",
        "r ~ dgamma(6, 2); p ~ dbeta(2, 4); N ~ dnegbin(0.4, r); y ~ dbin(p, N)",
        {"N": "summed out", "r": "NUTS"},
    ),
    Case(
        "relaxed paths through small counts",
        "r ~ dgamma(4, 2); p ~ dbeta(3, 3); N ~ dpois(r); S ~ dbin(p, N); "
        "y[1] ~ dnorm(N + p, 0.5); y[2] ~ dnorm(S - r, 1)",
        {"N": "relaxed paths", "S": "relaxed paths"},
    ),
    Case(
        "relaxed paths through rounding",
        "m ~ dnorm(1, 2); p ~ dbeta(3, 3); y[1] ~ dbin(p, round(exp(m))); y[2] ~ dnorm(p * m, 1)",
        {"m": "relaxed paths"},
    ),
    Case(
        "Gibbs sweeps that redraw what was summed out",
        MIXTURE.replace("dnorm(m[z[i]], 1)", "dbin(ilogit(m[z[i]]), 3)"),
        {"z": "summed out", "p": "Gibbs sweeps", "m": "Gibbs sweeps"},
    ),
    *(
        Case(f"{kind} on {name}", lines, dict.fromkeys(names.split(), "NUTS"), path=path)
        for name, (lines, names) in SMOOTH.items()
        for kind, path in [("NUTS", NO_U_TURN), ("timed paths", TIMED_PATH)]
    ),
    *(
        Case(f"Gibbs sweeps on {name}", lines, dict.fromkeys(names.split(), "Gibbs sweeps"))
        for name, (lines, names) in list(SMOOTH.items())[-3:]
    ),
    Case(
        "interweaving",
        "t ~ dgamma(2, 1); s ~ dunif(1, 2); k ~ dbern(0.5); m ~ dnorm(0, 1); "
        + three("b[i] ~ dnorm(m + k, t)", "y[i] ~ dnorm(b[i], pow(s, -2))"),
        {"b": NORMAL, "t": "interweaving", "s": "interweaving", "k": "interweaving"},
    ),
    Case(
        "interweaving with a stand-in",
        "t ~ dgamma(3, 1); b[1] ~ dnorm(0, 1); for (i in 2:70) { b[i] ~ dnorm(b[i - 1] / 2, t) }; "
        "for (i in 1:7) { y[i] ~ dbin(ilogit(b[10 * i]), 3) }",
        {"b": "NUTS", "t": "interweaving"},
    ),
    Case(
        "all together",
        SCALES
        + "e ~ dunif(0, 2); k ~ dbern(0.4); r ~ dgamma(4, 2); N ~ dpois(r); "
        + three(
            "b[i] ~ dnorm(m + k, t)",
            "z[i] ~ dbern(0.7)",
            "y[i] ~ dbin(z[i] * ilogit(b[i] - step(e - 1)), N + 1)",
        )
        + "; new ~ dnorm(z[1] + b[1], r)",
        {"b": "NUTS", "e": "slice", "k": "enumeration", "z": "summed out", "N": "slice"},
    ),
]
