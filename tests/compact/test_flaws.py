"""The shipped networks on flawed tracks, told what a movie shows of its flaws or told nothing."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.general import FLAWS, flawed_tracks
from benchmarks.theory import filmed_tracks
from step.data import PRIORS, simulate_constant
from step.data.switching import DIRECTED, FREE, IMMOBILE
from step.experiment.artefacts import Artefacts, estimate_artefacts
from step.models import load_model
from step.models.features import Observations
from step.models.inference import predict
from step.results.physics import measure_runs
from step.training import train

STORED = Path(__file__).parents[1] / "stored"


def observe(table, error, spread=None):
    """Without `spread`, the network is told nothing of the movie."""
    positions, frames = np.ascontiguousarray(table[["x", "y"]]), table["frame"].to_numpy()
    movie = (
        Artefacts()
        if spread is None
        else estimate_artefacts(positions, frames, np.diff(frames) > 0)._replace(error_spread=spread)
    )
    seen = Observations(
        positions, frames, np.full_like(positions, error), 0.0 * frames, np.tile(movie, (len(table), 1))
    )
    first = np.flatnonzero(frames == 0)
    return seen, first, np.diff(first, append=len(table)) - 1


def run(model, table, error, spread=None):
    """The output, and by name the median D, the likeliest class and the flags of every step."""
    network = load_model(model)
    found, layout = predict(network, *observe(table, error, spread)), network.architecture
    steps = dict(zip(("stray", "wrong_link"), found.steps[:, layout.flag_columns].T, strict=True))
    steps |= zip(("D_low", "D", "D_high"), np.exp(found.steps[:, layout.quantile_columns("D")].T), strict=True)
    return found, steps | ({"motion": found.steps[:, layout.class_columns].argmax(1)} if layout.classes else {})


@pytest.mark.parametrize("model", ["general", "brownian"])
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_no_change_and_no_bias(model, flaw):
    found, steps = run(model, flawed_tracks(flaw, 300), 0.3, 0.42 if "errors" in flaw else 0)
    assert (len(found.segments) - 300) / 300 <= 0.2  # per 100 points
    assert np.median(steps["D"]) == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("model", ["general", "brownian"])
@pytest.mark.parametrize("spread", [None, 0])
def test_strays_and_wrong_links_are_flagged_and_told_apart(model, spread):
    rng, table = np.random.default_rng(1), filmed_tracks(200, error=0.3)
    stray, link = (rng.random((2, len(table))) < 0.01) & table["frame"].between(2, 96).to_numpy()
    table["x"] += 12 * stray
    table["y"] += 12 * (np.cumsum(link) - link)
    _, steps = run(model, table, 0.3, spread)
    for name, truth in (("stray", stray), ("wrong_link", link)):
        truth = truth[table["frame"] < 99]
        assert steps[name][truth].mean() > 0.8 and steps[name][~truth].mean() < 0.003


@pytest.mark.parametrize("spread", [None, 0])
def test_noisy_steady_tracks_do_not_shatter(spread):
    found, steps = run("general", filmed_tracks(500, 500, error=1, seed=3), 1, spread)
    assert found.starts.reshape(500, 499).sum(axis=1).max() <= 4 and np.mean(steps["motion"] == FREE) > 0.95


@pytest.mark.parametrize(
    ("step", "alpha", "n_points", "motion"),
    [
        (0.02, 1, 20, IMMOBILE),
        (0.45, 1, 30, IMMOBILE),
        (0.7, 0.5, 200, IMMOBILE),
        (0.6, 1, 1000, FREE),
        (1.5, 1, 50, FREE),
    ],
)
def test_bound_molecules_are_immobile_and_travelling_ones_free(step, alpha, n_points, motion):
    table = simulate_constant(200, n_points, D=step**2 / 2, alpha=alpha, error=1, seed=0).table()
    _, steps = run("general", table, 1, 0)
    assert np.mean(steps["motion"] == motion) > 0.85
    assert np.mean((steps["D_low"] <= step**2 / 2) & (step**2 / 2 <= steps["D_high"])) > 0.8


def test_stuck_molecules_of_uneven_brightness_are_immobile():
    table = simulate_constant(300, 60, D=0, error=1, seed=0).table()
    table[["x", "y"]] *= np.random.default_rng(1).lognormal(0, 0.42, 300)[table["track"], None]
    found, steps = run("general", table, 1, 0.42)
    assert np.mean(steps["motion"] == IMMOBILE) > 0.95 and len(found.segments) <= 303


def test_a_persistent_molecule_in_a_corral_has_the_d_of_its_steps():
    table = simulate_constant(200, 200, alpha=1.6, radius=8, seed=0).table()
    one_frame = np.mean(table.groupby("track")["x"].diff() ** 2) / 2
    assert np.median(run("general", table, 0)[1]["D"]) == pytest.approx(one_frame, rel=0.2)


@pytest.mark.parametrize("dt", [0.02, 0.1])
def test_a_run_on_a_curved_filament_has_its_speed(dt):
    table = simulate_constant(50, 300, D=0.002 * dt, speed=0.8 * dt, curvature=1 / 1.5, error=0.02, seed=0).table()
    found, steps = run("general", table, 0.02, 0)
    assert np.mean(steps["motion"] == DIRECTED) > 0.95 and len(found.segments) <= 55
    seen, first, n_steps = observe(table, 0.02)
    assert np.median(measure_runs(seen, first, first + n_steps)["speed"]) / dt == pytest.approx(0.8, rel=0.025)


def test_old_weights_give_no_flags_until_they_are_fine_tuned(tmp_path):
    old, table = STORED / "format_1" / "general.safetensors", flawed_tracks("3% strays", 5)
    untold, told = (run(old, table, 0.3, spread)[1] for spread in (None, 0.5))
    assert np.isnan([told["stray"], told["wrong_link"]]).all() and np.array_equal(untold["D"], told["D"])
    tuned = train(PRIORS["general"], tmp_path / "tuned.safetensors", start=old, steps=3, points=200, progress=False)
    assert np.isfinite(run(tuned, table, 0.3)[1]["stray"]).all()
