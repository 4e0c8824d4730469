import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.theory import step_covariance
from step import InputError
from step.data import PRIORS, simulate, simulate_constant
from step.data.switching import IMMOBILE


def steps_of(simulation, n_tracks):
    return np.diff(simulation.positions.reshape(n_tracks, -1, simulation.positions.shape[1]), axis=1)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize(("alpha", "exposure"), [(1, 0), (1, 0.4), (1, 1), (0.5, 0), (0.5, 1), (1.6, 1)])
def test_step_covariances_follow_theory(dim, alpha, exposure):
    steps = steps_of(
        simulate_constant(6000 // dim, 30, dim, alpha=alpha, exposure=exposure, error=0.3, seed=1), 6000 // dim
    )
    measured = [np.mean(steps[:, lag:] * steps[:, : 29 - lag]) for lag in range(4)]
    expected = step_covariance(4, alpha, exposure)[0] + 0.09 * np.array([2, -1, 0, 0])
    assert measured == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("alpha", [0.1, 0.3, 0.5, 0.8, 1.3])
@pytest.mark.parametrize("exposure", [0.05, 0.3, 0.7, 1])
def test_blurred_fractional_steps_have_their_true_variance(alpha, exposure):
    steps = steps_of(simulate_constant(2000, 30, alpha=alpha, exposure=exposure, seed=2), 2000)
    variance, neighbours = step_covariance(2, alpha, exposure)[0]
    assert np.mean(steps**2) == pytest.approx(variance, rel=0.02)
    assert np.mean(steps[:, 1:] * steps[:, :-1]) == pytest.approx(neighbours, abs=0.025 * variance)


def test_a_step_across_missing_frames_spans_them():
    table = simulate_constant(2000, 50, missing=0.3, seed=0).table()
    moves = table.groupby("track")[["frame", "x"]].diff().dropna()
    assert 1 - 1 / moves["frame"].mean() == pytest.approx(0.3, abs=0.01)
    assert moves.groupby("frame")["x"].var()[[1, 2, 3]].to_numpy() == pytest.approx([1, 2, 3], rel=0.06)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_a_corral_is_filled_evenly_and_never_left(dim):
    path = simulate_constant(1, 40_000, dim, radius=4, seed=0).positions
    assert path.var(axis=0).sum() == pytest.approx(16 * dim / (dim + 2), rel=0.05)
    assert np.ptp(path, axis=0).max() <= 8


def test_a_run_has_its_speed_and_the_d_of_its_one_frame_msd():
    simulation = simulate_constant(300, 100, speed=2, seed=0)
    steps = steps_of(simulation, 300)
    assert np.linalg.norm(steps.mean(axis=1), axis=1).mean() == pytest.approx(2, rel=0.02)
    assert np.mean(steps**2) / 2 == pytest.approx(simulation.D[0], rel=0.02)


def test_the_label_of_a_row_is_that_of_the_step_out_of_it():
    prior = PRIORS["brownian"].replace(p_constant=0, p_noiseless=1, p_blur=0, p_gaps=0, motions=(0, 0, 1, 0))
    simulation = simulate(prior, 1000, 100, seed=0)
    scaled = steps_of(simulation, 1000) ** 2 / (2 * simulation.D.reshape(1000, 100, 1)[:, :-1])
    change = simulation.change.reshape(1000, 100)
    assert scaled[change[:, :-1]].mean() == pytest.approx(1, rel=0.08)
    assert scaled[change[:, 1:]].mean() == pytest.approx(1, rel=0.08)


@given(
    st.sampled_from(list(PRIORS)),
    st.lists(st.integers(2, 120), min_size=1, max_size=6),
    st.integers(1, 3),
    st.integers(0, 99),
)
def test_any_request_gives_exactly_those_tracks_again_and_again(prior, lengths, dim, seed):
    first, again = (simulate(prior, len(lengths), lengths, dim, seed).table() for _ in range(2))
    assert first.equals(again)
    assert first.groupby("track").size().tolist() == lengths
    assert np.isfinite(first[list("xyz"[:dim])]).all(axis=None)
    assert (first.groupby("track")["frame"].diff().dropna() > 0).all()


@pytest.mark.parametrize(
    "request_",
    [
        lambda: simulate("unknown", 3),
        lambda: simulate("general", 3, n_points=1),
        lambda: simulate("general", 3, n_points=[5, 5]),
        lambda: simulate("general", 3, dim=4),
        lambda: simulate_constant(3, alpha=2),
        lambda: simulate_constant(3, exposure=2),
        lambda: PRIORS["general"].replace(lengths=((2, 5000, 1),)),
        lambda: PRIORS["general"].replace(noise=0.3),
        lambda: PRIORS["general"].replace(dims=(2.5,)),
        lambda: PRIORS["general"].replace(p_blur="half"),
    ],
)
def test_impossible_requests_are_refused(request_):
    with pytest.raises(InputError):
        request_()


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("anisotropy", [0.2, 10, np.inf])
def test_anisotropy_keeps_the_mean_d(dim, anisotropy):
    steps = steps_of(simulate_constant(1, 40_000, dim, anisotropy=anisotropy, exposure=1, seed=0), 1)[0]
    variances = np.linalg.eigvalsh(np.cov(steps.T))
    assert variances.mean() == pytest.approx(2 / 3, rel=0.03)
    assert variances[0] / variances[-1] == pytest.approx(min(anisotropy, 1 / anisotropy), abs=0.01)


def test_a_persistent_molecule_keeps_its_steps_in_a_corral():
    steps = steps_of(simulate_constant(300, 200, alpha=1.7, radius=8, seed=0), 300)
    assert np.mean(steps**2) == pytest.approx(1, rel=0.12)


def test_a_curved_run_follows_its_circle():
    path = simulate_constant(1, 629, D=0, speed=1, curvature=0.01, seed=0).positions
    assert np.linalg.norm(path - path.mean(axis=0), axis=1) == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize(
    ("step", "alpha", "n_points", "immobile"),
    [(0, 1, 500, True), (0.45, 1, 30, True), (0.7, 0.5, 200, True), (0.5, 1, 1000, False), (1.2, 1, 10, False)],
)
def test_immobile_means_small_steps_that_lead_nowhere(step, alpha, n_points, immobile):
    table = simulate_constant(200, n_points, D=step**2 / 2, alpha=alpha, error=1, seed=0).table()
    assert (table["true_motion"] == "immobile").mean() == pytest.approx(float(immobile), abs=0.03)


def test_one_immobile_stretch_after_another_is_no_change():
    simulation = simulate(PRIORS["general"].replace(p_constant=0, motions=(3, 0, 1, 0)), 300, seed=0)
    both = (simulation.motion[1:] == IMMOBILE) & (simulation.motion[:-1] == IMMOBILE)
    assert np.count_nonzero(np.diff(simulation.D)[both]) > 300 and not simulation.change[1:][both].any()
