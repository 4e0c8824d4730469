"""Made-up tables, so that tests of plots and pages need no network."""

import numpy as np
import pandas as pd


def example_points(n_tracks=40, n_points=60, dim=2, seed=0):
    "A table shaped like `result.points`, in µm and s, whose estimates are the truth with some scatter."
    rng = np.random.default_rng(seed)
    dt, shape = 0.02, (n_tracks, n_points)
    frame = np.broadcast_to(np.arange(n_points), shape)
    segment = frame >= n_points * rng.uniform(0.3, 0.7, (n_tracks, 1))
    free = segment ^ (rng.random((n_tracks, 1)) < 0.5)
    D = np.where(free, 1.0, 0.05) * rng.lognormal(0, 0.3, (n_tracks, 1))
    alpha = np.where(free, 1.0, 0.4) + rng.normal(0, 0.1, (n_tracks, 1))
    columns = {"track": np.broadcast_to(np.arange(n_tracks)[:, None], shape), "frame": frame, "t": frame * dt}
    for axis in "xyz"[:dim]:
        steps = rng.normal(0, np.sqrt(2 * D * dt))
        columns[axis] = rng.uniform(0, 12, (n_tracks, 1)) + steps.cumsum(axis=1) - steps
    D = D * rng.lognormal(0, 0.04, shape)
    columns |= {"D": D, "D_low": D / 1.4, "D_high": D * 1.4}
    columns |= {"alpha": alpha, "alpha_low": alpha - 0.2, "alpha_high": alpha + 0.2}
    columns |= {"motion": np.where(free, "free", "confined"), "p_free": 0.05 + 0.9 * free}
    columns |= {"p_confined": 0.95 - 0.9 * free, "segment": segment.astype(int)}
    table = pd.DataFrame({"movie": "example"} | {name: values.ravel() for name, values in columns.items()})
    return table.astype({"movie": "category", "motion": "category"})
