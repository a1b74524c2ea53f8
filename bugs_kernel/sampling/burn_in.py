"""A chain's burn-in: getting near the posterior, tuning, and adding updates where it is slow."""

from __future__ import annotations

from collections.abc import Callable

from bugs_kernel.algebra.graph import Floats
from bugs_kernel.engine.runner import NO_TAP, SWEEPS, Tap
from bugs_kernel.planner.updates import WINDOW_ENDS
from bugs_kernel.sampling.chain import CONTEST_WINDOW, Chain
from bugs_kernel.sampling.contest import Contest
from bugs_kernel.sampling.mixing import Stretch, slow_columns

ALL_WINDOWS = range(len(WINDOW_ENDS))
MOST_ADDED = 4  # Extras a window. Where more unknowns are slow, they share a cause.
MOST_FRESH_STARTS, LONGEST_FRESH_START = 2, 1000


def _get_near(chain: Chain) -> None:
    chain.begin(0)
    chain.approach()
    for update in chain.updates:
        if update.stranded and update.stranded(chain.memory) and not chain.stopped:
            chain.plan.rescue(update).run(chain.memory)
            chain.begin(0)
            chain.approach()
        if chain.guessed and update.explore and update.explore(chain.memory):
            chain.begin(0)
            chain.approach()
    chain.begin(0)


def _add_extras(chain: Chain, watched: Floats) -> bool:
    slow = [k for k in slow_columns(watched) if k not in chain.extras] if watched.size else []
    for extra in sorted(slow[:MOST_ADDED]):
        chain.use_extra(extra)
    return bool(slow)


def _contest(chain: Chain, stretch: Stretch, watched: Floats) -> Contest:
    first = len(chain.rates)
    if _add_extras(chain, watched):
        trial = chain.trial()
        later, _ = trial.run_window(
            CONTEST_WINDOW, len(stretch.rows) * stretch.every, NO_TAP, first
        )
        if trial.is_sound:
            chain.become(trial)
            stretch = later._replace(gradients=stretch.gradients)
    return Contest(chain, stretch)


def _finish_judging(chain: Chain, stretch: Stretch, watched: Floats, sweeps: int) -> None:
    """A rival that finds a far likelier place shows that the tuning so far was for a wrong one."""
    contest = _contest(chain, stretch, watched)
    for attempt in range(MOST_FRESH_STARTS):
        leader = contest.far_ahead() or (None if attempt else contest.mistuned())
        if leader is None:
            break
        fresh = leader.untuned()
        _get_near(fresh)
        for number in range(CONTEST_WINDOW + 1):
            until = round(WINDOW_ENDS[number] * min(sweeps, LONGEST_FRESH_START))
            stretch, watched = fresh.run_window(number, until, NO_TAP)
            if not fresh.is_sound:
                return
            if number < CONTEST_WINDOW:
                _add_extras(fresh, watched)
        chain.become(fresh)
        contest = _contest(chain, stretch, watched)
    contest.decide()


def burn_in(
    chain: Chain, sweeps: int, monitors: Tap, check: Callable[[Chain], None], windows: range
) -> None:
    """Run some of the windows. `check` raises if the chain has gone wrong."""
    if windows.start:
        chain.control[SWEEPS] = round(WINDOW_ENDS[windows.start - 1] * sweeps)
    else:
        chain.rates = [1.0] * len(chain.rates)  # An interrupted burn-in may have changed them.
        _get_near(chain)
    for number in windows if chain.plan.needs_tuning else windows[-1:]:
        stretch, watched = chain.run_window(number, round(WINDOW_ENDS[number] * sweeps), monitors)
        check(chain)
        if chain.stopped:
            return
        if number == CONTEST_WINDOW:
            _finish_judging(chain, stretch, watched, sweeps)
        else:
            _add_extras(chain, watched)
