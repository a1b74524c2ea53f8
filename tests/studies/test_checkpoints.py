import subprocess
import sys
import time

import numpy as np
import pytest
from study_models import MODELS, SHORT, same_draws

import bugs_kernel as bugs
from bugs_kernel.runs import manifest, stages
from bugs_kernel.sampling import Sampler
from bugs_kernel.sampling.burn_in import ALL_WINDOWS

pytestmark = pytest.mark.filterwarnings("ignore::bugs_kernel.BugsWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.bugsfit"


@pytest.fixture
def short_stages(monkeypatch):
    monkeypatch.setattr(stages, "FIRST_SECONDS", 1e-9)
    monkeypatch.setattr(stages, "RUNNING_PER_WRITING", 0)


def rows_in(path):
    return manifest.read(path).draws.values.shape[1] if path.exists() else 0


@pytest.mark.parametrize("name", MODELS)
def test_stages_change_no_draw(name, path, short_stages):
    settings = SHORT | {"draws": 9, "thin": 3}
    plain = bugs.sample(*MODELS[name], **settings)
    same_draws(bugs.sample(*MODELS[name], **settings, checkpoint=path), plain)
    same_draws(bugs.load(path).update(5), plain.update(5))


def test_a_killed_run_is_taken_up_by_the_same_call(path):
    model, data = MODELS["logistic"]
    settings = {"chains": 2, "monitor": ["a", "b"], "thin": 50, "checkpoint": str(path)}
    call = f"import bugs_kernel as b; b.sample({model!r}, {data!r}, draws=10**6, **{settings!r})"
    with subprocess.Popen([sys.executable, "-c", call], stderr=subprocess.DEVNULL) as process:
        try:
            while not rows_in(path):
                assert process.poll() is None
                time.sleep(0.02)
        finally:
            process.kill()
    saved = rows_in(path)
    fit = bugs.sample(model, data, draws=saved + 50, **settings)
    assert f"held {saved:,} draws" in str(fit.remarks)
    settings |= {"checkpoint": None, "seed": fit.sampler.seed}
    same_draws(fit, bugs.sample(model, data, draws=saved + 50, **settings))


def test_an_interrupt_keeps_the_draws_and_a_file_that_is_in_step(path, short_stages, monkeypatch):
    draw, calls = Sampler.draw, iter(range(3))

    def interrupted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return draw(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Sampler, "draw", interrupted)
        fit = bugs.sample(*MODELS["groups"], **SHORT, checkpoint=path)
    assert fit.draws.interrupted and len(fit["mu"][0]) == rows_in(path) == 3
    again = bugs.sample(*MODELS["groups"], **SHORT, checkpoint=path)
    same_draws(again, bugs.sample(*MODELS["groups"], **SHORT))


@pytest.mark.parametrize("name", ["groups", "logistic"])
def test_a_burn_in_is_taken_up_part_way(name, path, short_stages, monkeypatch):
    warm_up, made = Sampler.warm_up, []

    def stopping_once(*arguments):
        made.append(arguments[-1].start)
        return made != list(ALL_WINDOWS) and warm_up(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Sampler, "warm_up", stopping_once)
        with pytest.raises(KeyboardInterrupt):
            bugs.sample(*MODELS[name], **SHORT, checkpoint=path)
        fit = bugs.sample(*MODELS[name], **SHORT, checkpoint=path)
    assert made == [*ALL_WINDOWS, ALL_WINDOWS[-1]]
    same_draws(fit, bugs.sample(*MODELS[name], **SHORT))


def test_a_finished_run_is_not_made_again(path, monkeypatch):
    first = bugs.sample(*MODELS["rough"], **SHORT, checkpoint=path)
    monkeypatch.setattr(Sampler, "draw", lambda *_: pytest.fail("sampled"))
    same_draws(bugs.sample(*MODELS["rough"], **SHORT, checkpoint=path), first)


@pytest.mark.parametrize(
    "change",
    [
        {"model": MODELS["rough"][0].replace("12", "13")},
        {"data": MODELS["rough"][1] | {"k": 8}},
        *({"seed": 6}, {"thin": 2}, {"burnin": 301}, {"chains": 3}, {"monitor": "n"}),
        {"updates": {"n": "slice"}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_call_is_refused_and_changes_nothing(path, change):
    call = dict(zip(("model", "data"), MODELS["rough"], strict=True)) | SHORT | {"checkpoint": path}
    bugs.sample(**call)
    before = path.read_bytes()
    with pytest.raises(bugs.BugsError, match=f"differs in {next(iter(change))}"):
        bugs.sample(**call | change)
    assert path.read_bytes() == before


def test_data_drawn_without_a_seed_are_new_but_then_kept(path):
    model = "data { y ~ dnorm(0, 1) } model { y ~ dnorm(m, 1)  m ~ dnorm(0, 1) }"
    first, again, other = (
        bugs.sample(model, draws=20, checkpoint=file) for file in (path, path, f"{path}2")
    )
    assert first.observed["y"] == again.observed["y"] != other.observed["y"]
    same_draws(again, bugs.sample(model, draws=20, seed=first.sampler.seed))


def test_random_inits_do_not_stand_in_the_way(path):
    random = np.random.default_rng(1)
    call = {"inits": lambda: {"change": random.uniform(1, 6)}, "checkpoint": path} | SHORT
    first = bugs.sample(*MODELS["rough"], **call)
    longer = bugs.sample(*MODELS["rough"], **call | {"draws": 80})
    assert "its own inits" in str(longer.remarks)
    same_draws(longer, first.update(20))


def test_a_file_that_cannot_be_written_is_known_before_the_burn_in(path, monkeypatch):
    path.write_text("a file, not a folder")
    monkeypatch.setattr(Sampler, "warm_up", lambda *_: pytest.fail("sampled"))
    with pytest.raises(bugs.BugsError, match="cannot be written"):
        bugs.sample(*MODELS["rough"], checkpoint=path / "run")


def test_a_disk_that_fills_up_does_not_lose_the_run(path, monkeypatch):
    write = manifest.write

    def once(*arguments):
        if path.exists():
            raise bugs.BugsError("No space left on device.")
        write(*arguments)

    monkeypatch.setattr(manifest, "write", once)
    with pytest.warns(bugs.BugsWarning, match="checkpoint was missed"):
        fit = bugs.sample(*MODELS["rough"], **SHORT, checkpoint=path)
    same_draws(fit, bugs.sample(*MODELS["rough"], **SHORT))
    with pytest.raises(bugs.BugsError, match="no draws yet"):
        bugs.load(path)
