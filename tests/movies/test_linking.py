"""Linking localisations that another program found."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import step
from step.movies import Microscope, Scene, linking, score_tracks, simulate_movie


@pytest.fixture(scope="module")
def truth():
    scene = Scene(n_molecules=25, D=(0.01, 1), blinking=0.1)
    return simulate_movie(scene, Microscope(exposure=0), (60, 96, 96))[1]


def test_thunderstorm_and_picasso(truth, tmp_path):
    storm = {"id": truth.index, "frame": truth.frame + 1.0, "x [nm]": truth.x * 100, "y [nm]": truth.y * 100}
    storm |= {"sigma [nm]": 120, "intensity [photon]": truth.photons, "uncertainty [nm]": 5}
    pd.DataFrame(storm).to_csv(tmp_path / "storm.csv", index=False)
    picasso = truth[["frame", "x", "y", "photons"]].assign(lpx=0.05, lpy=0.05)
    true = truth.assign(x=truth.x / 10, y=truth.y / 10)
    for tracks, first in (
        (step.link_spots(tmp_path / "storm.csv", dt=0.02), 1),
        (step.link_spots(picasso, dt=0.02, pixel_size=0.1), 0),
    ):
        assert tracks.units.diffusion == "µm²/s" and np.allclose(tracks.errors, 0.005)
        assert score_tracks(tracks.table, true.assign(frame=true.frame + first), 0.01)["links"] > 0.97
        assert tracks.n_tracks < 1.1 * truth.track.nunique()  # so gaps were closed


def test_an_old_track_column_is_kept_aside_and_movies_stay_apart(truth):
    tracks = step.link_spots(pd.concat([truth.assign(movie="a"), truth.assign(movie="b")]).drop(columns="z"))
    a, b = (tracks.select(movies=name).table for name in "ab")
    assert "track_input" in a and a["track"].equals(b["track"]) and set(tracks.tracking) == {"a", "b"}


def test_runs_of_frames_join_without_a_seam(truth, monkeypatch):
    whole = step.link_spots(truth[["frame", "x", "y"]]).table
    monkeypatch.setattr(linking, "RUN", 200)
    assert score_tracks(step.link_spots(truth[["frame", "x", "y"]]).table, whole, 0.01)["links"] > 0.995


def test_a_hopeless_crowd_ends_and_says_so():
    rng = np.random.default_rng(0)
    walks = 100 * rng.random((4000, 2)) + rng.normal(0, 0.7, (5, 4000, 2)).cumsum(axis=0)
    spots = pd.DataFrame(walks.reshape(-1, 2), columns=["x", "y"]).assign(frame=np.repeat(np.arange(5), 4000))
    assert "too crowded" in repr(step.link_spots(spots, max_step=50))


@pytest.mark.filterwarnings("error")
@given(
    st.lists(st.tuples(st.integers(-3, 12), st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40),
    st.sampled_from([1e-9, 1, 1e9]),
    st.sampled_from([None, 2]),
)
def test_every_spot_stays_once_and_links_keep_their_limits(rows, unit, max_step):
    spots = pd.DataFrame(rows, columns=["frame", "x", "y"]) * [1, unit, unit]
    tracks = step.link_spots(spots, max_step=max_step and max_step * unit)
    table = tracks.table
    assert sorted(map(tuple, table[["frame", "x", "y"]].to_numpy())) == sorted(map(tuple, spots.to_numpy()))
    steps = -table.groupby("track")[["frame", "x", "y"]].diff(-1)
    assert steps["frame"].isna().equals(table["p_link"].isna()) and table["p_link"].dropna().between(0, 1).all()
    assert steps["frame"].dropna().between(1, 4).all()
    assert not (np.hypot(steps["x"], steps["y"]) > tracks.tracking["movie"]["max_step"]).any()
