import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from step.report import check_quality
from step.report.columns import spatial_axes
from tests.report.examples import example_points

UNITS = {"length": "µm", "time": "s", "diffusion": "µm²/s"}
ENDS = ("", "_low", "_high")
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


def comparison_of(bound, slow_D=None, replicates=None):
    """The tables that `compare` gives for these bound fractions, a list of cells for each condition."""
    rows = [
        {"condition": name, "movie": f"cell {n}", "replicate": str(n), "state": state, "fraction": abs(state - share)}
        | {"D": (3 if state else (slow_D or {}).get(name, 0.02)) * (1 + n / 50)}
        for name, shares in bound.items()
        for n, share in enumerate(shares)
        for state in (0, 1)
    ]
    movies = pd.DataFrame(rows)
    if replicates:
        movies["replicate"] = movies.replicate.astype(int) % replicates
    return {"movies": movies, **contrasts_of(movies)}


def contrasts_of(movies):
    """Written from the textbook, so that the pages are checked apart from the fit."""
    means, tests = [], {"differences": [], "D_differences": []}
    cells = movies.assign(D=np.log(movies.D)).groupby(["condition", "state", "replicate"], sort=False)
    cells, reference = cells[["fraction", "D"]].mean().reset_index(), movies.condition.iloc[0]
    for (condition, state), rows in cells.groupby(["condition", "state"], sort=False):
        n_movies = len(movies.query("condition == @condition and state == @state"))
        means.append({"condition": condition, "state": state, "n_movies": n_movies, "n_replicates": len(rows)})
        base = cells[(cells.condition == reference) & (cells.state == state)]
        for name, table, change, back in (
            ("fraction", "differences", "difference", float),
            ("D", "D_differences", "ratio", np.exp),
        ):
            values, testable = rows[name], min(len(rows), len(base)) > 1
            ends = stats.ttest_1samp(values, 0).confidence_interval(0.9) if len(rows) > 1 else (np.nan, np.nan)
            means[-1] |= {name + end: back(v) for end, v in zip(ENDS, (values.mean(), *ends), strict=True)}
            if condition != reference:
                test = stats.ttest_ind(values, base[name], equal_var=False) if testable else None
                found = values.mean() - base[name].mean(), *(test.confidence_interval(0.9) if test else [np.nan] * 2)
                row = {change + end: back(v) for end, v in zip(ENDS, found, strict=True)}
                p = test.pvalue if test else np.nan
                names = {"condition": condition, "reference": reference, "state": state}
                tests[table].append(names | row | {"p_value": p, "p_adjusted": p})
    return {"conditions": pd.DataFrame(means)} | {name: pd.DataFrame(rows) for name, rows in tests.items()}


def states_of(conditions=("wild type", "mutant"), bound=([0.38, 0.4, 0.42], [0.23, 0.25, 0.27]), **options):
    """The tables of a fit of two states, and of a comparison that shares them."""
    states = pd.DataFrame({"state": [0, 1], "label": ["bound", "fast"], "D": [0.02, 3], "alpha": [np.nan, 1]})
    states = states.assign(fraction=[0.3, 0.7], fraction_observed=[0.4, 0.6], dwell_time=[2, 0.5])
    states = with_bounds(states, "D", "alpha", "fraction", "fraction_observed", "dwell_time")
    D, length = np.geomspace(0.005, 50, 60), np.linspace(0.02, 1.5, 40)
    share = np.exp(-(np.log(D / 0.02) ** 2)) + 2 * np.exp(-(np.log(D / 3) ** 2))
    fit = pd.DataFrame({"lag": np.repeat([1, 2, 4], 40), "length": np.tile(length, 3)})
    density = fit.length / (0.06 * fit.lag) * np.exp(-(fit.length**2) / (0.12 * fit.lag))
    return {
        "states": states.assign(D_low=[0, 2.7], dwell_time_high=[np.inf, 0.55]),
        "rates": with_bounds(pd.DataFrame({"from": [0, 1], "to": [1, 0], "rate": [0.5, 2]}), "rate"),
        "spectrum": pd.DataFrame({"D": D, "share": share / share.sum()}),
        "fit_check": fit.assign(observed=density.round(3), model=density),
        **comparison_of(dict(zip(conditions, bound, strict=True)), **options),
        "summary": {"versions": {"step": "0.1.0"}, "units": UNITS, "focal_depth": None, "notes": []},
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
