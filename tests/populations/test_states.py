import json
import pickle

import numpy as np
import pandas as pd
import pytest

import step
from step.data import simulate_population
from step.populations import optimiser

CAMERA = {"dt": 0.01, "pixel_size": 1, "localization_error": 0.03, "exposure": 0, "progress": False}


def fit(table, n_states=2, focal_depth=None, **camera):
    result = step.analyze(table, model="brownian", **CAMERA | camera)
    return step.fit_states(result, n_states=n_states, focal_depth=focal_depth, progress=False)


def two_states(**options):
    return simulate_population([0.05, 3.0], [0.4, 0.6], **{"n_points": 8000, "seed": 0} | options)


def assert_two_states(states, D=0.06, fraction=0.04):
    assert states.converged
    assert states.table["D"][1] == pytest.approx(3, rel=D)
    assert states.table["fraction"][0] == pytest.approx(0.4, abs=fraction)


@pytest.fixture(scope="module")
def result():
    return step.analyze(two_states(n_points=3000, focal_depth=0.7), **CAMERA)


@pytest.fixture(scope="module")
def states(result):
    return step.fit_states(result, n_states=2, focal_depth=0.7)


@pytest.mark.parametrize(
    ("options", "camera"),
    [
        ({"missing": 0.3}, {}),
        ({"exposure": 0.01}, {"exposure": 0.01}),
        ({"exposure": 0.01, "n_points": 20_000}, {"exposure": None, "localization_error": None}),
        ({"linking_radius": 0.5, "n_points": 20_000}, {}),
        ({"linking_radius": 2, "wrong_links": 0.08}, {}),
        ({"dim": 1}, {}),
        ({"dim": 3}, {}),
        ({"localization_error": 0}, {"localization_error": 0}),
    ],
)
def test_what_the_camera_and_the_tracker_do_is_undone(options, camera):
    assert_two_states(fit(two_states(**options), **camera))


def test_the_focal_slab_is_corrected_for_only_when_its_depth_is_given():
    table = two_states(focal_depth=0.4, n_points=40_000, lifetime=4)
    corrected, plain = fit(table, focal_depth=0.4), fit(table)
    assert_two_states(corrected, fraction=0.025)
    assert plain.table["fraction"][0] == pytest.approx(corrected.table["fraction_observed"][0], abs=0.002)
    assert plain.table["fraction"][0] > 0.5
    assert "focal plane" in str(plain) and "focal plane" not in str(corrected)


def test_errors_that_differ_between_points_make_no_extra_state():
    table, rng = two_states(localization_error=0), np.random.default_rng(0)
    table["x_err"] = table["y_err"] = 0.03 * np.exp(rng.normal(0, 0.4, table["track"].max() + 1))[table["track"]]
    table[["x", "y"]] += table[["x_err", "y_err"]].to_numpy() * rng.normal(size=(len(table), 2))
    states = fit(table, n_states=None, localization_error=None)
    assert states.n_states == 2
    assert states.table["D"][0] == pytest.approx(0.05, rel=0.15)


def test_alpha_is_found_for_each_state():
    table = fit(two_states(alpha=[0.6, 1.4], localization_error=0.005), localization_error=0.005).table
    assert np.allclose(table["alpha"], [0.6, 1.4], atol=0.05)


@pytest.mark.parametrize("shortest", [2, 8])
def test_rates_survive_a_filter_on_length(shortest):
    table = simulate_population([0.05, 3], rates=[[0, 4], [8, 0]], n_points=30_000, focal_depth=0.7, seed=1)
    states = fit(table[table.groupby("track")["x"].transform("size") >= shortest], focal_depth=0.7)
    assert np.allclose(states.rate_matrix, [[0, 4], [8, 0]], rtol=0.2)
    assert np.allclose(states.table["dwell_time"], 1 / states.rates["rate"])


def test_switches_between_frames_in_tracks_of_one_length():
    rng = np.random.default_rng(0)
    state = (rng.integers(2, size=(1000, 1)) + (rng.random((1000, 20)) < 0.05).cumsum(axis=1)) % 2
    tracks = (np.sqrt(0.02 * np.array([0.05, 3]))[state, None] * rng.normal(size=(1000, 20, 2))).cumsum(axis=1)
    states = fit(tracks + rng.normal(0, 0.03, tracks.shape))
    assert np.allclose(states.rates["rate"], -np.log(0.9) / 0.02, rtol=0.15)
    assert np.allclose(states.table["D"], [0.05, 3], rtol=0.03, atol=0.005)


@pytest.mark.parametrize("D", [[1.0], [0.0], [0.02, 0.5, 5.0]])
def test_the_number_of_states_is_chosen(D):
    states = fit(simulate_population(D, [1 / len(D)] * len(D), n_points=5000, seed=0), n_states=None)
    assert states.n_states == len(D) and states.converged


def test_too_many_states_are_called_out():
    assert "fewer states" in " ".join(fit(simulate_population([1.0], n_points=2000, seed=0), n_states=3).notes)


def test_rates_and_alpha_that_the_data_leave_open_are_called_out():
    states = fit(simulate_population([0, 3], [0.5, 0.5], n_points=3000, seed=0))
    assert (states.rates["rate_low"] == 0).all() and np.isinf(states.table["dwell_time_high"]).all()
    assert "cannot fix the rate" in str(states) and "cannot fix alpha in state 0" in str(states)


def test_a_fit_that_did_not_converge_has_no_intervals(result, monkeypatch):
    monkeypatch.setattr(optimiser, "MAX_SWEEPS", 0)
    states = step.fit_states(result, n_states=2)
    assert not states.converged and "NOT CONVERGED" in str(states) and not states.summary["converged"]
    assert states.table.filter(regex="_low|_high").isna().all(axis=None)


def test_few_steps_give_wide_intervals_or_an_error():
    table = two_states(n_points=60)
    state = fit(table).table.iloc[0]
    assert state["fraction_high"] - state["fraction_low"] > 0.3
    for few in (table.head(8), table.drop_duplicates("track")):
        with pytest.raises(step.InputError, match="step"):
            fit(few)


def awkward_tracks():
    rng = np.random.default_rng(0)
    walks, table = rng.normal(size=(30, 20, 2)).cumsum(axis=1), two_states(n_points=600)
    later = table.groupby("track").cumcount() >= 3
    return {
        "still": np.zeros((5, 20, 2)),
        "some still": np.concatenate([0 * walks, walks]),
        "one track": rng.normal(size=(6000, 2)).cumsum(axis=0),
        "pairs": rng.normal(size=(300, 2, 2)),
        "lines": np.arange(20)[:, None] * rng.normal(size=(10, 1, 2)),
        "huge gap": table.assign(frame=table["frame"] + 10**9 * later),
        "huge jump": table.assign(x=table["x"] + 1e6 * (later & (table["track"] == table["track"][later].iloc[0]))),
        "every third frame": table.assign(frame=3 * table["frame"]),
        "duplicates": pd.concat([table, table.head(1)]),
    }


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("camera", [{}, {"localization_error": 0, "exposure": 0}])
@pytest.mark.parametrize("name", awkward_tracks())
def test_awkward_tracks_give_finite_answers(name, camera):
    result = step.analyze(awkward_tracks()[name], progress=False, **camera)
    states = step.fit_states(result, n_states=1 if name == "one track" else 2)
    assert np.isfinite(states.table[["D", "fraction"]]).all(axis=None)
    assert states.spectrum["share"].sum() == pytest.approx(1)
    assert states.result.points["D"].notna().equals(result.points["D"].notna())
    assert states.result.points["state"].notna().equals(result.points["D"].notna())
    json.dumps(states.summary, allow_nan=False)


def test_units_only_scale_the_answer(result, states):
    table = result.source.table.assign(x=lambda t: t["x"] * 1e-6, y=lambda t: t["y"] * 1e-6)
    scaled = fit(table, focal_depth=0.7e-6, localization_error=0.03e-6, dt=0.02).table
    assert np.allclose(scaled["D"] * 2e12, states.table["D"], rtol=0.01)
    assert np.allclose(scaled["fraction"], states.table["fraction"], atol=0.001)


def test_movies_with_their_own_frame_time_and_error_are_pooled(tmp_path):
    folders = []
    for seed, (dt, error) in enumerate([(0.005, 0.02), (0.02, 0.05)]):
        table = two_states(dt=dt, localization_error=error, focal_depth=0.7, seed=seed)
        result = step.analyze(table, model="brownian", dt=dt, pixel_size=1, exposure=0)
        folders.append(result.save(tmp_path / str(seed), html=False))
    states = pickle.loads(pickle.dumps(step.fit_states(folders, n_states=2, focal_depth=0.7)))
    assert_two_states(states)
    assert (states.refine(result).points["state"] == table["state"]).mean() > 0.95
    with pytest.raises(step.InputError, match="refine"):
        _ = states.result


@pytest.mark.parametrize(
    "options",
    [{"n_states": value} for value in (0, 2.5, "2", True, 99)]
    + [{"focal_depth": value} for value in (0, -1, np.nan, "thin")],
)
def test_bad_options_are_named(result, options):
    with pytest.raises(step.InputError, match=next(iter(options))):
        step.fit_states(result, **options)


def test_bad_sources_are_refused(result):
    in_pixels = step.analyze(two_states(n_points=300))
    for source, options, message in [
        (in_pixels, {"focal_depth": 0.7}, "pixel_size"),
        ([result, in_pixels], {}, "cannot be pooled"),
        (result.points, {}, "step.analyze"),
        ("cell.csv", {}, "cell.csv"),
        ([], {}, "empty"),
    ]:
        with pytest.raises(step.InputError, match=message):
            step.fit_states(source, **options)


def test_the_refined_result_keeps_the_contract(result, states, tmp_path):
    before = result.points.copy()
    refined = states.result
    assert result.points.equals(before)
    assert refined.points[["movie", "track", "frame", "x", "y"]].equals(before[["movie", "track", "frame", "x", "y"]])
    for name in ("points", "segments", "tracks"):
        old, new = getattr(result, name), getattr(refined, name)
        assert new.dtypes[old.columns].equals(old.dtypes)
        assert not ((new["D_low"] > new["D"]) | (new["D"] > new["D_high"]) | (new["D"] <= 0)).any()
    sizes = refined.points.groupby(["track", "segment"]).size()
    assert sizes.tolist() == refined.segments["n_points"].tolist()
    assert sizes.groupby("track").size().tolist() == refined.tracks["n_segments"].tolist()
    short = refined.tracks["n_points"] < 5
    assert refined.tracks["alpha"][short].isna().all() and (refined.tracks["motion"][short] == "undetermined").all()
    assert np.allclose(refined.points.filter(regex="^p_(?!change)").dropna().sum(axis=1), 1, atol=1e-3)
    states.save(refined.save(tmp_path, html=False))
    pd.testing.assert_series_equal(step.load_result(tmp_path).points["state"], refined.points["state"])
    assert np.allclose(pd.read_csv(tmp_path / "states.csv")["D"], states.table["D"])


def test_states_carry_their_labels(states, tmp_path):
    labels, rates = states.table["label"], states.rates
    assert rates["from_label"].tolist() == labels.tolist() == rates["to_label"][::-1].tolist()
    assert f"{labels[1]} to {labels[0]}".capitalize() in repr(states)
    again = step.load_result(states.result.save(tmp_path, html=False))
    for table in (again.points, again.segments):
        assert table["state_label"].astype(object).equals(table["state"].map(labels).astype(object))
    legend = again.plot_tracks(color="state").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == labels.tolist()
    assert step.read_tracks(tmp_path / "points.csv").n_tracks == len(again.tracks)


def test_refinement_does_not_harm_a_broad_population():
    rng = np.random.default_rng(0)
    D, alpha = 10 ** rng.uniform(-1, 1, 100), rng.uniform(0.4, 1.6, 100)
    truth = step.data.simulate_constant(100, 30, D=D, alpha=alpha, error=0.1, seed=0)
    result = step.analyze(truth.table(), localization_error=0.1, exposure=0)
    refined = step.fit_states(result, n_states=1).result
    before, after = (np.abs(np.log(r.points["D"] / truth.D)).mean() for r in (result, refined))
    assert after <= 1.02 * before and len(refined.segments) <= len(result.segments)


def test_extrack_agrees_on_its_own_example(reference):
    tracks = step.read_tracks(reference / "tracks" / "extrack_csv" / "tracks.csv", dt=0.02)
    states = step.fit_states(step.analyze(tracks.select(min_length=5, max_length=15)), n_states=2)
    assert states.table["D"][1] == pytest.approx(0.476, rel=0.1)
    assert states.table["fraction"][0] == pytest.approx(0.441, abs=0.04)
