import numpy as np
import pandas as pd
import pytest

import step
from step.experiment.drift import handle_drift, shared_motion_notes
from step.results.msd import msd_table

TIME = np.arange(300)[:, None]
STAGES = {"creep": TIME * [0.5, 0.2], "swing": 30 * np.sin(TIME / [20, 50])}


def walks(n_tracks, seed=0, n_points=300):
    return np.random.default_rng(seed).normal(size=(n_tracks, n_points, 2)).cumsum(1)


def exponent(tracks, positions):
    msd = msd_table(tracks, positions.reshape(-1, 2))
    return np.polyfit(np.log(msd.lag), np.log(msd.msd), 1)[0]


def is_reported(source):
    return bool(shared_motion_notes(step.read_tracks(source)))


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("n_tracks", [2, 20, 300])
def test_independent_tracks_are_not_reported(n_tracks, dim):
    rng, shape = np.random.default_rng(n_tracks), (n_tracks, 60, dim)
    for _ in range(5):
        directed = rng.normal(size=shape) + 3 * rng.normal(size=(n_tracks, 1, dim))
        wild = rng.standard_cauchy(shape) * 10 ** rng.uniform(-4, 4, (n_tracks, 1, 1))
        waiting = rng.normal(size=shape) * (rng.random((n_tracks, 60, 1)) < 0.05)
        assert not any(is_reported(steps.cumsum(1)) for steps in (rng.normal(size=shape), directed, wild, waiting))


def test_dimers_are_not_reported():
    assert not is_reported(np.repeat(walks(50), 2, axis=0))


def test_creep_swing_and_vibration_are_reported():
    vibration = np.random.default_rng(1).normal(size=(300, 2))
    assert all(is_reported(walks(20) + stage) for stage in (*STAGES.values(), vibration))


def test_the_note_names_the_movie():
    tracks = step.read_tracks({"still": walks(20), "moving": walks(20) + STAGES["creep"]})
    [note] = shared_motion_notes(tracks)
    assert "'moving'" in note and "'still'" not in note


@pytest.mark.parametrize("stage", [*STAGES.values(), 0])
def test_removal_restores_the_exponent(stage):
    tracks = step.read_tracks(walks(30) + stage)
    assert exponent(tracks, handle_drift(tracks, True)[0]) == pytest.approx(exponent(tracks, walks(30)), abs=0.03)


def test_a_track_takes_no_part_in_its_own_correction():
    paths = walks(6) + STAGES["swing"]
    tracks = step.read_tracks(paths)
    # Fitted with itself, a track's correction would repeat a share of 1/6 of its own steps.
    correction = (tracks.positions - handle_drift(tracks, True)[0]).reshape(paths.shape)
    own, error = np.diff(walks(6)[:, ::10], axis=1), np.diff((correction - STAGES["swing"])[:, ::10], axis=1)
    assert abs((own * error).sum() / (own**2).sum()) < 0.06


def test_fast_and_directed_tracks_do_not_spoil_the_curve():
    paths = walks(30) * np.r_[np.full(20, 0.1), np.full(5, 100), np.full(5, 0.1)][:, None, None]
    paths[-5:] += TIME * 0.3
    table = handle_drift(step.read_tracks(paths + STAGES["creep"]), True)[1]
    assert np.abs(table[["x", "y"]] - STAGES["creep"]).max(axis=None) < 1.5


@pytest.mark.parametrize("fiducials", [[0], ["0", "1"], [("movie", 1)]])
def test_fiducials_remove_drift_and_keep_transport(fiducials):
    paths = walks(6) + TIME * [1, 0]
    paths[:2] = np.random.default_rng(2).normal(0, 0.05, (2, 300, 2))
    table = step.read_tracks(paths + STAGES["swing"]).table.drop(index=[50, 51, 340])
    tracks = step.read_tracks(table)
    left = handle_drift(tracks, fiducials)[0] - paths[table.track, table.frame]
    assert left.std(0).max() < 0.3  # of a step, against a swing of 30 and a transport of 300


def test_rotation_and_units_do_not_change_the_curve():
    paths, turn = walks(10) + STAGES["swing"], 1e-6 * np.array([[0.6, 0.8], [-0.8, 0.6]])
    plain, turned = (handle_drift(step.read_tracks(p), True)[0] for p in (paths, paths @ turn))
    assert np.allclose(plain @ turn, turned, atol=1e-12)


def test_a_gap_of_a_billion_frames():
    table = step.read_tracks(walks(20) + STAGES["creep"]).table
    table.loc[table.frame >= 150, "frame"] += 10**9
    tracks = step.read_tracks(table)
    _, drift, _ = handle_drift(tracks, True)
    assert is_reported(tracks) and len(drift) == 300 and drift.x.iloc[-1] == pytest.approx(150, abs=10)


def test_tracks_that_never_move():
    positions, drift, _ = handle_drift(step.read_tracks(np.ones((10, 2, 2))), True)
    assert (positions == 1).all() and not drift[["x", "y"]].any(axis=None)


def test_sparse_data_is_refused():
    in_turn = pd.DataFrame({"track": np.arange(1000) // 20, "frame": np.arange(1000), "x": walks(1, 0, 1000)[0, :, 0]})
    for source, drift in ((walks(1), True), (walks(4), True), (walks(9, 0, 1), True), (in_turn, True), (in_turn, [0])):
        with pytest.raises(step.InputError, match="too sparse"):
            handle_drift(step.read_tracks(source), drift)


@pytest.mark.parametrize("drift", ["yes", [], 3, [99], [("other", 0)]])
def test_bad_arguments(drift):
    with pytest.raises(step.InputError, match="drift"):
        handle_drift(step.read_tracks(walks(6)), drift)


def test_analyze_keeps_the_users_coordinates():
    paths = walks(20, n_points=100) + STAGES["creep"][:100]
    result = step.analyze(paths, drift=True, localization_error=0, exposure=0)
    assert np.array_equal(result.points[["x", "y"]], paths.reshape(-1, 2)) and "removed, up to" in str(result)
    assert result.msd().msd.iloc[-1] == pytest.approx(2 * 20, rel=0.25)


def test_beads_in_water(reference):
    folder = reference / "tracks" / "trackpy_csv"
    raw = step.read_tracks(folder / "bulk_water_linked_raw.csv")
    assert is_reported(raw) and not is_reported(folder / "bulk_water_drift_corrected_full.csv.gz")
    assert exponent(raw, handle_drift(raw, True)[0]) < exponent(raw, raw.positions) - 0.03
