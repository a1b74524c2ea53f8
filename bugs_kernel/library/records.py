"""What the library states about a distribution or a function.

Formulas take and return `Value`s whose first axis is the plate (of its full size, or 1), followed
by the axes of a vector or matrix. Derivatives, conjugacy and fusion all follow from the formulas.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bugs_kernel.algebra.graph import Flags
from bugs_kernel.algebra.primitives import Random
from bugs_kernel.algebra.values import Like, Value, add
from bugs_kernel.language.syntax import Dialect
from bugs_kernel.library import truncation
from bugs_kernel.library.domains import ANY, INF, ArgumentError, Domain, conform

Formula = Callable[..., Value]


@dataclass(frozen=True)
class Constraint:
    """A map between a constrained vector or matrix and free coordinates, shaped (plate, free).

    `constrain(u, *parameters)` gives the value and the log Jacobian, and
    `unconstrain(x, *parameters)` gives u. For a discrete distribution u is whole and has the
    support of x's own elements. `total(*parameters)` is what a vector sums to, if that is fixed.
    """

    constrain: Callable[..., tuple[Value, Like]]
    unconstrain: Callable[..., Value]
    total: Callable[..., Like] | None = None


class Condition(NamedTuple):
    """A clause for a message, and a formula with one result a row."""

    words: str
    test: Formula


@dataclass(frozen=True, eq=False)
class Entry:
    """`engines` has W, O and J for the programs that know the name. Where one call has two
    meanings there are two entries, and `reading` says whose each is."""

    name: str
    domains: Mapping[str, Domain]
    about: str
    engines: str = "WOJ"
    aliases: tuple[str, ...] = ()
    reading: Dialect | None = None
    variadic: bool = False

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.domains)

    @property
    def ranks(self) -> tuple[int, ...]:
        """0, 1 or 2 for each parameter, or -1 where any shape will do."""
        return tuple(-1 if d.axes == "*" else len(d.axes) for d in self.domains.values())

    @property
    def signature(self) -> str:
        marks = {1: "[]", 2: "[,]"}
        names = [n + marks.get(r, "") for n, r in zip(self.domains, self.ranks, strict=True)]
        return f"{self.name}({', '.join(names + ['...'] * self.variadic)})"

    @property
    def help(self) -> str:
        return f"{self.signature}\n{self.about}"

    def takes(self, count: int) -> bool:
        return count == len(self.domains) or (self.variadic and count > len(self.domains))

    def _conformed(self, arguments: Sequence[Like]) -> tuple[list[Value], dict[str, int]]:
        values = [Value.of(argument) for argument in arguments]
        values = [value if value.ndim else value.reshape(1) for value in values]
        named = len(self.domains)
        shaped, sizes = conform(self.signature, self.domains, values[:named])
        return shaped + values[named:], sizes


@dataclass(frozen=True, eq=False, kw_only=True)
class Function(Entry):
    """`formula` is None for a function of the model itself, which the graph computes.

    The test of `caution` is non-zero for arguments at which the dialects disagree.
    """

    formula: Formula | None
    elementwise: bool = False
    caution: Condition | None = None

    def __call__(self, *arguments: Like) -> Value:
        """The result for arguments shaped (plate, ...). Raises `ArgumentError` if they misfit."""
        assert self.formula is not None
        return self.formula(*self.conform(*arguments))

    def conform(self, *arguments: Like) -> list[Value]:
        values = self._conformed(arguments)[0]
        for position, (name, domain) in enumerate(self.domains.items()):
            if domain.rule and not domain.holds(values[position].constants).all():
                raise ArgumentError(f"in {self.signature}, {name} {domain.words}.", position)
        return _aligned(self.name, values) if self.elementwise else values


def _aligned(name: str, values: list[Value]) -> list[Value]:
    """Arrays of one shape, with any single numbers ready to broadcast against them."""
    if all(value.ndim == 1 for value in values):
        return values
    shapes = [value.shape[1:] for value in values]
    shape = max(shapes, key=lambda each: (np.prod(each), len(each)))
    aligned = []
    for position, (value, own) in enumerate(zip(values, shapes, strict=True)):
        long_axes = [size for size in own if size != 1]
        if long_axes and long_axes != [size for size in shape if size != 1]:
            sizes = " and ".join(" by ".join(map(str, each)) for each in (shape, own))
            message = f"'{name}' works element by element, but its arguments have sizes {sizes}."
            raise ArgumentError(message, position)
        aligned.append(value.reshape(value.shape[0], *(shape if long_axes else [1] * len(shape))))
    return aligned


def elementwise(
    name: str,
    parameters: str,
    formula: Formula,
    about: str,
    engines: str = "WOJ",
    aliases: tuple[str, ...] = (),
) -> Function:
    domains = dict.fromkeys(parameters.split(), ANY)
    return Function(name, domains, about, engines, aliases, formula=formula, elementwise=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Distribution(Entry):
    """`formula(x, *parameters)` is the log density, and `limits` the support, or its formula.

    `axes` are the value's, in the letters of the domains. `conditions` tie parameters together,
    and `shape_of_value` (on x, then the parameters) ties x's elements together; their tests give
    0 or minus infinity. `examine` raises `ArgumentError` for faults in data such as a map's.
    `fractional` counts may be observed at any real value. `improper` says which rows have no
    finite mass. An `observable` distribution is that function of its parameters.

    `sample_between(random, lower, upper, *parameters)` is a quicker way to a truncated draw.
    `centre` gives a location and a precision (of log x for a positive x, of its log odds for a
    proportion, and of the free coordinates under a constraint), and `typical` a starting value.
    """

    formula: Formula
    limits: tuple[float, float] | Callable[..., tuple[Like, Like]] = (-INF, INF)
    axes: str = ""
    discrete: bool = False
    fractional: bool = False
    conditions: tuple[Condition, ...] = ()
    shape_of_value: Condition | None = None
    examine: Callable[..., object] | None = None
    improper: Callable[..., Flags] | None = None
    observable: Function | None = None
    tails: truncation.Tails | None = None
    sample: Formula | None = None
    sample_between: Formula | None = None
    constraint: Constraint | None = None
    centre: Callable[..., tuple[Value, Value]] | None = None
    typical: Formula | None = None

    def __post_init__(self) -> None:
        if self.sample is None and self.tails is not None:
            object.__setattr__(self, "sample", self._sample_by_inversion)

    @property
    def rank(self) -> int:
        return len(self.axes)

    def conform(self, *parameters: Like) -> tuple[list[Value], tuple[int, ...]]:
        """The parameters with their declared ranks, and the shape of one value."""
        values, sizes = self._conformed(parameters)
        if self.examine:
            self.examine(*values)
        return values, tuple(sizes[letter] for letter in self.axes)

    def support(self, *parameters: Value) -> tuple[Value, Value]:
        """Inclusive limits, which broadcast against x."""
        limits = self.limits(*parameters) if callable(self.limits) else self.limits
        lower, upper = (Value.of(limit) for limit in limits)
        ones = (1,) * (self.rank + 1)
        lower, upper = (end if end.ndim else end.reshape(*ones) for end in (lower, upper))
        return lower, upper

    def log_density(self, x: Value, *parameters: Value) -> Value:
        """For each row, given that x is in the support and the parameters are valid."""
        rows = max(value.shape[0] for value in (x, *parameters)) if x.shape[0] else 0
        return Value.of(self.formula(x, *parameters)).broadcast_to((rows,))

    def valid(self, *parameters: Value) -> Value:
        """0 or minus infinity, for each row or for all."""
        pairs = zip(self.domains.values(), parameters, strict=False)
        terms = [term for domain, value in pairs for term in domain.penalties(value)]
        terms += [condition.test(*parameters) for condition in self.conditions]
        return add(terms).folded() if terms else Value(np.zeros(1))

    def complaint(self, *numbers: ArrayLike) -> tuple[int | None, str] | None:
        """What is wrong with one row's parameters, given without a plate axis.

        That is the position of the one at fault, if it is a single one, and a clause such as
        "tau must be positive".
        """
        values = [Value.of(each)[None] for each in numbers]
        for position, (name, domain) in enumerate(self.domains.items()):
            value = values[position]
            if np.isnan(value.data).any() or not domain.holds(value.data).all():
                return position, f"{name} {domain.words}"
        broken = (c.words for c in self.conditions if c.test(*values).data.min() != 0.0)
        return next(((None, words) for words in broken), None)

    def proper(self, *parameters: Value) -> bool:
        return self.improper is None or not np.any(self.improper(*parameters))

    @property
    def log_cdf(self) -> Formula | None:
        """log P(X <= x), as a formula of any x and the parameters."""
        return self.tails and (lambda x, *p: truncation.log_tail(self, x, p, upper=False))

    @property
    def log_sf(self) -> Formula | None:
        """log P(X > x)."""
        return self.tails and (lambda x, *p: truncation.log_tail(self, x, p, upper=True))

    @property
    def quantile(self) -> Formula | None:
        """The least x with P(X <= x) >= p, as a formula of p and the parameters."""
        return self.tails and (lambda chance, *p: truncation.quantile(self, chance, p))

    def log_mass(self, lower: Like | None, upper: Like | None, *parameters: Value) -> Value | None:
        """log P(lower <= X <= upper), for each row or for all. None if it is not known."""
        return truncation.log_mass(self, lower, upper, parameters)

    def draw(
        self,
        random: Random,
        parameters: Sequence[Value],
        lower: Like | None = None,
        upper: Like | None = None,
    ) -> Value | None:
        """A draw within the limits for each row; None if there is no way to make one."""
        return truncation.draw(self, random, parameters, lower, upper)

    def _sample_by_inversion(self, random: Random, *parameters: Value) -> Value:
        return truncation.draw_by_inversion(self, random, parameters, None, None)
