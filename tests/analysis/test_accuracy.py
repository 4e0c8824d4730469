"""Small versions of the benchmarks, on tracks that the project's simulator did not make where that is possible."""

import numpy as np
import pandas as pd
import pytest

import step
from benchmarks import brownian, general
from benchmarks.camera import CAMERAS, covered
from benchmarks.reference_sets import score_andi1, score_composites
from benchmarks.theory import filmed_tracks
from step.data import simulate_constant


def analyze(source, **options):
    return step.analyze(source, progress=False, **options)


def test_the_brownian_benchmark():
    error, jaccard, *coverages = brownian.headline("brownian", 1500).values()
    assert error <= 0.135 and jaccard >= 0.85
    assert all(0.87 <= coverage <= 0.93 for coverage in coverages)


@pytest.mark.parametrize(
    ("model", "given_limit", "estimated_limit"), [("brownian", 0.05, 0.1), ("general", 0.08, 0.15)]
)
@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_the_camera_does_not_bias_d_or_alpha(model, given_limit, estimated_limit, dim, camera):
    table = filmed_tracks(300, dim=dim, **camera)
    given = analyze(table, model=model, localization_error=camera.get("error", 0), exposure=camera.get("exposure", 0))
    estimated = analyze(table, model=model)
    assert given.points["D"].median() == pytest.approx(0.5, rel=given_limit)
    assert estimated.points["D"].median() == pytest.approx(0.5, rel=estimated_limit)
    assert covered(given.points, "D", 0.5) >= 0.85
    if model == "general":
        assert (given.tracks["n_segments"] > 1).mean() <= 0.05
        assert estimated.points["alpha"].median() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(
    ("alpha", "error", "tolerance"), [(0.5, 0, 0.1), (0.5, 0.5, 0.1), (1.5, 0.5, 0.1), (1, 1, 0.07)]
)
def test_noise_and_subdiffusion_are_told_apart(alpha, error, tolerance):
    result = analyze(filmed_tracks(300, alpha=alpha, error=error))
    assert result.points["alpha"].median() == pytest.approx(alpha, abs=tolerance)


def test_heavy_noise_on_subdiffusion_does_not_stop_at_a_lower_alpha():
    assert analyze(filmed_tracks(330, alpha=0.5, error=0.7, seed=101)).camera["error_x"][0] == pytest.approx(
        0.7, rel=0.1
    )


def test_light_noise_on_subdiffusion_is_not_taken_for_a_lower_alpha():
    error = analyze(filmed_tracks(1000, alpha=0.5, error=0.3, seed=2)).camera["error_x"][0]
    assert error == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize("radius", [1, 2, 4])
def test_corrals_do_not_inflate_the_error(radius):
    movie = simulate_constant(200, radius=np.resize([radius, np.inf], 200), error=0.3, seed=0)
    assert analyze(movie.table()).camera["error_x"][0] < 0.3 * 1.25


def test_z_gets_its_own_error():
    result = analyze(filmed_tracks(300, dim=3, error=[0.4, 0.4, 1.2]), exposure=0)
    assert result.camera.loc[0, ["error_x", "error_y", "error_z"]].tolist() == pytest.approx([0.4, 0.4, 1.2], rel=0.1)
    assert result.points["D"].median() == pytest.approx(0.5, rel=0.08)


def test_one_d_cannot_separate_error_from_blur_and_the_summary_says_so():
    result = analyze(filmed_tracks(100, error=0.5, exposure=0.5), model="brownian")
    camera = result.camera.iloc[0]
    assert not camera["separable"] and "cannot separate" in " ".join(result.notes)
    assert (
        camera["error_x_low"] < 0.5 < camera["error_x_high"] and camera["exposure_low"] < 0.5 < camera["exposure_high"]
    )


def test_intervals_allow_for_a_camera_fitted_to_one_track():
    table = filmed_tracks(80, 60, error=0.5, exposure=0.5)
    tracks = pd.concat([analyze(track, model="brownian").tracks for _, track in table.groupby("track")])
    assert covered(tracks, "D", 0.5) >= 0.8


def test_an_argument_wins_over_the_files_errors_which_win_over_an_estimate():
    table = filmed_tracks(50, error=0.5).assign(x_err=0.5, y_err=0.5)
    from_file, given = analyze(table, exposure=0), analyze(table, localization_error=0, exposure=0)
    assert (from_file.camera["error_source"][0], given.camera["error_source"][0]) == ("file", "given")
    assert from_file.points["D"].median() == pytest.approx(0.5, rel=0.1) and given.points["D"].median() > 0.65


def test_errors_that_the_steps_rule_out_are_rescaled():
    table = simulate_constant(100, D=0, error=0.1, seed=0).table()
    right, overstated = (analyze(table.assign(x_err=error, y_err=error)) for error in (0.1, 0.2))
    assert right.camera["error_source"][0] == "file"
    assert overstated.camera["error_x"][0] == pytest.approx(0.1, rel=0.05) and "rescaled" in " ".join(overstated.notes)


def test_tracks_kept_at_every_fifth_frame():
    table = filmed_tracks(100, 400, error=1).query("frame % 5 == 0")
    assert analyze(table, model="brownian").points["D"].median() == pytest.approx(0.5, rel=0.1)


def test_speeds_and_radii():
    numbers = general.physical_numbers("general", 100)
    assert (numbers["median error"] < 0.15).all() and (numbers["points found"] > 0.8).all()


def test_real_beads_and_cells(reference):
    beads, cells = general.real_data("general")
    assert (
        beads["D"].between(0.25, 0.48).all() and beads["alpha"].between(0.9, 1.2).all() and (beads["free"] >= 0.9).all()
    )
    assert cells[["general", "brownian"]].stack().between(25, 45).all()


def test_a_real_cell_has_bound_and_free_molecules(reference):
    points = analyze(reference / "tracks/saspt_csv/u2os_ht_nls_region_0.csv", dt=0.00748, pixel_size=0.16).points
    D = points["D"].dropna()
    assert len(points) == 3907 and (D < 0.3).mean() > 0.15 and (D > 2).mean() > 0.4


def test_the_five_processes_from_other_generators(reference):
    composites, andi1 = score_composites(n_tracks=500), score_andi1()
    assert composites["alpha_mae"] <= 0.22 and composites["jaccard"] >= 0.82 and composites["process_f1"] >= 0.83
    assert andi1["alpha_mae"] <= 0.16 and andi1["process_f1"] >= 0.86
