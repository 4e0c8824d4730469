"""The search for states reaches the highest peak, and its shortcuts change no verdict."""

import numpy as np
import pytest

import step
from benchmarks.artefacts import three_clusters
from step.experiment import prepare
from step.populations.design import make_design
from step.populations.fitting import fit_model
from step.populations.selection import Candidate
from step.populations.steps import filmed_steps


# In the first two a rare slow state lies beside a common one. In the others, two states fit no better than a broad one.
@pytest.mark.parametrize("seed", [1, 30, 39, 56])
def test_three_clusters_are_three_states(seed):
    tracks, _, D, fractions = three_clusters(seed)
    table = step.fit_states(tracks, progress=False).table
    assert table["fraction"].tolist() == pytest.approx(fractions, abs=0.1)
    assert table["D"][1:].tolist() == pytest.approx(D[1:], rel=0.2)


def test_a_race_stopped_early_has_the_winner_of_the_whole_race():
    rng = np.random.default_rng(0)
    tracks = (np.exp(rng.normal(0, 0.4, (100, 1, 1))) * rng.normal(size=(100, 15, 2))).cumsum(axis=1)
    design = make_design(filmed_steps(prepare(step.read_tracks(tracks), 0, 0)))
    fits = [fit_model(design, n_states) for n_states in (1, 2)]
    fewer, more = (Candidate(fit, 4).finish().log_likelihood for fit in fits)
    for beyond in (-100, -5, 5, 100):
        assert Candidate(fits[1], 4).leads(Candidate(fits[0], 4), more - fewer + beyond) == (beyond < 0)
