"""The wait for a first answer: after an edit, and after installing."""

import compileall
import dataclasses
import functools
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import bugs_kernel
from benchmarks import cases, engines
from benchmarks.options import Options
from benchmarks.tables import Ratio, Table

DRAWS = 1000
FIRST_MODEL = "hierarchical-logistic"
FIRST_SCRIPT = """
import sys
from pathlib import Path
import bugs_kernel as bugs
folder, (burnin, draws, seed) = Path(sys.argv[1]), map(int, sys.argv[2:])
fit = bugs.sample(folder / "model.bug", folder / "data.txt", None, None, 2, burnin, draws, 1, seed)
print(fit["alpha"].mean())
# The process that fills the rest of the cache has run beside us, but must not slow the next timing.
import psutil
for child in psutil.Process().children(recursive=True):
    child.kill()
"""
CHANGES_OF_PRIOR = (
    (r"dnorm\(0, ([\d.E-]+)\)", r"dt(0, \1, 4)"),
    (r"dunif\(0, 1\)|dbeta\(1, 1\)", "dbeta(2, 2)"),
    (r"dunif\(0, (\d+)\)", r"dnorm(0, 1) T(0, \1)"),
    (r"ddirch\((\w+)\[\]\)", r"ddirch(2 * \1[])"),
)


def edited(model: str) -> str:
    """The model with one prior changed, so that it has to be planned anew."""
    for old, new in CHANGES_OF_PRIOR:
        changed, count = re.subn(old, new, model, count=1)
        if count:
            return changed
    raise ValueError("The model has no prior that CHANGES_OF_PRIOR can change.")


def edit(options: Options) -> Table:
    engines.call([sys.executable, "-m", "bugs_kernel.warm"])
    length = options.length(DRAWS)
    method = (
        "With the op cache full, a model is run and one of its priors is changed. Its"
        f" first run of two chains of {length.burnin:,} + {length.draws:,} iterations is set"
        f" against the best of {options.repeats} reruns."
    )
    table = Table("After an edit", method, "Model", "first s", "rerun s", "first / rerun")
    for name in options.models:
        with table.attempt(name):
            case = options.case(name)
            engines.ours(case, engines.Length(20, 20))
            case = dataclasses.replace(case, model=edited(case.model))
            first, *reruns = (
                engines.ours(case, length).seconds for _ in range(options.repeats + 1)
            )
            table.add(name, first, min(reruns), Ratio(first / min(reruns)))
    table.add_summary()
    return table


def _cold_then_warm(command: list[object]) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        caches = dict.fromkeys(("BUGS_KERNEL_CACHE", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), cache)
        caches |= {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "BUGS_KERNEL_WARM": "1"}
        return [engines.call(command, caches) for _ in range(2)]


def first(options: Options) -> Table:
    case, length = options.case(FIRST_MODEL), options.length(DRAWS)
    method = (
        f"A new Python process imports the package and samples {FIRST_MODEL}: two chains of"
        f" {length.burnin:,} + {length.draws:,} iterations. The first time, every cache of compiled"
        f" code is empty. Best of {options.repeats}."
    )
    # As pip does for an installed package, and has done for the peer.
    compileall.compile_dir(Path(bugs_kernel.__file__).parent, quiet=1)
    headings = "Process", "PyMC + nutpie s", "our s", "ours / theirs"
    table = Table("The first answer ever", method, *headings)

    def best(timed: Callable[[], list[float]]) -> list[float]:
        tries = [timed() for _ in range(options.repeats)]
        return [min(seconds) for seconds in zip(*tries, strict=True)]

    with tempfile.TemporaryDirectory() as scratch, table.attempt(FIRST_MODEL):
        folder = cases.write(case, Path(scratch))
        peer = engines.nutpie_command(str(options.nutpie_python), folder, length)
        measure = functools.partial(best, lambda: _cold_then_warm(peer))
        theirs = options.recall("nutpie's first answer", case, length, measure)
        script = [sys.executable, "-c", FIRST_SCRIPT, folder, *vars(length).values()]
        ours = best(lambda: _cold_then_warm(script))
        for name, their, our in zip(("First", "Second"), theirs, ours, strict=True):
            table.add(name, their, our, Ratio(our / their))
    return table
