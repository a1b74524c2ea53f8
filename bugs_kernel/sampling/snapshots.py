"""Chains as plain arrays, and back.

The arrays mean something only to the very programs that filled them, so a state carries a
fingerprint of those programs. It also names the machine, since another may round differently.
"""

from __future__ import annotations

import hashlib
import platform
from collections.abc import Mapping, Sequence
from typing import Any

import numba
import numpy as np
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from bugs_kernel.algebra.assembly import ZERO_SLOT
from bugs_kernel.algebra.graph import Flags
from bugs_kernel.engine.cache import PACKAGE
from bugs_kernel.engine.compiler import MOST_OPS
from bugs_kernel.engine.runner import NO_TAP
from bugs_kernel.planner.plan import Plan
from bugs_kernel.planner.updates import MOST_RATES
from bugs_kernel.sampling.burn_in import ALL_WINDOWS
from bugs_kernel.sampling.chain import Chain
from bugs_kernel.sampling.contest import LEAST_RATE, MOST_REPEATS

State = Mapping[str, NDArray[Any]]
Arrays = dict[str, NDArray[Any]]

SAMPLING_LAYERS = "engine", "algebra", "library", "graph", "planner", "sampling"
PARTS = "memory", "streams", "extras", "variants", "rates"
TRIAL_SWEEPS = 8


class Unfit(Exception):
    """A state that these programs did not make."""


def _source_digest() -> bytes:
    files = (file for layer in SAMPLING_LAYERS for file in sorted((PACKAGE / layer).glob("*.py")))
    return hashlib.sha256(
        b"".join(file.read_bytes().replace(b"\r", b"") for file in files)
    ).digest()


# Read now, so that it is of the code that was imported, even after an upgrade.
SOURCE_DIGEST = _source_digest()


def fingerprint(plan: Plan) -> str:
    digest = hashlib.sha256(SOURCE_DIGEST)
    for update in [*plan.updates, *(each for extra in plan.built.values() for each in extra)]:
        for code in update.refresh, update.restart, *update.variants:
            # Ops are numbered in the order that they were defined, which the user has a hand in.
            digest.update(np.maximum(code, MOST_OPS).tobytes())
    # Constants that were worked out on another processor may differ in their last bits.
    with np.errstate(over="ignore"):
        constants = np.nan_to_num(plan.shop.assembler.memory().astype(np.float32))
    digest.update(constants.tobytes())
    return digest.hexdigest()


def machine() -> str:
    """Equal for machines on which the same programs give the same bits."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    traits = numba.__version__, processor, platform.libc_ver()
    return hashlib.sha256(repr(traits).encode()).hexdigest()


def _saved_chain(chain: Chain, prefix: str) -> Arrays:
    return {
        f"{prefix}memory": chain.plan.shop.assembler.memory(chain.memory),
        f"{prefix}streams": np.stack([chain.forward_stream, chain.watch_stream]),
        f"{prefix}extras": np.array(chain.extras, np.int64),
        f"{prefix}variants": np.array(chain.variants, np.int64),
        f"{prefix}rates": np.array(chain.rates, float),
    }


def saved(
    plan: Plan, counters: list[int], chains: list[Chain], anchors: dict[int, list[Chain]]
) -> Arrays:
    state = {
        "fingerprint": np.array(fingerprint(plan)),
        "machine": np.array(machine()),
        "counters": np.array(counters, np.int64),
        "built": np.array(list(plan.built), np.int64),
        "anchors": np.array(list(anchors), np.int64),
    }
    for moment, group in {"now": chains, **{str(at): each for at, each in anchors.items()}}.items():
        for number, chain in enumerate(group):
            state |= _saved_chain(chain, f"{moment}.{number}.")
    return state


def _array(state: State, name: str, like: NDArray[Any]) -> NDArray[Any]:
    found = state.get(name)
    if found is None or found.shape != like.shape or found.dtype != like.dtype:
        raise Unfit(name)
    return found


def _numbers(state: State, name: str, below: int = 2**62) -> list[int]:
    found = state.get(name)
    if found is None or found.ndim != 1 or found.dtype.kind != "i":
        raise Unfit(name)
    if ((found < 0) | (found >= below)).any():
        raise Unfit(name)
    return found.tolist()


def _changeable(fresh: Chain) -> Flags:
    """The slots that start empty or that a short trial run changes.

    The rest are constants, such as the sizes of tables. Ops trust those, so no file may set them.
    """
    trial, start = fresh.copy(), fresh.plan.shop.assembler.memory()
    trial.memory = fresh.plan.shop.assembler.memory(fresh.memory)
    trial.begin(0)
    for extra in fresh.plan.built:
        if extra not in trial.extras:
            trial.use_extra(extra)
    changeable = start == 0.0
    for sweeps in range(TRIAL_SWEEPS + 1):
        trial.run(sweeps, NO_TAP)
        changeable |= trial.memory.view(np.int64) != start.view(np.int64)
    changeable[ZERO_SLOT] = False
    return changeable


def _restored_chain(fresh: Chain, state: State, prefix: str, changeable: Flags) -> Chain:
    plan, chain = fresh.plan, fresh.copy()
    chain.memory = plan.shop.assembler.memory()
    np.copyto(chain.memory, _array(state, f"{prefix}memory", chain.memory), where=changeable)
    streams = np.stack([fresh.forward_stream, fresh.watch_stream])
    chain.forward_stream, chain.watch_stream = _array(state, f"{prefix}streams", streams).copy()
    chain.extras = _numbers(state, f"{prefix}extras")
    chain.variants = _numbers(state, f"{prefix}variants")
    if not set(chain.extras) <= set(plan.built) or len(chain.variants) != len(chain.updates):
        raise Unfit(prefix)
    if any(k >= len(u.variants) for k, u in zip(chain.variants, chain.updates, strict=True)):
        raise Unfit(prefix)
    rates = _array(state, f"{prefix}rates", np.zeros(len(chain.variants)))
    chain.rates = rates.tolist()
    if not ((rates >= LEAST_RATE) & (rates <= MOST_REPEATS)).all() or len({*rates}) > MOST_RATES:
        raise Unfit(prefix)
    counts = [u.divergence_slot for u in chain.updates if u.divergence_slot is not None]
    if not np.isfinite([*chain.memory[counts], np.abs(chain.state).max(initial=0.0)]).all():
        raise Unfit(prefix)
    return chain


def restored(
    plan: Plan, state: State, fresh: list[Chain]
) -> tuple[list[int], list[Chain], dict[int, list[Chain]]]:
    """The counters, chains and anchors. Raises `Unfit` unless the state is this plan's."""
    for extra in _numbers(state, "built", len(plan.extras)):
        plan.extra_updates(extra)
    counters = _numbers(state, "counters")
    if str(state.get("fingerprint")) != fingerprint(plan) or len(counters) != 4:
        raise Unfit("fingerprint")
    iteration, warmed_up, _, next_window = counters
    if next_window not in ALL_WINDOWS:
        raise Unfit("counters")
    changeable = _changeable(fresh[0])

    def group(moment: object) -> list[Chain]:
        return [
            _restored_chain(chain, state, f"{moment}.{number}.", changeable)
            for number, chain in enumerate(fresh)
        ]

    if not ran_here(state):
        # The chains can go on, but this machine would not retrace their steps.
        return [iteration, warmed_up, False, next_window], group("now"), {}
    return counters, group("now"), {at: group(at) for at in _numbers(state, "anchors")}


def ran_here(state: State) -> bool:
    return str(state.get("machine")) == machine()


def _moved(state: State, old: int, new: int) -> Arrays:
    moments = "now", *state["anchors"].tolist()
    return {f"{at}.{new}.{part}": state[f"{at}.{old}.{part}"] for at in moments for part in PARTS}


def _shared(state: State) -> Arrays:
    return {name: array for name, array in state.items() if "." not in name}


def one_chain(state: State, chain: int) -> Arrays:
    """The state of a sampler that has only this chain."""
    return _shared(state) | _moved(state, chain, 0)


def side_by_side(states: Sequence[State]) -> Arrays:
    """The state of one sampler, from those of its chains, which ran apart for equally long."""
    whole = _shared(next((state for state in states if not ran_here(state)), states[0]))
    for chain, state in enumerate(states):
        whole |= _moved(state, 0, chain)
    return whole
