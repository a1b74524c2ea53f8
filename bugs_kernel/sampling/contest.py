"""Late in burn-in, trying other ways to sweep beside one that has proved dear.

A way's merit is its independent draws for its work. Two ways share the time in proportion to their
merits, which loses at most a sixth to the better one, and treats chains alike in a near tie.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_kernel.algebra.assembly import evaluate
from bugs_kernel.engine.runner import NO_TAP
from bugs_kernel.engine.work import TOTAL, tallying_addresses
from bugs_kernel.planner.updates import WINDOW_ENDS
from bugs_kernel.sampling.chain import CONTEST_WINDOW, Chain
from bugs_kernel.sampling.mixing import Stretch, slowness

TALLIED_SWEEPS, TRIAL_SWEEPS, LONGEST_TRIAL = 24, 400, 8.0
DEAR, DEAR_IF_SUMMED = 100.0, 25.0  # Gradients for an independent draw.
LONG_PATH, MISTUNED_PATH = 16.0, 150.0
SLOW, BRISK = 14.0, 6.0  # Sweeps for an independent draw.
# A loser that has the planner's vote keeps some time, as it may reach what a trial never saw.
MOST_ADVANTAGE, LEAST_ADVANTAGE, PLANNERS_VOTE = 8.0, 0.35, 2.0
ADDED_RATES = 0.5 ** np.arange(5)
FAR_HIGHER, MOST_TINY_COUNTS = 5.0, 25
LEAST_RATE, MOST_REPEATS = 1e-4, 32


class Entrant(NamedTuple):
    """A chain set to sweep in one way: how it mixed, its work a sweep, and if the way is whole."""

    chain: Chain
    stretch: Stretch
    work: float
    alone: bool = False


def _work(chain: Chain, gradients: float = 0.0) -> float:
    """Of a sweep. Paths vary in length, so one that averaged more `gradients` is scaled up."""
    trial, table = chain.trial(), tallying_addresses()
    trial.run(TALLIED_SWEEPS, NO_TAP, addresses=table)
    taken = (trial.gradients - chain.gradients) / TALLIED_SWEEPS
    work = max(1.0, table[TOTAL] / TALLIED_SWEEPS)  # An interrupted chain does none.
    return float(work * max(1.0, gradients / max(taken, 1.0)))


def _has_many_tiny_counts(chain: Chain, extra: int) -> bool:
    """Each may end a relaxed path at a wall."""
    plan = chain.plan
    counts = chain.memory[plan.shop.assembler.slots(plan.extras[extra].choice.keys)]
    return bool(((counts == 0.0) | (counts == 1.0)).sum() > MOST_TINY_COUNTS)


def _rivals(chain: Chain, stretch: Stretch) -> list[int]:
    """The extras that stand a chance."""
    plan = chain.plan
    if (plan.gibbs is None and plan.relaxed is None) or not stretch.rows.size:
        return []
    slow, found = slowness(stretch).max(), []
    if plan.gibbs is not None:
        with plan.lock:
            summed = plan.unsummed.discrete.sum() > plan.joint.discrete.sum()
            growth = len(plan.joint.order) / len(plan.unsummed.order) if summed else 1.0
        cost = slow * stretch.gradients * growth
        if cost > DEAR_IF_SUMMED if summed else cost > DEAR and stretch.gradients > LONG_PATH:
            found.append(plan.gibbs)
    if plan.relaxed is not None and slow > BRISK and not _has_many_tiny_counts(chain, plan.relaxed):
        found.append(plan.relaxed)
    return [extra for extra in found if extra not in chain.extras]


def _audition(held: Entrant, extra: int) -> Entrant | None:
    """A copy of the chain with the extra, after a burn-in of the extra's own."""
    chain, first, sweeps = held.chain.trial(), len(held.chain.rates), TRIAL_SWEEPS
    chain.use_extra(extra)
    if len(chain.rates) == first:
        return None
    chain.approach(first)
    if alone := extra == chain.plan.gibbs:
        chain.rates[:first] = [0.0] * first
        sweeps = round(sweeps * np.clip(held.work / _work(chain), 1.0, LONGEST_TRIAL))
    for number in range(CONTEST_WINDOW + 1):
        stretch, _ = chain.run_window(number, round(WINDOW_ENDS[number] * sweeps), NO_TAP, first)
        if not chain.is_sound:
            return None
    return Entrant(chain, stretch, _work(chain), alone)


def _watch(chain: Chain, sweeps: int) -> Stretch | None:
    """A stretch of a copy of the chain, with no retuning."""
    trial = chain.trial()
    stretch, _ = trial.run_window(CONTEST_WINDOW, sweeps, NO_TAP, len(trial.rates))
    return stretch if trial.is_sound else None


def _occasional(rate: float) -> float:
    """At most once a sweep, and so once in a whole number of them."""
    return 1.0 / max(1, round(1.0 / max(rate, LEAST_RATE)))


def _pace_extras(held: Entrant) -> bool:
    """Run the chain's extras less often, if they cost more than they bring."""
    chain, plain, first = held.chain, held.chain.trial(), len(held.chain.plan.updates)
    plain.rates[first:] = [0.0] * len(plain.rates[first:])
    work = _work(plain, held.stretch.gradients)
    if held.work < (1.0 + LEAST_ADVANTAGE) * work:
        return False
    if not (trial := _watch(plain, len(held.stretch.rows) * held.stretch.every)):
        return False
    without, with_them = slowness(trial, held.stretch).max(axis=1)
    advantage = PLANNERS_VOTE * without * work / (with_them * held.work)
    rate = _occasional(max(advantage, 1.0 / MOST_ADVANTAGE) * work / (held.work - work))
    chain.rates[first:] = [rate] * len(plain.rates[first:])
    return rate < 1.0


class Share(NamedTuple):
    """The rates for a rival and for all the other updates, and the work for an independent draw."""

    rate: float
    others: float
    cost: float


def _share_as_addition(held: Entrant, rival: Entrant) -> Share | None:
    """The rate that serves the slowest probe best. Some may gain nothing, and so set a limit."""
    # Counts on a ridge take long to show how slow they are, and their sweeps are cheap.
    longer = _watch(held.chain, round(TRIAL_SWEEPS * min(rival.work / held.work, LONGEST_TRIAL)))
    before, after = 1.0 / slowness(longer or held.stretch, rival.stretch)
    slowest = 1.0 / (before + np.outer(ADDED_RATES, after - before)).min(axis=1)
    costs = slowest * (held.work + ADDED_RATES * (rival.work - held.work))
    # A slow chain may look brisk for a while, so a rival that is plainly brisk gets the benefit.
    doubt = np.clip(slowest[0] / SLOW, 1.0 / PLANNERS_VOTE, PLANNERS_VOTE)
    pays = costs.min() * doubt < held.work / before.min()
    rate = ADDED_RATES[costs <= max(doubt, 1.0) * costs.min()].min()
    return Share(float(rate), 1.0, costs.min()) if pays else None


def _share_as_alternative(held: Entrant, rival: Entrant) -> Share | None:
    slow, its_slow = slowness(held.stretch, rival.stretch).max(axis=1)
    advantage = slow * held.work / (its_slow * rival.work)
    if advantage < LEAST_ADVANTAGE:
        return None
    turns, cost = min(advantage, MOST_ADVANTAGE) * held.work / rival.work, its_slow * rival.work
    if turns <= 1.0:
        return Share(_occasional(turns), 1.0, cost)
    # A cheap sweep is repeated, so that the same number of draws is worth as much as before.
    enough = 1.0 / (max(slow, BRISK) * (1.0 / its_slow + 1.0 / (turns * slow)))
    repeats = float(round(np.clip(enough, 1.0, min(turns, MOST_REPEATS))))
    return Share(repeats, _occasional(repeats / turns), cost)


def _admit(held: Entrant, rivals: list[Entrant]) -> None:
    """Give the best of the rivals its share of the chain's time, if it deserves any."""
    offers = [
        (share, rival.chain)
        for rival in rivals
        if (share := (_share_as_alternative if rival.alone else _share_as_addition)(held, rival))
    ]
    if offers:
        share, winner = min(offers, key=lambda offer: offer[0].cost)
        kept = [_occasional(share.others * rate) for rate in held.chain.rates]
        held.chain.become(winner)
        held.chain.rates = kept + [share.rate] * (len(winner.rates) - len(kept))


def _height(chain: Chain) -> float:
    joint = chain.plan.joint
    with chain.plan.lock:
        return float(evaluate(joint.value(joint.terms), joint.unknowns.node, chain.state).sum())


class Contest:
    """The trials that a chain's `latest` window calls for, which are often none."""

    def __init__(self, chain: Chain, latest: Stretch) -> None:
        extras = _rivals(chain, latest)
        work = _work(chain, latest.gradients) if extras or chain.extras else 0.0
        held = Entrant(chain, latest, work)
        paced = bool(chain.extras) and _pace_extras(held)
        self._held = held._replace(work=_work(chain, latest.gradients)) if paced else held
        self._rivals = [found for extra in extras if (found := _audition(self._held, extra))]

    def far_ahead(self) -> Chain | None:
        """A rival's chain, if the density where it ended is higher than chance would make it."""
        chain = self._held.chain
        least = _height(chain) + FAR_HIGHER * (2.0 + len(chain.state) ** 0.5) if self._rivals else 0
        return next(
            (each.chain for each in self._rivals[::-1] if _height(each.chain) > least), None
        )

    def mistuned(self) -> Chain | None:
        """The chain of Gibbs sweeps that beat very long paths, whose tuning may be at fault."""
        held, long = self._held, self._held.stretch.gradients > MISTUNED_PATH
        winners = (
            each for each in self._rivals if each.alone and _share_as_alternative(held, each)
        )
        return next((each.chain for each in winners), None) if long else None

    def decide(self) -> None:
        _admit(self._held, self._rivals)
