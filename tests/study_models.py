"""Small models that between them use every kind of update."""

import numpy as np

GROUPS = """model {
  for (j in 1:8) { y[j] ~ dnorm(theta[j], 1 / (s[j] * s[j]))  theta[j] ~ dnorm(mu, tau) }
  mu ~ dnorm(0, 0.001)  tau ~ dgamma(0.01, 0.01)
  next ~ dnorm(mu, tau)
}"""
LOGISTIC = """model {
  for (i in 1:5) { r[i] ~ dbin(p[i], 20)  logit(p[i]) <- a + b * x[i] + e[i]  e[i] ~ dnorm(0, 4) }
  a ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)
}"""
MIXTURE = """model {
  for (i in 1:6) { z[i] ~ dcat(w[])  y[i] ~ dnorm(m[z[i]], 1) }
  w[1:2] ~ ddirch(one[])  m[1] ~ dnorm(-2, 1)  m[2] ~ dnorm(2, 1)
}"""
ROUGH = """model {
  for (i in 1:6) { y[i] ~ dpois(1 + 4 * step(i - change)) }
  change ~ dunif(0, 7)
  n ~ dpois(12)  k ~ dbin(0.5, n)
}"""
MATRIX = """model {
  for (i in 1:3) { y[i, 1:2] ~ dmnorm(mu[], P[,]) }
  mu[1] ~ dnorm(0, 1)  mu[2] ~ dnorm(0, 1)  P[1:2, 1:2] ~ dwish(R[,], 3)
  S[1:2, 1:2] <- inverse(P[,])
}"""
RIDGE = """model {
  u ~ dbin(p, U)  m ~ dbin(p, 800)  p ~ dbeta(1, 1)  size ~ dunif(0, 20)  U <- round(exp(size))
}"""
TOPICS = """model {
  for (k in 1:2) { phi[k, 1:6] ~ ddirch(small[])  theta[k, 1:2] ~ ddirch(small[1:2]) }
  for (d in 1:2) { for (n in 1:8) { z[d, n] ~ dcat(theta[d,])  w[d, n] ~ dcat(phi[z[d, n],]) } }
}"""

MODELS = {
    "groups": (GROUPS, {"y": [28, 8, -3, 7, -1, 1, 18, 12], "s": [15, 10, 16, 11, 9, 11, 10, 18]}),
    "logistic": (LOGISTIC, {"r": [2, 6, 9, 15, 18], "x": [-2, -1, 0, 1, 2]}),
    "mixture": (MIXTURE, {"y": [-2.5, -1.7, 0.1, 1.9, 2.2, 2.8], "one": [1, 1]}),
    "rough": (ROUGH, {"y": [0, 1, 1, 6, 4, 5], "k": 7}),
    "matrix": (MATRIX, {"y": [[0.1, 0.5], [1.2, np.nan], [-0.4, 0.2]], "R": np.eye(2)}),
    "ridge": (RIDGE, {"u": 9000, "m": 30}),
    "topics": (TOPICS, {"w": [[1, 2, 3, 1] * 2, [4, 5, 6, 6] * 2], "small": [0.1] * 6}),
}
SHORT = {"chains": 2, "burnin": 300, "draws": 60, "seed": 5}


def same_draws(a, b):
    assert a.draws.columns.labels == b.draws.columns.labels
    assert (a.draws.start, a.draws.thin) == (b.draws.start, b.draws.thin)
    np.testing.assert_array_equal(a.draws.values, b.draws.values)
    assert a.draws.divergences == b.draws.divergences
