"""Weights of format 2 keep their answers. Running this file made the example; never make it again with newer code."""

import json
from pathlib import Path

import numpy as np

from step.experiment.artefacts import Artefacts
from step.models import load_model
from step.models.features import Observations
from step.models.inference import predict

FOLDER = Path(__file__).parent / "format_2"
WEIGHTS, EXPECTED = FOLDER / "general.safetensors", FOLDER / "general.json"


def answers():
    """The rows of one track with a stray and a wrong link."""
    time = np.arange(16)
    positions = np.column_stack([np.sin(time**2) + 15 * (time == 4), np.cos(3 * time**2) + 20 * (time > 10)])
    movie = np.tile(Artefacts(0.3, 0.02, 0.01, 0.5), (16, 1))
    seen = Observations(positions, time, np.full((16, 2), 0.3), np.full(16, 0.5), movie)
    return predict(load_model(WEIGHTS), seen, np.array([0]), np.array([15])).steps


def test_compact_weights_give_their_answers():
    np.testing.assert_allclose(answers(), json.loads(EXPECTED.read_text()), atol=1e-4)


if __name__ == "__main__":
    from step.data import PRIORS
    from step.training import train

    train(PRIORS["general"], WEIGHTS, steps=60, lr=1e-2, points=1024, width=6, hidden=4, progress=False)
    EXPECTED.write_text(json.dumps(answers().astype(float).round(5).tolist()) + "\n")
