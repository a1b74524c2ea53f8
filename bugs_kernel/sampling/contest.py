"""Late in burn-in, trying other ways to sweep beside one that has proved dear.

A way's merit is its independent draws for its work. Two ways share the time in proportion to their
merits, which loses at most a sixth to the better one, and treats chains alike in a near tie.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bugs_kernel.engine.runner import NO_TAP
from bugs_kernel.engine.work import TOTAL, tallying_addresses
from bugs_kernel.planner.plan import Plan
from bugs_kernel.planner.updates import LAST_WINDOW, WINDOW_ENDS
from bugs_kernel.sampling.mixing import Stretch, slowness

if TYPE_CHECKING:
    from bugs_kernel.sampling.chain import Chain

CONTEST_WINDOW = LAST_WINDOW - 1
TALLIED_SWEEPS, TRIAL_SWEEPS, LONGEST_TRIAL = 24, 400, 8.0
DEAR, DEAR_IF_SUMMED = 100.0, 25.0  # Gradients for an independent draw.
LONG_PATH = 16.0
SLOW, SURE, BRISK = 12.0, 12.0, 5.0  # Sweeps for an independent draw.
# A loser that has the planner's vote keeps some time, as it may reach what a trial never saw.
MOST_ADVANTAGE, LEAST_ADVANTAGE, PLANNERS_VOTE = 8.0, 0.35, 2.0
LEAST_RATE, MOST_REPEATS = 1e-4, 32


class Entrant(NamedTuple):
    """A chain set to sweep in one way: how it mixed, its work a sweep, and if the way is whole."""

    chain: Chain
    stretch: Stretch
    work: float
    alone: bool = False


def _work(chain: Chain, gradients: float = 0.0) -> float:
    """Of a sweep. Paths vary in length, so one that averaged more `gradients` is scaled up."""
    trial, table = chain.copy(), tallying_addresses()
    trial.run(TALLIED_SWEEPS, NO_TAP, addresses=table)
    taken = (trial.gradients - chain.gradients) / TALLIED_SWEEPS
    return float(table[TOTAL]) / TALLIED_SWEEPS * max(1.0, gradients / max(taken, 1.0))


def _rivals(plan: Plan, stretch: Stretch) -> list[int]:
    """The extras that stand a chance."""
    if plan.gibbs is None and plan.relaxed is None:
        return []
    [slow], found = slowness(stretch), []
    if plan.gibbs is not None:
        with plan.lock:
            summed = plan.unsummed.discrete.sum() > plan.joint.discrete.sum()
            growth = len(plan.joint.order) / len(plan.unsummed.order) if summed else 1.0
        cost = slow * stretch.gradients * growth
        if cost > DEAR_IF_SUMMED if summed else cost > DEAR and stretch.gradients > LONG_PATH:
            found.append(plan.gibbs)
    if plan.relaxed is not None and slow > SLOW:
        found.append(plan.relaxed)
    return found


def _audition(held: Entrant, extra: int) -> Entrant | None:
    """A copy of the chain with the extra, after a burn-in of the extra's own."""
    chain, first, sweeps = held.chain.copy(), len(held.chain.rates), TRIAL_SWEEPS
    chain.use_extra(extra)
    if len(chain.rates) == first:
        return None
    if alone := extra == chain.plan.gibbs:
        chain.rates[:first] = [0.0] * first
        sweeps = round(sweeps * np.clip(held.work / _work(chain), 1.0, LONGEST_TRIAL))
    for number in range(CONTEST_WINDOW + 1):
        stretch, _ = chain.run_window(number, round(WINDOW_ENDS[number] * sweeps), NO_TAP, first)
        if held.chain.stopped or not np.isfinite(chain.state).all():
            return None
    return Entrant(chain, stretch, _work(chain), alone)


def _occasional(rate: float) -> float:
    """At most once a sweep, and so once in a whole number of them."""
    return 1.0 / max(1, round(1.0 / max(rate, LEAST_RATE)))


def _pace_extras(held: Entrant) -> bool:
    """Run the chain's extras less often, if they cost more than they bring."""
    chain, plain, first = held.chain, held.chain.copy(), len(held.chain.plan.updates)
    plain.rates[first:] = [0.0] * len(plain.rates[first:])
    work = _work(plain, held.stretch.gradients)
    if held.work < PLANNERS_VOTE * work:
        return False
    length = len(held.stretch.rows) * held.stretch.every
    trial, _ = plain.run_window(CONTEST_WINDOW, length, NO_TAP, len(plain.rates))
    without, with_them = slowness(trial, held.stretch)
    advantage = PLANNERS_VOTE * without * work / (with_them * held.work)
    rate = _occasional(max(advantage, 1.0 / MOST_ADVANTAGE) * work / (held.work - work))
    chain.rates[first:] = [rate] * len(plain.rates[first:])
    return rate < 1.0


def _admit(held: Entrant, rivals: list[Entrant]) -> bool:
    """Give the best of the rivals its share of the chain's time, if it deserves any."""
    slow, *slows = slowness(held.stretch, *(each.stretch for each in rivals))
    best = int(np.argmin([s * each.work for s, each in zip(slows, rivals, strict=True)]))
    rival, its_slow = rivals[best], slows[best]
    advantage = slow * held.work / (its_slow * rival.work)
    if advantage < LEAST_ADVANTAGE or not (rival.alone or (advantage > 1.0 and its_slow < SURE)):
        return False
    if rival.alone:
        turns = min(advantage, MOST_ADVANTAGE) * held.work / rival.work
    else:
        turns = min(1.0, advantage * held.work / max(rival.work - held.work, 1.0))
    rate, own_rate = _occasional(turns), 1.0
    if turns > 1.0:
        # A cheap sweep is repeated, so that the same number of draws is worth as much as before.
        enough = 1.0 / (max(slow, BRISK) * (1.0 / its_slow + 1.0 / (turns * slow)))
        rate = float(round(np.clip(enough, 1.0, min(turns, MOST_REPEATS))))
        own_rate = _occasional(rate / turns)
    kept = [_occasional(own_rate * each) for each in held.chain.rates]
    held.chain.become(rival.chain)
    held.chain.rates = kept + [rate] * (len(rival.chain.rates) - len(kept))
    return True


def hold_contest(chain: Chain, latest: Stretch) -> bool:
    """Returns whether the chain's sweep was changed."""
    extras = _rivals(chain.plan, latest)
    if not extras and not chain.extras:
        return False
    held = Entrant(chain, latest, _work(chain, latest.gradients))
    paced = bool(chain.extras) and _pace_extras(held)
    held = held._replace(work=_work(chain, latest.gradients)) if paced else held
    rivals = [found for extra in extras if (found := _audition(held, extra))]
    return (bool(rivals) and _admit(held, rivals)) or paced
