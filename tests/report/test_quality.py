import numpy as np
import pandas as pd
import pytest

from step.report import check_quality

pytestmark = pytest.mark.filterwarnings("error")


def walks(n_tracks=300, n_points=20, dim=2, seed=0, noise=0.0, spread=0.0):
    """Brownian tracks with unit steps that start at random frames. `spread` is that of their log step sizes."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=(n_tracks, n_points, dim)) * rng.lognormal(0, spread, (n_tracks, 1, 1))
    positions = steps.cumsum(axis=1) + rng.normal(0, noise, steps.shape)
    frames = rng.integers(0, 500, (n_tracks, 1)) + np.arange(n_points)
    ids = {"movie": "m", "track": np.arange(n_tracks).repeat(n_points), "frame": frames.ravel()}
    return pd.DataFrame(ids | dict(zip("xyz", positions.reshape(-1, dim).T, strict=False)))


def findings(points, error=0.1):
    camera = [{"movie": movie, **{f"error_{axis}": error for axis in "xyz"}} for movie in points.movie.unique()]
    return {found.title: found for found in check_quality(points, {"units": {"length": "µm"}, "camera": camera})}


def warned(points, **options):
    return {title: found.text for title, found in findings(points, **options).items() if found.warning}


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("spread", [0, 1])
def test_clean_tracks_raise_no_warning(dim, spread):
    assert [warned(walks(dim=dim, seed=seed, spread=spread)) for seed in range(8)] == [{}] * 8


def test_short_tracks():
    assert list(warned(walks(2_000, 3))) == ["Track length"]


def test_a_tracker_that_breaks_long_steps():
    points = walks()
    broken = np.hypot(points.x.diff(), points.y.diff()) > 2.8
    assert "abruptly at 2.8 µm" in warned(points.assign(track=points.track + broken.cumsum()))["Linking radius"]


def test_steps_across_gaps_do_not_hide_the_radius():
    points = walks()
    gaps = (np.hypot(points.x.diff(), points.y.diff()) > 2.8).groupby(points.track).cumsum()
    assert "Linking radius" in warned(points.assign(frame=points.frame + gaps))


def test_crowded_first_frames_name_their_movie():
    crowded = walks(600).assign(movie="second")
    crowded.loc[crowded.track < 300, "frame"] = np.tile(np.arange(20), 300)
    text = warned(pd.concat([walks(), crowded]))["Density over time"]
    assert text.startswith("In 1 of 2 movies, such as second: Crowded frames between 0 and 23 hold 52%")


def test_unequal_axes():
    points = walks(dim=3)
    assert "along z are 3" in warned(points.assign(z=3 * points.z))["Equal axes"]
    assert "Nothing moves along z" in warned(points.assign(z=0.0))["Equal axes"]
    one_run = points.assign(x=points.x + (points.track == 0) * points.frame * 300)
    assert "Equal axes" not in warned(one_run)


@pytest.mark.parametrize(("noise", "share", "warning"), [(0.5, 33, False), (1.0, 67, True)])
def test_the_share_of_noise_follows_theory(noise, share, warning):
    found = findings(walks(2_000, noise=noise), error=noise)["Noise and motion"]
    assert int(found.text.split("about ")[1].split("%")[0]) == pytest.approx(share, abs=2)
    assert found.warning is warning


def test_too_little_data_is_unknown_not_fine():
    assert [found.warning for found in findings(walks(2, 15), error=None).values()] == [False] + [None] * 4
    assert [found.warning for found in findings(walks(5, 1)).values()] == [True] + [None] * 4


def test_real_cells(reference):
    table = pd.read_csv(reference / "tracks" / "saspt_csv" / "u2os_ht_nls_region_0.csv")
    points = table.assign(movie="m", track=table.trajectory, x=0.16 * table.x, y=0.16 * table.y)
    found = warned(points.sort_values(["track", "frame"]), error=0.034)
    assert set(found) == {"Track length", "Linking radius", "Density over time"}
    assert "at 1.99 µm" in found["Linking radius"]
