"""What users publish: intervals that hold and are not padded, and tests that rarely find what is not there."""

import numpy as np
import pandas as pd
import pytest

import step
from step.data import simulate_population

TRUTH = {"D": [0.1, 4], "fraction": [0.4, 0.6], "dwell_time": [1 / 6, 1 / 4]}
# What `prepare` and `fit_states` are told.
KNOWN = {
    "camera": ({"localization_error": 0.03, "exposure": 0.005}, {}),
    "alpha": ({}, {"alpha": 1}),
    "nothing": ({}, {}),
}


@pytest.fixture(scope="module", params=KNOWN)
def tables(request):
    """The states of 30 repeats of one experiment."""
    found, (camera, options) = [], KNOWN[request.param]
    for seed in range(30):
        table = simulate_population(TRUTH["D"], rates=[[0, 6], [4, 0]], n_points=4000, exposure=0.005, seed=seed)
        experiment = step.experiment.prepare(step.read_tracks(table, dt=0.01), **camera)
        states = step.fit_states(experiment, n_states=2, progress=False, **options)
        found.append(states.table.assign(known=request.param, **{"true_" + k: v for k, v in TRUTH.items()}))
    return pd.concat(found)


@pytest.mark.parametrize("name", TRUTH)
def test_intervals_hold_the_truth(tables, name):
    # Over 30 draws, a true 90% falls below 75% about once in a hundred times.
    assert tables[f"true_{name}"].between(tables[f"{name}_low"], tables[f"{name}_high"]).mean() >= 0.75


@pytest.mark.parametrize("name", TRUTH)
def test_intervals_are_not_much_wider_than_the_scatter_between_repeats(tables, name):
    # The slow D trades off against an estimated camera, so its interval allows for more than its value shows.
    # With α free as well, so does the fast one: no number of repeats would tell blur from α.
    widest = 3 if name == "D" and tables["known"].iloc[0] == "nothing" else 2
    for _, state in tables.query("state == 1" if name == "D" else "state >= 0").groupby("state"):
        assert (state[f"{name}_high"] - state[f"{name}_low"]).median() < widest * (2 * 1.645 * state[name].std())


def test_the_slow_states_D_is_unbiased(tables):
    slow = tables[tables["state"] == 0]
    assert slow["D"].mean() == pytest.approx(0.1, rel=0.06)
    assert ((slow["D_high"] - slow["D_low"]) / slow["D"]).median() < 1


def test_equal_conditions_rarely_differ():
    rng, found = np.random.default_rng(0), []

    def cell():
        bound = rng.normal(0.35, 0.05)
        return simulate_population([0.01, 4], [bound, 1 - bound], n_points=500, seed=rng.integers(2**31))

    for _ in range(40):
        conditions = {name: [cell() for _ in range(3)] for name in "ab"}
        comparison = step.compare(conditions, n_states=2, dt=0.01, localization_error=0.03, exposure=0, progress=False)
        found.append(comparison.differences["p_value"][0])
    # At a true 5%, six or more of 40 happen about once in seventy times. A timid test would give large p values.
    assert np.count_nonzero(np.less(found, 0.05)) <= 5 and 0.35 < np.mean(found) < 0.65
