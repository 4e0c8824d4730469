"""What trackers really export must give no invented state and no false change."""

from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import step
from benchmarks import artefacts
from benchmarks.theory import filmed_tracks
from step.data import simulate_constant, simulate_population
from step.populations.optimiser import maximize


def fit(table, **options):
    return step.fit_states(step.read_tracks(table, dt=0.01), progress=False, **options)


@pytest.mark.parametrize(("name", "with_errors"), [("stuck", True), ("nucleus", False), ("membrane", True)])
def test_filmed_scenes(reference, name, with_errors):
    found = artefacts.scene(name, with_errors)
    assert found["states"] == found["true states"] and found["bound D"] <= 0.03
    assert found["immobile"] >= 0.8 and found["immobile, refined"] >= 0.8
    if name != "stuck":
        assert abs(found["fraction error"]) <= 0.05 and abs(found["free D error"]) <= 0.08
        assert found["free alpha"] == pytest.approx(1, abs=0.1)
    if name != "membrane":
        assert found["false changes"] <= 0.2


def test_a_real_cell_has_few_states_and_bound_molecules_are_not_free(reference):
    found = artefacts.cell(4)
    assert found["states"] <= 3 and found["sound"] and found["still but free"] <= 0.2 and found["overlap"]
    assert 0.01 < found["bound D"] < 0.05  # Spot-On finds 0.022


@pytest.mark.parametrize("in_file", [None, 0.5, 1.4])
def test_errors_that_differ_make_no_state(in_file):
    table = fit(artefacts.uneven_errors(20, in_file)).table
    assert table["label"].tolist() == ["bound", "free"]
    assert table["D"][1] == pytest.approx(2, rel=0.08) and table["fraction"][0] == pytest.approx(0.4, abs=0.03)
    assert table["D"][0] == pytest.approx(0.02, rel=0.12) and table["alpha"][0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("flaw", artefacts.FLAWS)
def test_a_flaw_makes_no_state_and_no_change(flaw):
    found = artefacts.flaw_figures(flaw, seed=1)
    assert found["states"] == 1 and found["false changes"] <= 0.3
    assert abs(found["D error, network"]) <= 0.12 and abs(found["D error, state"]) <= 0.12


def test_strays_and_wrong_links_are_told_apart():
    table = filmed_tracks(60, 40, error=0.3)
    stray, jump = table["frame"] == 10, table["frame"] == 25
    table["x"] += np.where(table["track"] % 4 == 0, 15 * stray + 15 * (table["frame"] > 25), 0)
    points, hit = step.analyze(table, progress=False).points, table["track"] % 4 == 0
    assert (points["stray"][hit & stray] > 0.5).all() and (points["wrong_link"][hit & jump] > 0.5).all()
    assert (points.loc[~hit, ["stray", "wrong_link"]] > 0.5).to_numpy().mean() < 0.002


def test_interpolated_points_count_as_gaps_also_after_saving(tmp_path):
    result = step.analyze(artefacts.flawed("10% interpolated", 60), progress=False)
    assert len(result.points) == 3600 and "interpolated" in " ".join(result.notes)
    again = step.load_result(result.save(tmp_path, html=False))
    assert len(again.experiment.steps.delta) == len(result.experiment.steps.delta) < 0.93 * 3540
    tables = [step.fit_states(source, n_states=1, progress=False).table for source in (result, again)]
    pd.testing.assert_frame_equal(*tables, rtol=1e-3)


def test_smoothed_tracks_get_no_alpha():
    table = filmed_tracks(100, 60, error=0.3)
    table[["x", "y"]] = table.groupby("track")[["x", "y"]].transform(lambda x: x.rolling(3, center=True).mean())
    result = step.analyze(table.dropna(), progress=False)
    assert result.points["alpha"].isna().all() and "smoothed" in " ".join(result.notes + result.summary["warnings"])
    assert step.fit_states(result, n_states=1, progress=False).table["alpha"].isna().all()


def test_a_file_may_give_the_error_of_one_axis_only():
    table = filmed_tracks(300, dim=3, error=[0.4, 0.4, 1.2]).assign(z_err=1.2)
    camera = step.analyze(table, exposure=0, progress=False).camera.iloc[0]
    assert camera[["error_x", "error_z"]].tolist() == pytest.approx([0.4, 1.2], rel=0.12)


@pytest.fixture(scope="module")
def clipped():
    """D = 5, as a tracker with a search radius of 0.6 µm leaves it."""
    table = simulate_population([5], [1], n_points=20_000, exposure=0, seed=0)
    broken = np.hypot(*table.groupby("track")[["x", "y"]].diff().fillna(9).to_numpy().T) > 0.6
    return table.assign(track=broken.cumsum())


@pytest.mark.parametrize("n_long_steps", [0, 1, 10])
def test_a_few_long_steps_do_not_hide_the_search_radius(clipped, n_long_steps):
    table = clipped.copy()
    ends = table.index[table.duplicated("track") & ~table.duplicated("track", keep="last")]
    table.loc[ends[:n_long_steps], "x"] += 3
    assert fit(table, n_states=1, alpha=1).table["D"][0] == pytest.approx(5, rel=0.08)


def test_a_given_search_radius_is_used_and_recorded(clipped):
    states = fit(clipped, n_states=1, alpha=1, max_step=0.6)
    assert states.table["D"][0] == pytest.approx(5, rel=0.05) and states.summary["max_step"] == 0.6


def test_alpha_and_switching_can_be_fixed():
    states = fit(simulate_population([0.01, 3], [0.3, 0.7], n_points=8000, seed=0), alpha=1, switching=False)
    assert states.table["alpha"].tolist() == pytest.approx([1, 1]) and (states.rates["rate"] == 0).all()
    assert states.table["fraction"][0] == pytest.approx(0.3, abs=0.05)


def test_a_rate_without_support_has_an_interval_from_zero():
    states = fit(simulate_population([0.01, 3], [0.3, 0.7], n_points=8000, seed=0), n_states=2)
    assert (states.rates["rate_low"] == 0).all() and np.isinf(states.table["dwell_time_high"]).all()


def test_brief_stays_in_a_trap_are_immobile():
    table = simulate_population([0, 20], rates=[[0, 20], [10, 0]], n_points=8000, exposure=0, seed=0)
    result = step.analyze(table, dt=0.01, localization_error=0.03, exposure=0, progress=False)
    segments = step.fit_states(result, n_states=2, progress=False).result.segments
    assert (segments.query("state == 0")["motion"] == "immobile").mean() > 0.85


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": "1"}, {"switching": "no"}, {"max_step": -1}])
def test_arguments_that_cannot_be_meant_are_refused(clipped, options):
    with pytest.raises(step.InputError, match=next(iter(options))):
        fit(clipped, **options)


def switching_tracks(seed, slow=0.01, fast=0.3, error=0.12):
    """Equal errors, and visits of about 12 and 35 frames. Each molecule has an alpha of its own while it is fast."""
    rng = np.random.default_rng(seed)
    free = simulate_constant(200, 201, D=fast, alpha=rng.uniform(0.5, 1.5, 200), seed=seed).positions
    steps, is_slow = np.diff(free.reshape(200, 201, 2), axis=1), np.zeros((200, 200), bool)
    for t in range(1, 200):
        is_slow[:, t] = is_slow[:, t - 1] ^ (rng.random(200) < np.where(is_slow[:, t - 1], 1 / 12, 1 / 35))
    steps[is_slow] = rng.normal(0, np.sqrt(2 * slow), (is_slow.sum(), 2))
    return steps.cumsum(axis=1) + rng.normal(0, error, steps.shape)


def test_quick_switches_do_not_pass_for_errors_that_differ():
    result = step.analyze(switching_tracks(0), localization_error=0.12, exposure=0, progress=False)
    slow = step.fit_states(result, n_states=2, progress=False).table.iloc[0]
    assert slow["D"] == pytest.approx(0.01, rel=0.15) and slow["alpha"] == pytest.approx(1, abs=0.08)


def test_small_strays_do_not_raise_a_state():
    assert fit(artefacts.flawed("3% strays", seed=2)).table["D"].item() == pytest.approx(50, rel=0.04)


def test_a_wrong_link_that_the_sample_misses_is_still_one():
    tracks = filmed_tracks(1000, 60, error=0.3, seed=0)
    tracks.loc[30_030:30_059, "x"] += 300
    assert fit(tracks, max_step=500).table["D"].item() == pytest.approx(50, rel=0.05)


def test_crawling_cells_get_no_alpha_at_its_bound(reference):
    states = step.fit_states(step.read_tracks(reference / "more_tracks" / "cellmia.txt.gz"), progress=False)
    assert states.converged and states.table["alpha"].between(0.1, 1.9).all()


def test_slow_tracking_of_bound_molecules_is_one_state_with_wrong_links(reference):
    states = step.fit_states(step.read_tracks(reference / "more_tracks" / "evalSPT.txt.gz"), progress=False)
    assert states.table["label"].tolist() == ["bound"] and states.wrong_links > 0.01


def test_states_do_not_depend_on_the_threads():
    table, threads, found = artefacts.uneven_errors(0, n_points=8000), torch.get_num_threads(), []
    for count in (1, 3):
        torch.set_num_threads(count)
        found.append(fit(table).table)
    torch.set_num_threads(threads)
    pd.testing.assert_frame_equal(*found, rtol=1e-6)


def test_a_rare_bound_state_is_not_lost_along_the_ridge_of_error_and_alpha():
    table = fit(simulate_population([0.01, 3], [0.02, 0.98], n_points=70_000, seed=0)).table
    assert table["label"].tolist() == ["bound", "free"] and table["fraction"][0] == pytest.approx(0.02, abs=0.005)


@pytest.mark.parametrize("bound", [0.9, 0.97])
def test_a_few_free_molecules_among_bound_ones_are_not_wrong_links(bound):
    table = fit(simulate_population([0.01, 3], [bound, 1 - bound], n_points=10_000, seed=0)).table
    assert table["label"].tolist() == ["bound", "free"] and table["D"][1] == pytest.approx(3, rel=0.2)


def test_a_bound_state_is_no_slice_of_a_broad_one(reference):
    result = step.analyze(reference / "tracks" / "spoton_mat" / "sox2_anders.mat", progress=False)
    states = step.fit_states(result, focal_depth=0.7, progress=False)
    assert states.table["label"][0] == "bound" and states.table["D"][0] < 0.08
    assert (states.result.points["motion"][result.points["motion"] == "immobile"] == "free").mean() < 0.05


def test_the_slow_tail_of_a_broad_state_is_not_bound():
    errors = []
    for seed in range(10, 14):
        rng = np.random.default_rng(seed)
        bound = rng.random(800) < 0.3
        deviation = np.sqrt(2 * 0.01 * np.where(bound, 0.01, rng.lognormal(0.3, 1.3, 800)))
        tracks = rng.normal(0, deviation[:, None, None], (800, 8, 2)).cumsum(axis=1) + rng.normal(0, 0.03, (800, 8, 2))
        table = fit(tracks).table
        assert len(table) <= 3 and table["label"][0] == "bound"
        errors.append(table["fraction"][0] - bound.mean())
    assert np.abs(errors).mean() < 0.06


@pytest.mark.parametrize("seed", [11, 12])
def test_the_slow_tail_is_not_bound_where_bound_tracks_last_longer(seed):
    rng = np.random.default_rng(seed)
    bound = rng.random(800) < 0.3
    deviations = np.sqrt(2 * 0.01 * np.where(bound, 0.01, rng.lognormal(0.3, 1.3, 800)))
    n_steps = rng.geometric(1 / np.where(bound, 12, 5))
    tracks = [
        rng.normal(0, deviation, (n + 1, 2)).cumsum(axis=0) + rng.normal(0, 0.03, (n + 1, 2))
        for deviation, n in zip(deviations, n_steps, strict=True)
    ]
    found = fit(tracks).table["fraction_observed"][0]
    assert found == pytest.approx(np.average(bound, weights=n_steps), abs=0.04)


def test_one_very_precise_axis_leaves_bound_molecules_bound():
    table = simulate_population([0.01, 2], [0.5, 0.5], n_points=8000, dim=3, localization_error=0, seed=0)
    table[["x", "y", "z"]] += np.random.default_rng(0).normal(0, [0.03, 0.03, 0.002], (len(table), 3))
    states = fit(table)
    assert states.table["label"].tolist() == ["bound", "free"]
    assert (states.result.points["motion"][table["state"] == 0] == "free").mean() < 0.1


def test_intervals_do_not_hang_on_a_tenth_of_a_nanometre(reference):
    cell, widths = step.read_tracks(reference / "ctcf" / "cell3.mat"), []
    for seed in range(3):
        moved = cell.positions + np.random.default_rng(seed).normal(0, 1e-4, cell.positions.shape)
        free = step.fit_states(replace(cell, positions=moved), n_states=2, focal_depth=0.7, progress=False).table.iloc[
            1
        ]
        widths.append(np.log(free["D_high"] / free["D_low"]))
    assert max(widths) < 1.5 * min(widths)


def test_the_fit_of_a_real_cell_does_not_hold_its_errors_against_the_data(reference):
    states = step.fit_states(step.read_tracks(reference / "ctcf" / "cell1.mat"), n_states=2, progress=False)
    found = states._fit
    model = copy(found.model)
    model.free = np.union1d(model.free, model.indices("noise")[-1:])
    assert maximize(model, found.vector).value < found.value + 10
