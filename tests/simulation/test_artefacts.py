"""What is found in a movie before any model sees it: interpolation, smoothing, outliers and uneven steps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import savgol_filter
from scipy.stats import ortho_group

import step
from step.data import simulate, simulate_constant, simulate_processes
from step.experiment import sampling
from step.experiment.artefacts import estimate_artefacts
from step.experiment.outliers import find_suspects
from step.experiment.processing import find_interpolated, is_smoothed

N, T = 200, 100
FRAMES = np.tile(np.arange(T), N)
LINKED = np.diff(FRAMES) > 0


def arrays(simulation):
    return simulation.positions, simulation.camera.frames, np.diff(simulation.camera.frames) > 0


def steady(dim=2, **options):
    return simulate_constant(N, T, dim, seed=0, **options).positions


def switching(dwell):
    rng = np.random.default_rng(0)
    fast = np.cumsum(rng.random(N * T) < 1 / dwell) % 2
    return np.cumsum(rng.normal(size=(N * T, 2)) * np.where(fast, 10, 1)[:, None], axis=0), FRAMES, LINKED


def short_and_mixed():
    rng = np.random.default_rng(0)
    return arrays(
        simulate_constant(3000, rng.integers(2, 14, 3000), D=10 ** rng.uniform(-3, 1, 3000), error=0.1, seed=0)
    )


def fill_in(positions, share, seed=0):
    filled = (np.random.default_rng(seed).random(N * T) < share) & (FRAMES > 0) & (FRAMES < T - 1)
    for x in positions.T:
        x[filled] = np.interp(np.flatnonzero(filled), np.flatnonzero(~filled), x[~filled])
    return filled


STEADY = {
    "1D": {"dim": 1},
    "3D": {"dim": 3, "error": (0.3, 0.3, 1.5)},
    "stuck": {"D": 0, "error": 1},
    "still": {"D": 0},
    "blurred": {"exposure": 1},
    "nearly ballistic": {"alpha": 1.95, "exposure": 1},
    "anisotropic": {"anisotropy": 10},
    "on a line": {"anisotropy": np.inf},
    "corral": {"radius": 1.5},
    "curved run": {"D": 0, "speed": 5, "curvature": 0.03, "error": 0.1},
}
CLEAN = {name: lambda options=options: (steady(**options), FRAMES, LINKED) for name, options in STEADY.items()} | {
    "gaps": lambda: arrays(simulate_constant(N, T, error=0.5, missing=0.3, seed=0)),
    "whole pixels": lambda: (steady(error=0.3).round(), FRAMES, LINKED),
    "repeated coordinates": lambda: (steady(D=0, error=0.25).round(), FRAMES, LINKED),
    "fast switching": lambda: switching(6),
    "short and mixed": short_and_mixed,
    "the prior": lambda: arrays(simulate("general", N, seed=0)),
}


@pytest.mark.parametrize("movie", CLEAN.values(), ids=CLEAN)
def test_clean_movies_show_nothing(movie):
    movie = movie()
    found = estimate_artefacts(*movie)
    assert found.strays < 3e-4 and found.wrong_links < 2e-3 and found.unevenness < 0.25
    assert not find_interpolated(*movie).any() and not is_smoothed(*movie)


def test_straight_runs_are_not_interpolation():
    run = steady(D=0, speed=2)
    steps = np.diff(steady(), axis=0, prepend=0)
    steps[(FRAMES > 30) & (FRAMES < 60)] = (0.4, 0.2)
    flights = np.diff(
        simulate_processes([3] * N, [1.4] * N, T, 2, np.random.default_rng(0)).reshape(-1, 2), axis=0, prepend=0
    )
    for positions in (run, run.round(3), steps.cumsum(0), flights.cumsum(0)):
        assert not find_interpolated(positions, FRAMES, LINKED).any()


@pytest.mark.parametrize("decimals", [15, 4, 2])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.3])
@pytest.mark.parametrize("motion", [{"error": 0.3}, {"D": 0, "error": 0.5}, {"dim": 3, "alpha": 1.3}])
def test_interpolated_points_are_found(motion, share, decimals):
    positions = steady(**motion)
    filled = fill_in(positions, share)
    found = find_interpolated(positions.round(decimals) * 0.16, FRAMES, LINKED)
    assert (found != filled).sum() <= 0.03 * filled.sum()


FILTERS = {
    "mean of 2": lambda x: uniform_filter1d(x, 2, axis=1),
    "mean of 3": lambda x: uniform_filter1d(x, 3, axis=1),
    "mean of 11": lambda x: uniform_filter1d(x, 11, axis=1),
    "Gaussian of 1": lambda x: gaussian_filter1d(x, 1, axis=1),
    "Gaussian of 4": lambda x: gaussian_filter1d(x, 4, axis=1),
    "Savitzky-Golay of 5": lambda x: savgol_filter(x, 5, 2, axis=1),
    "Savitzky-Golay of 7": lambda x: savgol_filter(x, 7, 3, axis=1),
    "Savitzky-Golay of 11": lambda x: savgol_filter(x, 11, 3, axis=1),
}


@pytest.mark.parametrize("error", [0, 0.5, 3])
@pytest.mark.parametrize("smooth", FILTERS.values(), ids=FILTERS)
def test_smoothing_is_recognised(smooth, error):
    assert is_smoothed(smooth(steady(error=error).reshape(N, T, 2)).reshape(-1, 2).round(3), FRAMES, LINKED)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_gross_outliers_are_found_and_counted(dim):
    rng = np.random.default_rng(0)
    strays, links = (rng.random((2, N * T)) < [[0.02], [0.005]]) & (FRAMES > 1) & (FRAMES < T - 2)
    positions = steady(dim, error=0.3) + 40 * (strays + np.cumsum(links) - links)[:, None]
    found_strays, found_links = find_suspects(positions, FRAMES, LINKED)
    assert found_strays[strays].mean() > 0.85 and found_strays[~strays].mean() < 1e-3
    assert found_links[links[:-1]].mean() > 0.8
    found = estimate_artefacts(positions, FRAMES, LINKED)
    assert (found.strays, found.wrong_links) == pytest.approx((0.02, 0.005), rel=0.3) and found.unevenness < 0.4


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("deviation", [0.7, 1.2])
def test_unevenness_is_the_deviation_of_the_log_factor(dim, deviation):
    rng = np.random.default_rng(0)
    positions = np.cumsum(rng.normal(size=(N * T, dim)) * rng.lognormal(0, deviation / 2, (N * T, 1)), axis=0)
    assert estimate_artefacts(positions, FRAMES, LINKED).unevenness == pytest.approx(deviation, rel=0.25)


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 999), st.integers(2, 3), st.floats(-6, 6))
def test_order_rotation_and_units_do_not_matter(seed, dim, log_unit):
    rng = np.random.default_rng(seed)
    positions = np.cumsum(rng.normal(size=(N * T, dim)) * rng.lognormal(0, 0.5, (N * T, 1)), axis=0)
    positions += 20 * (rng.random((N * T, 1)) < 0.01)
    fill_in(positions, 0.05, seed)
    rows = np.arange(N * T).reshape(N, T)[rng.permutation(N)].ravel()
    moved = positions[rows] @ ortho_group.rvs(dim, random_state=seed) * 10**log_unit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "ENOUGH_WINDOWS", 5000)
        before, after = (estimate_artefacts(x, FRAMES, LINKED)[1:] for x in (positions, moved))
    assert min(before) > 0 and after == pytest.approx(before)
    assert (find_interpolated(positions, FRAMES, LINKED)[rows] == find_interpolated(moved, FRAMES, LINKED)).all()


@pytest.mark.parametrize("frames", [[0], [0, 0], [0, 1], [0, 1, 2], [0, 1, 2, 3, 4, 5, 6]])
def test_next_to_no_data_shows_nothing(frames):
    frames = np.array(frames)
    movie = np.random.default_rng(0).normal(size=(len(frames), 2)), frames, np.diff(frames) > 0
    assert (
        estimate_artefacts(*movie)[1:] == (0, 0, 0) and not find_interpolated(*movie).any() and not is_smoothed(*movie)
    )


def test_compressed_video_is_uneven_but_not_smoothed(reference):
    tracks = step.read_tracks(reference / "tracks/trackpy_csv/bulk_water_linked_raw.csv")
    movie = tracks.positions, tracks.frames, np.diff(np.repeat(np.arange(tracks.n_tracks), tracks.lengths)) == 0
    assert (
        estimate_artefacts(*movie).unevenness > 0.7 and not is_smoothed(*movie) and not find_interpolated(*movie).any()
    )
