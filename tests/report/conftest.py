import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from step.report import check_quality
from step.report.columns import spatial_axes
from tests.report.examples import example_points

UNITS = {"length": "µm", "time": "s", "diffusion": "µm²/s"}
NOT_GIVEN = {"general": "^$", "brownian": "^(alpha|motion|p_)", "anomalous": "^D"}


def tables_of(points=None, model="general"):
    """The arguments of `render_report` for a points table, as one of the three models would give them."""
    points = example_points() if points is None else points
    points = points.drop(columns=points.filter(regex=NOT_GIVEN[model]))
    firsts = {name: (name, "first") for name in points.filter(regex="^(D|alpha|motion)")}
    size, first, last = ("frame", "size"), ("frame", "min"), ("frame", "max")
    segments = points.groupby(["movie", "track", "segment"], observed=True, sort=False)
    segments = segments.agg(start=first, stop=last, n_points=size, **firsts).reset_index()
    tracks = points.groupby(["movie", "track"], observed=True, sort=False)
    tracks = tracks.agg(n_points=size, n_segments=("segment", "nunique"), **firsts).reset_index()
    movies, axes = list(points.movie.unique()), spatial_axes(points)
    camera = {"dt": 0.02, **{f"error_{axis}": 0.02 for axis in axes}, "exposure": 0.01}
    camera |= {"error_source": "estimated", "exposure_source": "given", "separable": True}
    summary = {
        "versions": {"step": "0.1.0", "torch": "2.6.0"},
        "counts": {"movies": len(movies), "tracks": len(tracks), "segments": len(segments), "points": len(points)},
        "units": UNITS,
        "axes": axes,
        "movies": movies,
        "settings": {"model": model},
        "camera": [{"movie": movie, **camera} for movie in movies],
        "drift": {"removed": False},
        "medians": dict(points.filter(["D", "alpha"]).dropna().median()),
        "motion": dict(points.motion.value_counts(normalize=True)) if "motion" in points else {},
        "notes": [],
    }
    summary["counts"]["analysed_tracks"] = len(tracks)
    summary["quality"] = [finding._asdict() for finding in check_quality(points, summary)]
    return points, segments.assign(stop=segments.stop + 1), tracks, summary


def with_bounds(table, *names):
    return table.assign(**{n + end: table[n] * f for n in names for end, f in (("_low", 0.9), ("_high", 1.1))})


def states_of(conditions=("wild type", "mutant")):
    """The tables of a fit of two states, and of a comparison that shares them."""
    states = pd.DataFrame({"state": [0, 1], "D": [0.02, 3], "alpha": [np.nan, 1], "fraction": [0.3, 0.7]})
    states = with_bounds(states.assign(dwell_time=[2, 0.5]), "D", "alpha", "fraction", "dwell_time")
    D, length = np.geomspace(0.005, 50, 60), np.linspace(0.02, 1.5, 40)
    share = np.exp(-(np.log(D / 0.02) ** 2)) + 2 * np.exp(-(np.log(D / 3) ** 2))
    fit = pd.DataFrame({"lag": np.repeat([1, 2, 4], 40), "length": np.tile(length, 3)})
    density = fit.length / (0.06 * fit.lag) * np.exp(-(fit.length**2) / (0.12 * fit.lag))
    by_condition = pd.DataFrame({"condition": np.repeat(conditions, 2), "state": [0, 1] * 2, "D": [0.02, 3, 0.03, 4]})
    by_condition["fraction"] = [0.4, 0.6, 0.25, 0.75]
    movies = pd.concat(
        [by_condition.assign(movie=f"cell {n}", fraction=by_condition.fraction + n / 50) for n in (-1, 1)]
    )
    return {
        "states": states.assign(D_low=[0, 2.7], dwell_time_high=[np.inf, 0.55]),
        "rates": with_bounds(pd.DataFrame({"from": [0, 1], "to": [1, 0], "rate": [0.5, 2]}), "rate"),
        "spectrum": pd.DataFrame({"D": D, "share": share / share.sum()}),
        "fit_check": fit.assign(observed=density.round(3), model=density),
        "conditions": with_bounds(by_condition, "fraction", "D"),
        "movies": movies,
        "differences": pd.DataFrame({"condition": conditions[1], "state": [0, 1], "difference": [-0.15, 0.15]}),
        "summary": {"units": UNITS, "focal_depth": None, "notes": []},
    }


@pytest.fixture
def units():
    return UNITS


@pytest.fixture
def tables():
    return tables_of


@pytest.fixture
def states():
    return states_of


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
