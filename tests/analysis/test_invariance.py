import threading

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import step
from step.analysis import pipeline
from step.core.progress import watch_progress
from step.data import simulate, simulate_constant

MODELS = ["general", "brownian", "anomalous"]


def analyze(source, model="general", error=0.2, **options):
    return step.analyze(
        source, model=model, **{"localization_error": error, "exposure": 0, "progress": False, **options}
    )


def assert_same(found, expected, d_factor=1.0, tolerance=2e-3):
    for name in expected.columns.difference(["movie", "track", "t", "x", "y", "z", "motion"]):
        factor = d_factor if name.startswith("D") else 1
        absolute = 0 if name.startswith("D") else tolerance
        np.testing.assert_allclose(found[name] / factor, expected[name], rtol=tolerance, atol=absolute, err_msg=name)


@pytest.mark.parametrize("model", MODELS)
@given(dim=st.integers(1, 3), n_points=st.integers(2, 150), log_scale=st.floats(-9, 9), seed=st.integers(0, 1000))
def test_turning_moving_and_rescaling_change_nothing(model, dim, n_points, log_scale, seed):
    rng, scale, axes = np.random.default_rng(seed), 10**log_scale, list("xyz"[:dim])
    table = simulate("general", 3, n_points, dim, rng).table(truth=False)
    table[axes] += rng.normal(0, 0.2, (len(table), dim))
    moved = table.copy()
    moved[axes] = scale * (
        table[axes].to_numpy() @ np.linalg.qr(rng.normal(size=(dim, dim)))[0] + rng.normal(0, 100, dim)
    )
    assert_same(analyze(moved, model, 0.2 * scale).points, analyze(table, model).points, scale**2)


@pytest.mark.parametrize("model", MODELS)
def test_a_track_does_not_feel_the_others(model):
    table = simulate("general", 60, np.arange(60) * 3 + 2, seed=0).table(truth=False)
    together = analyze(table, model).points
    for track in (0, 7, 59):
        assert_same(analyze(table[table.track == track], model).points, together[together.track == track])


def test_row_order_and_names_do_not_matter_with_the_camera_estimated():
    table = simulate_constant(700, 70, D=np.geomspace(0.1, 3, 700), error=0.3, seed=0).table(truth=False)
    renamed = table.assign(track=699 - table.track).sample(frac=1, random_state=0)
    first, second = (step.analyze(source, progress=False).tracks for source in (table, renamed))
    np.testing.assert_allclose(second["D"][::-1], first["D"], rtol=1e-4)


def test_units_only_rescale():
    table = simulate("general", 20, 80, seed=3).table(truth=False)
    plain = analyze(table, exposure=0.5).segments
    found = analyze(table, error=0.2 * 0.1, dt=0.02, pixel_size=0.1, exposure=0.01).segments
    factors = {"D": 0.5, "speed": 5, "radius": 0.1, "run_length": 0.1, "duration": 0.02, "D_corral": 0.5, "alpha": 1}
    for name, factor in factors.items():
        assert plain[name].notna().any()
        np.testing.assert_allclose(found[name], plain[name] * factor, rtol=2e-3)
    np.testing.assert_allclose(found["K"], found["D"] * 0.02 ** (1 - found["alpha"]))


def test_chunks_and_threads_do_not_matter(monkeypatch):
    table = simulate("general", 40, np.arange(40) * 5 + 2, seed=1).table(truth=False)
    table = table[(table.track != 20) | (table.frame == 0)]
    whole, threads = analyze(table), torch.get_num_threads()
    monkeypatch.setattr(pipeline, "CHUNK_POINTS", 500)
    try:
        torch.set_num_threads(3)
        pieces = analyze(table)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    for name in ("points", "segments", "tracks"):
        pd.testing.assert_frame_equal(getattr(pieces, name), getattr(whole, name), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_any_number_of_threads_gives_the_same_bits(model, monkeypatch):
    table = simulate("general", 150, np.resize([200, 200, 30], 150), seed=1).table(truth=False)
    monkeypatch.setattr(pipeline, "CHUNK_POINTS", 12_000)
    threads, found = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            found.append(step.analyze(table, model=model, progress=False))
    finally:
        torch.set_num_threads(threads)
    for name in ("points", "segments", "tracks", "camera"):
        pd.testing.assert_frame_equal(*(getattr(result, name) for result in found), check_exact=True)


def test_threads_report_all_progress_and_stop_when_told(monkeypatch):
    table = simulate("general", 40, np.arange(40) * 5 + 2, seed=1).table(truth=False)
    monkeypatch.setattr(pipeline, "CHUNK_POINTS", 500)
    threads, running, shares = torch.get_num_threads(), threading.active_count(), []

    def interrupt(_, share):
        if share > 0.3:
            raise KeyboardInterrupt

    try:
        torch.set_num_threads(3)
        with watch_progress(lambda _, share: shares.append(share)):
            analyze(table)
        with watch_progress(interrupt), pytest.raises(KeyboardInterrupt):
            analyze(table)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    assert shares == sorted(shares) and shares[-1] == 1
    assert threading.active_count() <= running + 1  # tqdm may start its monitor
