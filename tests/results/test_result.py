from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import step
from step.results.msd import msd_table


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"track": np.repeat([3, 17, 20], 40), "frame": np.tile(np.arange(40), 3)})
    table[["x", "y", "mass"]] = rng.normal(size=(120, 3)).cumsum(0)
    return table.sample(frac=0.8, random_state=0)


@pytest.fixture(scope="module")
def result(table):
    movies = {"a": table, "b": table[table.track != 3].assign(x=table.x + 100)}
    return step.analyze(movies, dt={"a": 0.1, "b": 0.3}, localization_error=0.05, exposure=0)


def test_msd_equals_a_direct_count_of_pairs(result):
    pairs = result.points.merge(result.points, on=["movie", "track"], suffixes=("", "_later"))
    pairs = pairs.assign(lag=pairs.frame_later - pairs.frame).query("1 <= lag <= 7")
    pairs = pairs.assign(square=(pairs.x_later - pairs.x) ** 2 + (pairs.y_later - pairs.y) ** 2)
    for keys, found in ((["movie", "track"], result.msd(7, per_track=True)), (["movie"], result.msd(7))):
        expected = pairs.groupby([*keys, "lag"]).square.agg(["mean", "size"])
        assert np.allclose(found.msd, expected["mean"]) and found.n_pairs.tolist() == expected["size"].tolist()
    assert np.allclose(result.msd(1).tau, [0.1, 0.3])


def test_msd_leaves_out_what_has_no_pairs():
    table = pd.DataFrame({"track": [0, 1, 1, 2, 2, 3, 3], "frame": [0, 0, 10**9, 4, 4, 0, 2], "x": np.arange(7.0)})
    with pytest.warns(UserWarning, match="two points in one frame"):
        tracks = step.read_tracks(table)
    assert msd_table(tracks, tracks.positions, per_track=True)[["track", "lag", "msd"]].values.tolist() == [[3, 2, 1]]
    with pytest.raises(step.InputError, match="max_lag"):
        msd_table(tracks, tracks.positions, 0)


def test_the_summary_tells_what_was_used(result):
    text = str(replace(result, notes=["Look here."]))
    for part in (
        "2 movies, 5 tracks",
        "px²/s",
        "0.1 to 0.3 s per frame",
        "0.05 px, given",
        "not removed",
        "Look here.",
    ):
        assert part in text


@pytest.mark.parametrize("model", ["brownian", "anomalous"])
@pytest.mark.parametrize("n_points", [1, 10])
def test_every_model_prints_and_saves(tmp_path, model, n_points):
    result = step.analyze(np.random.default_rng(0).normal(size=(n_points, 2)), model=model)
    assert "nan" not in str(result) and "None" not in str(result)
    assert step.load_result(result.save(tmp_path, html=False)).points.equals(result.points)


def test_plot_track_finds_the_track_or_says_why_not(result):
    path, _ = result.plot_track("17", movie="b", color="mass")
    low, high = path.get_xlim()
    assert result.points.query("movie == 'b' and track == 17").x.between(low, high).all() and low > 50
    assert len(result.plot_track(3)) == 2
    with pytest.raises(step.InputError, match="movie='a'"):
        result.plot_track(17)
    with pytest.raises(step.InputError, match=r"no track 5. The first are \[3, 17, 20\]"):
        result.plot_track(5)
    plt.close("all")


def test_plots_carry_the_units(result):
    plots = [
        result.plot_tracks("a"),
        result.plot_map("a"),
        result.plot_distribution(),
        result.plot_alpha_D(),
        result.plot_msd(),
    ]
    assert all("px" in ax.get_xlabel() + ax.get_ylabel() for ax in plots)
    plt.close("all")


def test_exports_hold_the_users_columns(result, table, tmp_path):
    written = pd.read_csv(result.export_points(tmp_path / "points.csv"))
    assert np.allclose(written[written.movie == "a"].mass, table.sort_values(["track", "frame"]).mass)
    with pytest.raises(step.InputError, match="overwrite=True"):
        result.export_points(tmp_path / "points.csv")
    data, properties = result.to_napari("a")
    assert data.shape == (len(table), 4) and {"D", "mass"} <= properties.keys()


def test_andi_exports(table, tmp_path):
    result = step.analyze({"exp_0_fov_1": table}, localization_error=0, exposure=0)
    assert tmp_path / "exp_0" / "fov_1.txt" in result.export_andi2(tmp_path)
    assert np.loadtxt(result.export_andi1(tmp_path / "task1.txt", 1), delimiter=";").shape == (3, 2)
