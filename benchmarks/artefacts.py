"""What trackers really export: scenes that came through trackpy, real cells, and simulated flaws.

python -m benchmarks.artefacts [--quick] [--only PART ...]
"""

import argparse
import json

import numpy as np
import pandas as pd

import step
from benchmarks.reference_sets import FOLDER, markdown
from benchmarks.theory import filmed_tracks
from step.data import simulate_population
from step.experiment import prepare

REFERENCE = FOLDER.parent
SCENES = ("steady", "stuck", "nucleus", "membrane", "dim", "crowded")


def false_changes(result):
    """Changes per 100 points."""
    return 100 * (len(result.segments) - len(result.tracks)) / len(result.points)


def scene(name, with_errors=True):
    """The figures of one filmed scene, with default arguments and its focal depth."""
    truth = json.loads((REFERENCE / "filmed" / "manifest.json").read_bytes())[name]
    table = pd.read_csv(REFERENCE / "filmed" / f"{name}_trackpy.csv.gz")
    table = table if with_errors else table.drop(columns="ep")
    result = step.analyze(table, dt=truth["dt"], pixel_size=truth["pixel_size"], progress=False)
    states, points = (
        step.fit_states(result, focal_depth=truth["focal_depth"], progress=False),
        result.with_own_columns(),
    )
    (slowest, *_), (*_, fastest) = [states.table.to_dict("records")] * 2
    row = {"states": states.n_states, "true states": len(truth["D"])}
    if len(truth["D"]) > 1:
        row["fraction error"] = slowest["fraction"] - truth["fractions"][0]
    if truth["D"][-1]:
        row |= {"free D error": fastest["D"] / truth["D"][-1] - 1, "free alpha": fastest["alpha"]}
    if truth["D"][0] < 0.01:
        bound = (points["true_state"] == 0) & (points.groupby("track")["x"].transform("size") >= 20)
        row |= {"bound D": slowest["D"], "immobile": (points["motion"][bound] == "immobile").mean()}
        row["immobile, refined"] = (states.result.points["motion"][bound] == "immobile").mean()
    return row | ({} if truth["rates_per_s"] else {"false changes": false_changes(result)})


def scenes(quick):
    rows = {(name, ep): scene(name, ep == "yes") for name in SCENES[: 2 if quick else None] for ep in ("yes", "no")}
    return pd.DataFrame(rows).T.rename_axis(["scene", "ep"])


def uneven_errors(seed, in_file=None, n_points=30_000, error=0.03, fraction=0.4):
    """Two states, and errors that differ by 25% between molecules. The file may state `in_file` times the truth."""
    rng = np.random.default_rng([seed, 1])
    table = simulate_population(
        [0.02, 2], [fraction, 1 - fraction], n_points=n_points, localization_error=0, exposure=0.005, seed=seed
    )
    errors = error * np.exp(0.25 * rng.normal(size=table["track"].max() + 1))[table["track"]]
    table[["x", "y"]] += errors[:, None] * rng.normal(size=(len(table), 2))
    return table if in_file is None else table.assign(x_err=in_file * errors, y_err=in_file * errors)


def errors(quick):
    """Two states under errors that differ. The fraction's error includes that of the draw."""
    rows = {}
    for name, in_file in {"25% spread": None, "file, 0.5 times": 0.5, "file, 1.4 times": 1.4}.items():
        found = []
        for seed in range(2 if quick else 8):
            states = step.fit_states(step.read_tracks(uneven_errors(seed, in_file), dt=0.01), progress=False)
            slow, fast = states.table.iloc[0], states.table.iloc[-1]
            held = [
                row[f"{k}_low"] <= v <= row[f"{k}_high"]
                for row, k, v in ((slow, "D", 0.02), (fast, "D", 2), (slow, "fraction", 0.4))
            ]
            found.append(
                [states.n_states == 2, abs(fast["D"] / 2 - 1), slow["D"], abs(slow["fraction"] - 0.4), np.mean(held)]
            )
        right, free, bound, fraction, held = np.transpose(found)
        rows[name] = {"two states": right.mean(), "worst free D": free.max(), "mean bound D": bound.mean()}
        rows[name] |= {"worst fraction": fraction.max(), "coverage": held.mean()}
    return pd.DataFrame(rows).T.rename_axis("errors")


def flawed(flaw, n_tracks=200, n_points=60, seed=0):
    """Brownian tracks with D = 0.5 per frame, an error of 0.3 steps and one flaw, as an array."""
    rng = np.random.default_rng(seed)
    steps, shape = rng.normal(size=(n_tracks, n_points, 2)), (n_tracks, n_points, 1)
    if flaw in ("10:1 anisotropy", "sliding along a line"):
        steps *= np.sqrt([20 / 11, 2 / 11] if flaw == "10:1 anisotropy" else [2, 0])
        steps = (steps.view(complex) * np.exp(2j * np.pi * rng.random((n_tracks, 1, 1)))).view(float)
    tracks = steps.cumsum(axis=1) + 0.3 * rng.normal(size=steps.shape)
    if flaw == "3% strays":
        tracks += (rng.random(shape) < 0.03) * 6 * rng.normal(size=steps.shape)
    if flaw == "2% wrong links":
        tracks += ((rng.random(shape) < 0.02) * 6 * rng.normal(size=steps.shape)).cumsum(axis=1)
    if flaw == "10% interpolated":
        tracks[:, 1:-1][rng.random(shape)[:, 1:-1, 0] < 0.1] = np.nan
        tracks = np.array([pd.DataFrame(track).interpolate() for track in tracks])
    return tracks


FLAWS = ("3% strays", "2% wrong links", "10% interpolated", "10:1 anisotropy", "sliding along a line")


def flaw_figures(flaw, **options):
    result = step.analyze(flawed(flaw, **options), progress=False)
    states = step.fit_states(result, progress=False)
    errors = {
        "D error, network": result.points["D"].median() / 0.5 - 1,
        "D error, state": states.table["D"][0] / 0.5 - 1,
    }
    return {"states": states.n_states, "false changes": false_changes(result), **errors}


def flaws(quick):
    return pd.DataFrame({flaw: flaw_figures(flaw) for flaw in FLAWS[: 1 if quick else None]}).T.rename_axis("flaw")


def error_interval(quick, n_movies=40):
    """All tracks share one D, so error and blur trade off. The ridge is the range that the data leave open."""
    rows = {}
    for exposure in (0, 0.5, 1):
        movies = (
            filmed_tracks(100, 60, error=0.6, exposure=exposure, seed=seed) for seed in range(4 if quick else n_movies)
        )
        camera = pd.DataFrame(prepare(step.read_tracks(movie)).cameras[0].row(("x", "y"), 1) for movie in movies)
        ridge = np.sqrt(0.36 + (1 - exposure) / 6) - np.sqrt(0.36 - exposure / 6)
        rows[exposure] = {
            "coverage": ((camera["error_x_low"] <= 0.6) & (camera["error_x_high"] >= 0.6)).mean(),
            "width over the ridge": (camera["error_x_high"] - camera["error_x_low"]).median() / ridge,
        }
    return pd.DataFrame(rows).T.rename_axis("exposure")


def two_microscopes(quick):
    """One biology through errors of 28 and 36 nm: four cells each, whose bound fraction varies by 0.03."""
    rng, found = np.random.default_rng(0), []
    for _ in range(2 if quick else 60):
        conditions = {
            error: [
                uneven_errors(rng.integers(2**31), None, 2000, error / 1000, rng.normal(0.4, 0.03)) for _ in range(4)
            ]
            for error in (28, 36)
        }
        differences = step.compare(conditions, n_states=2, dt=0.01, progress=False).differences
        found.append((differences["p_adjusted"].min() < 0.05, differences["difference"][0]))
    false, difference = np.mean(found, axis=0)
    return pd.DataFrame(
        {"false differences": false, "mean difference": difference}, pd.Index(["28 and 36 nm"], name="errors")
    )


def random_experiment(seed):
    """One to three states through a random camera and tracker: tracks, focal depth, each D and each fraction."""
    rng = np.random.default_rng(seed)
    kind, free, bound = rng.integers(7), 10 ** rng.uniform(-0.5, 0.9), rng.choice([0, 0.005, 0.02])
    D = [[free], [bound], [max(free / 8, 0.15), max(free, 1.2)], [bound, 0.5, 5], *[[bound, free]] * 3][kind]
    fractions = 0.85 * rng.dirichlet([2] * len(D)) + 0.15 / len(D)
    rates = fractions * rng.choice([2, 8]) * (1 - np.eye(len(D))) if len(D) > 1 and rng.random() < 0.5 else None
    choices = {"lifetime": [5, 12, 40], "exposure": [0, 0.003, 0.01], "missing": [0, 0.1], "wrong_links": [0, 0.02]}
    options = {name: rng.choice(values) for name, values in (choices | {"focal_depth": [None, 0.7]}).items()}
    options |= {"n_points": int(10 ** rng.uniform(3.6, 4.5)), "linking_radius": max(np.sqrt(0.32 * D[-1] + 0.03), 0.4)}
    table = simulate_population(
        D, fractions if rates is None else None, rates, localization_error=0, seed=seed, **options
    )
    by_molecule = rng.lognormal(0, rng.choice([0, 0.25, 0.4]), table["track"].max() + 1)[table["track"]]
    errors = rng.choice([0.02, 0.035]) * by_molecule * rng.lognormal(0, 0.15, len(table))
    errors[rng.random(len(table)) < rng.choice([0, 0, 0.02])] = 0.15
    table[["x", "y"]] += errors[:, None] * rng.normal(size=(len(table), 2))
    return step.read_tracks(table, dt=0.01, pixel_size=1), options["focal_depth"], D, fractions


def three_clusters(seed):
    """The same for three states in a small movie, where the middle one is the commonest."""
    rng = np.random.default_rng(seed)
    middle = 10 ** rng.uniform(-0.6, 0)
    D = [rng.choice([0, 0.02, 0.06]), middle, middle * rng.uniform(6, 14)]
    fractions = 0.8 * rng.dirichlet([1.5, 3, 1]) + 0.2 / 3
    choices = {"lifetime": [12, 40], "wrong_links": [0, 0.02], "localization_error": [0.02, 0.035]}
    options = {name: rng.choice(values) for name, values in choices.items()}
    radius = np.sqrt(0.32 * D[-1] + 0.03)
    table = simulate_population(D, fractions, n_points=5000, linking_radius=radius, seed=seed, **options)
    return step.read_tracks(table, dt=0.01, pixel_size=1), None, D, fractions


def three_states(quick):
    return random_experiments(quick, three_clusters)


def random_experiments(quick, draw=random_experiment):
    """Errors where the number of states is right. Those of the fractions include that of the draw."""
    rows = []
    for seed in range(1000, 1003 if quick else 1200):
        tracks, depth, D, fractions = draw(seed)
        table = step.fit_states(tracks, focal_depth=depth, progress=False).table
        if len(table) == len(D):
            fastest = abs(table["D"].iloc[-1] / D[-1] - 1) if D[-1] > 0.1 else np.nan
            fraction = (table["fraction"] - fractions).abs().max() if len(D) > 1 else np.nan
            rows.append({"fraction": fraction, "fastest D": fastest})
    return pd.DataFrame(rows).quantile([0.5, 0.95, 1]).rename_axis(f"quantile, of {len(rows)} with the right number")


def cell(number, n_states=None):
    """One CTCF cell: its states, its classes, and the bound dwell time at every frame and at every third."""
    result = step.analyze(REFERENCE / "ctcf" / f"cell{number}.mat", progress=False)
    points = result.points
    third = points.loc[points["frame"] % 3 == 0, ["track", "frame", "x", "y"]]
    sources = result, step.read_tracks(third.assign(frame=third["frame"] // 3), dt=3 * result.source.dt[0])
    states, sparse = (step.fit_states(source, n_states=n_states, focal_depth=0.7, progress=False) for source in sources)
    by_track = points.groupby("track")
    distance = np.hypot(*(points[axis] - by_track[axis].transform("mean") for axis in "xy"))
    still = (by_track["x"].transform("size") >= 20) & (distance.groupby(points["track"]).transform("max") < 0.2)
    dwell = ["{dwell_time_low:.2g} to {dwell_time_high:.2g}".format(**fit.table.iloc[0]) for fit in (states, sparse)]
    low, high = (np.array([fit.table[f"dwell_time_{end}"][0] for fit in (states, sparse)]) for end in ("low", "high"))
    return {
        "states": states.n_states,
        "sound": states.converged and "fewer states" not in " ".join(states.notes),
        "bound fraction": states.table["fraction"][0],
        "bound D": states.table["D"][0],
        "still but free": (points["motion"][still] == "free").mean(),
        "dwell time, s": dwell[0],
        "every third frame": dwell[1],
        "overlap": low.max() <= high.min(),
    }


def cells(quick):
    rows = {(n, count or "chosen"): cell(n, count) for count in (None, 2) for n in range(1, 2 if quick else 6)}
    return pd.DataFrame(rows).T.rename_axis(["cell", "n_states"])


PARTS = {
    part.__name__: part
    for part in (scenes, cells, errors, flaws, random_experiments, three_states, error_interval, two_microscopes)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few small draws")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for name in arguments.only:
        if name in ("scenes", "cells") and not REFERENCE.is_dir():
            print(f"Skipped {name}: the reference data is not beside this checkout.\n")
            continue
        print(markdown(PARTS[name](arguments.quick)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
