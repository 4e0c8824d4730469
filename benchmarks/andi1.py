"""`anomalous` on fresh 2D tracks of the first AnDi challenge. It needs andi-datasets, which makes them.

python -m benchmarks.andi1 [--model MODEL]
"""

import argparse

import numpy as np
import pandas as pd
from andi_datasets.datasets_challenge import challenge_theory_dataset

import step
from step.data import PROCESSES


def estimates(task, n_tracks, model):
    """STEP's row for each track of a task, and the true labels."""
    tracks, labels = challenge_theory_dataset(N=n_tracks, tasks=[task], dimensions=[2])[2 * task - 2 : 2 * task]
    tracks = [np.reshape(track, (2, -1)).T for track in tracks[1]]
    return step.analyze(tracks, model=model, progress=False).tracks, np.ravel(labels[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="anomalous")
    model = parser.parse_args().model
    np.random.seed(2027)  # noqa: NPY002, the generator that andi-datasets draws from
    found, process = estimates(2, 5000, model)
    right = pd.Series(found["motion"].to_numpy(object) == np.take(PROCESSES, process.astype(int)))
    found, alpha = estimates(1, 3000, model)
    error = (found["alpha"] - alpha).abs()
    print(f"process F1 {right.mean():.3f} ± {right.sem():.3f}, alpha MAE {error.mean():.4f} ± {error.sem():.4f}")
