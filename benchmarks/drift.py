"""How often shared motion is reported, and what removing it leaves.

python -m benchmarks.drift [--quick]
"""

import argparse

import numpy as np

import step
from step.experiment.drift import handle_drift, shared_motion_notes
from step.results.msd import msd_table

N_POINTS, SIZES = 200, (10, 30, 100)
TIME = np.arange(N_POINTS)[:, None]
STEPS = {
    "Brownian": lambda rng, n: rng.normal(size=(n, N_POINTS, 2)),
    "directed, each its own way": lambda rng, n: rng.normal(size=(n, N_POINTS, 2)) + rng.normal(size=(n, 1, 2)),
    "Cauchy steps, sizes over 8 decades": lambda rng, n: (
        rng.standard_cauchy((n, N_POINTS, 2)) * 10 ** rng.uniform(-4, 4, (n, 1, 1))
    ),
    "drift of 0.1 step per frame": lambda rng, n: rng.normal(size=(n, N_POINTS, 2)) + [0.1, 0],
    "drift of 0.3 step per frame": lambda rng, n: rng.normal(size=(n, N_POINTS, 2)) + [0.3, 0],
}
STAGES = {"no drift": 0, "steady drift": TIME * [1, 0.3], "swinging drift": 30 * np.sin(TIME / [20, 50])}


def is_reported(steps):
    return bool(shared_motion_notes(step.read_tracks(steps.cumsum(1))))


def exponent_error(paths, stage):
    """The slope of the MSD over 20 lags after removal, less that of the same tracks on a still stage."""
    tracks = step.read_tracks(paths + stage)
    tables = [msd_table(tracks, positions) for positions in (handle_drift(tracks, True)[0], paths.reshape(-1, 2))]
    after, true = (np.polyfit(np.log(table.lag), np.log(table.msd), 1)[0] for table in tables)
    return after - true


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    repeats, rng = 10 if parser.parse_args().quick else 500, np.random.default_rng(2024)
    print(f"| Tracks in view | {' | '.join(map(str, SIZES))} |\n|---|{'---|' * len(SIZES)}")
    for name, draw in STEPS.items():
        shares = [np.mean([is_reported(draw(rng, n)) for _ in range(repeats)]) for n in SIZES]
        print(f"| Reported: {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")
    for name, stage in STAGES.items():
        runs = range(max(repeats // 25, 1))
        errors = [np.mean([exponent_error(STEPS["Brownian"](rng, n).cumsum(1), stage) for _ in runs]) for n in SIZES]
        print(f"| Error of the exponent after removal: {name} | {' | '.join(f'{error:+.3f}' for error in errors)} |")


if __name__ == "__main__":
    main()
