"""Spots and links against the truth of simulated movies, and against outside movies."""

import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

import step
from benchmarks.movies import FLAWS, flawed_scores
from step.movies import Microscope, Scene, score_tracks, simulate_movie
from step.movies.scoring import match_spots

SHAPE = (50, 80, 96)


@pytest.mark.parametrize(
    ("scene", "microscope", "spots", "links"),
    [
        (Scene(), Microscope(), 0.97, 0.95),
        (Scene(n_molecules=8, D=(0.3,), photons=230, background=25), Microscope(width=1.3), 0.92, 0.87),
        (Scene(n_molecules=90, D=(0.3,), photons=700, background=8), Microscope(emccd=True, gain=10), 0.93, 0.85),
        (Scene(n_molecules=30, D=(0,), photons=3000, lifetime=1e4), Microscope(), 0.9, 0.9),
        (Scene(D=(0.02, 2), photons=800, blinking=0.05), Microscope(width=1), 0.94, 0.9),
        (Scene(D=(0.01, 1.5), background=5, depth=2), Microscope(exposure=0.3, emccd=True, gain=15), 0.95, 0.92),
        (
            Scene(n_molecules=40, background=50, photons=600),
            Microscope(width=0.7, exposure=0, rescaled=True),
            0.96,
            0.9,
        ),
        (Scene(photons=-12000, background=500, texture=0.03), Microscope(width=2.8, eight_bit=True), 0.94, 0.92),
        (Scene(photons=20000, background=50), Microscope(width=1.6, gain=1), 0.95, 0.93),
        (Scene(photons=600, background=40, texture=0.3, texture_size=7), Microscope(), 0.9, 0.9),
    ],
    ids=["plain", "dim", "crowded", "stuck", "blurred", "defocused", "tiny", "dark", "bright", "textured"],
)
def test_any_optics_need_no_setting(scene, microscope, spots, links):
    movie, truth = simulate_movie(scene, microscope, SHAPE, seed=1)
    found = step.find_tracks(movie).table
    scores, match = score_tracks(found, truth), match_spots(found, truth)
    assert scores["spots"] > spots and scores["links"] > links
    misses = (found[["x", "y"]].to_numpy() - truth[["x", "y"]].to_numpy()[match]) / found[["error_x", "error_y"]]
    assert 0.8 < (misses[match >= 0].abs() < 1.645).mean(axis=None) < 0.99  # within the stated 90% intervals


def test_errors_reach_the_cramer_rao_bound_and_say_so():
    photons, background, width = 500, 20, 1.3
    scene = Scene(n_molecules=5, D=(0,), lifetime=10, photons=photons, unevenness=0, background=background, texture=0)
    movie, truth = simulate_movie(scene, Microscope(width=width, read_noise=0), (150, 96, 96))
    scores = score_tracks(step.find_tracks(movie).table, truth)
    x, y = np.mgrid[-8:9, -8:9]
    variance = width**2 + 1 / 12
    spot = photons * np.exp(-(x**2 + y**2) / (2 * variance)) / (2 * np.pi * variance)
    bound = ((spot * x / variance) ** 2 / (spot + background)).sum() ** -0.5
    assert scores["error"] < 1.2 * bound  # Some spots are cut by the edge, or touch.
    assert scores["stated_error"] == pytest.approx(scores["error"], rel=0.15)


@pytest.mark.parametrize("microscope", [Microscope(), Microscope(emccd=True, gain=30), Microscope(rescaled=True)])
@pytest.mark.parametrize("background", [0.3, 30])
def test_empty_frames_give_next_to_nothing(microscope, background):
    movie, _ = simulate_movie(Scene(n_molecules=0, background=background), microscope, (100, 128, 128))
    assert step.find_tracks(movie).n_points <= 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_blank_frames_give_empty_tracks_and_no_analysis(value):
    movie = np.full((3, 16, 16), value)
    tracks = step.find_tracks(movie)
    assert tracks.n_tracks == 0 and {"x", "error_x", "p_link"} <= set(tracks.table) and "No spots" in repr(tracks)
    with pytest.raises(step.InputError, match="No spots"):
        step.read_tracks(movie)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [1.0, 2.0])
def test_a_noiseless_spot_is_placed_with_x_as_the_column(width):
    t, row, column = np.ogrid[:20, :32, :48]
    table = step.find_tracks(100 * np.exp(-((column - 20 - 0.3 * t) ** 2 + (row - 9.25) ** 2) / (2 * width**2))).table
    assert table["track"].nunique() == 1 and table["p_link"].isna().tolist() == [False] * 19 + [True]
    assert np.allclose(table[["x", "y"]], np.c_[20 + 0.3 * np.arange(20), np.full(20, 9.25)], atol=0.02)
    assert np.allclose(table["intensity"], 200 * np.pi * width**2, rtol=0.03)


def test_hot_pixels_and_cosmic_rays_are_no_spots():
    movie, truth = simulate_movie(shape=SHAPE)
    rng = np.random.default_rng(0)
    movie[:, rng.integers(0, 80, 6), rng.integers(0, 96, 6)] += 150
    movie.ravel()[rng.integers(0, movie.size, 20)] += 2000
    assert score_tracks(step.find_tracks(movie).table, truth)["spots"] > 0.93


@pytest.mark.parametrize("change", [lambda m: m * 1e-6, lambda m: m * 1e6 - 3e8, lambda m: 1000 - m])
def test_the_unit_and_sign_of_the_counts_do_not_matter(change):
    movie = simulate_movie(shape=(20, 64, 64))[0].astype(float)
    scores = score_tracks(step.find_tracks(change(movie)).table, step.find_tracks(movie).table)
    assert scores["links"] > 0.99 and scores["error"] < 0.01


@pytest.mark.parametrize("flaw", [flaw for flaw in FLAWS if flaw != "grain of a spot's size"])
def test_flaws_of_the_camera_and_the_sample_are_no_spots(flaw):
    scores = flawed_scores(flaw, seed=0)
    assert scores["spots"] > 0.9 and scores["links"] > 0.88


def test_molecules_that_never_move_are_not_taken_for_texture():
    scene = Scene(n_molecules=40, D=(0,), photons=3000, lifetime=1e4, background=50, texture_size=5)
    movie, truth = simulate_movie(scene, shape=SHAPE)
    assert score_tracks(step.find_tracks(movie).table, truth)["spots"] > 0.9


def test_wide_beads_that_lie_still_on_a_bright_ground():
    scene = Scene(D=(0,), photons=1500, lifetime=1e4, background=50)
    movie, truth = simulate_movie(scene, Microscope(width=2.5), (20, 160, 160), seed=4)
    assert score_tracks(step.find_tracks(movie).table, truth)["spots"] > 0.9


@pytest.mark.parametrize(("background", "seed"), [(100, 35), (300, 34), (1000, 36)])
def test_a_bright_uneven_ground_alone_gives_next_to_nothing(background, seed):
    movie, _ = simulate_movie(Scene(n_molecules=0, background=background), shape=(100, 128, 128), seed=seed)
    assert step.find_tracks(movie).n_points <= 5


def test_wide_spots_in_a_crowd_and_astigmatic_spots():
    movie, truth = simulate_movie(Scene(n_molecules=40, photons=3000), Microscope(width=2.5), (30, 120, 120))
    assert score_tracks(step.find_tracks(movie).table, truth)["spots"] > 0.93
    movie, truth = simulate_movie(Scene(photons=3000), Microscope(width=1.1), SHAPE)
    assert score_tracks(step.find_tracks(gaussian_filter(movie, (0, 0, 1))).table, truth)["spots"] > 0.9


def test_spots_far_out_of_focus_state_their_errors():
    scene = Scene(n_molecules=10, D=(0.01, 1.5), photons=350, background=5, depth=4)
    movie, truth = simulate_movie(scene, Microscope(exposure=0.3, emccd=True, gain=15), (200, 96, 96))
    scores = score_tracks(step.find_tracks(movie).table, truth, reach=4)
    assert 0.8 < scores["stated_error"] / scores["error"] < 1.25


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_the_blur_shows_the_exposure(share):
    movie, _ = simulate_movie(Scene(D=(1,), photons=1500), Microscope(exposure=share), (150, 96, 96))
    tracks = step.find_tracks(movie, dt=0.02)
    assert tracks.tracking["movie"]["exposure"] == pytest.approx(0.02 * share, abs=0.02 * 0.12)
    assert "blur shows an exposure" in repr(tracks) and "stretch" not in tracks.table
    camera = step.analyze(tracks, progress=False).camera.iloc[0]
    assert camera["exposure_source"] == "measured" and 0 < camera["exposure_high"] - camera["exposure_low"] < 0.008


def test_no_exposure_is_claimed_for_still_molecules_or_transport():
    still, _ = simulate_movie(Scene(D=(0,), photons=1500), shape=(100, 64, 64))
    drifting = np.stack([np.roll(frame, t, axis=1) for t, frame in enumerate(still)])
    assert [step.find_tracks(movie).tracking["movie"]["exposure"] for movie in (still, drifting)] == [None, None]


def test_a_crowd_is_reported_with_its_share_of_wrong_links():
    movie, truth = simulate_movie(Scene(n_molecules=120, D=(2,), photons=1000), Microscope(1, exposure=0.1), SHAPE)
    tracks = step.find_tracks(movie)
    scores = score_tracks(tracks.table, truth)
    assert "too crowded" in repr(tracks)
    assert tracks.tracking["movie"]["wrong_links"] == pytest.approx(scores["wrong_links"], rel=0.4)


def test_max_step_is_in_the_tracks_unit():
    tracks = step.find_tracks(simulate_movie(shape=(20, 64, 64))[0], pixel_size=0.1, max_step=0.12)
    lengths = np.hypot(*tracks.table.groupby("track")[["x", "y"]].diff().dropna().to_numpy().T)
    assert 0.11 < lengths.max() <= 0.12 == tracks.tracking["movie"]["max_step"]


@pytest.mark.parametrize("name", ["steady", "stuck", "membrane", "dim", "crowded"])
def test_outside_scenes_beat_tuned_trackpy(reference, name):
    scene = json.loads((reference / "filmed" / "manifest.json").read_text())[name]
    table = step.find_tracks(reference / "filmed" / f"{name}.tif").table.copy()
    table[["x", "y", "error_x", "error_y"]] /= scene["pixel_size"]
    scores = score_tracks(table, pd.read_csv(reference / "filmed" / f"{name}_truth.csv.gz"))
    peer = scene["trackpy_best_on_the_movie"]
    assert scores["spots"] >= peer["spots"] and scores["links"] >= peer["links"] and scores["error"] < peer["rmse"]
    assert 0.8 < scores["stated_error"] / scores["error"] < 1.25


def test_real_beads_and_dark_frames(reference):
    beads = step.find_tracks(reference / "movies" / "bulk_water_crop.tif", dt=1 / 24, pixel_size=100 / 285).table
    steps = beads.groupby("track")[["frame", "x", "y"]].diff().query("frame == 1")[["x", "y"]]
    steps -= steps.groupby(beads["frame"]).transform("mean")
    assert 0.25 < (steps**2).to_numpy().mean() * 24 / 2 < 0.48
    filmed = step.find_tracks(tifffile.imread(reference / "movies" / "freetrace_sample0.tiff"))
    assert filmed.tracking["movie"]["exposure"] == pytest.approx(0.01 / 0.0117467, abs=0.1)  # as its camera recorded
    cell = step.find_tracks(reference / "movies" / "pystachio_mig1.tif").table
    assert cell["frame"].min() > 25 and len(cell) > 100
