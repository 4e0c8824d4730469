"""Accuracy, honesty and speed of `fit_states` and `compare`.

python -m benchmarks.populations [--quick] [--only PART ...]
python -m benchmarks.populations --speed [--saspt PYTHON]
"""

import argparse
import json
import subprocess
import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd

import step
from benchmarks.reference_sets import FOLDER, load_andi2, markdown, score_andi2
from step.data import simulate_constant, simulate_population

TRACKS = FOLDER.parent / "tracks"
DT, ERROR, DEPTH = 0.00748, 0.035, 0.7
CAMERAS = {"given": {"localization_error": ERROR}, "estimated": {}}


def fit(n_states, camera, exposure, *population, **options):
    """States fitted to a simulated nucleus."""
    table = simulate_population(
        *population, dt=DT, localization_error=ERROR, exposure=exposure, focal_depth=DEPTH, **options
    )
    known = CAMERAS[camera] and CAMERAS[camera] | {"exposure": exposure}
    result = step.analyze(table, dt=DT, pixel_size=1, model="brownian", progress=False, **known)
    return step.fit_states(result, n_states=n_states, focal_depth=DEPTH, progress=False)


def accuracy(quick):
    """Errors on 100,000 points. Every other draw has full motion blur."""
    n_points, seeds = (10_000, range(2)) if quick else (100_000, range(10))
    rates, rows = np.array([[0, 4, 3], [6, 0, 8], [5, 7, 0.0]]), {}
    for camera in CAMERAS:
        errors = {"two states: fraction": [], "two states: free D, relative": [], "three states: rates, relative": []}
        fraction, D, rate = errors.values()
        for seed in seeds:
            options = {"n_points": n_points, "seed": seed}
            table = fit(2, camera, seed % 2 * DT, [0.01, 5], [0.3, 0.7], lifetime=6, **options).table
            fraction.append(table["fraction"][0] - 0.3)
            D.append(table["D"][1] / 5 - 1)
            found = fit(3, camera, seed % 2 * DT, [0.02, 0.8, 6], None, rates, lifetime=20, **options).rates
            rate.extend(found["rate"] / rates[found["from"], found["to"]] - 1)
        for name, values in errors.items():
            size = np.abs(values)
            rows[name, camera] = {"bias": np.mean(values), "mean error": size.mean(), "largest error": size.max()}
    return pd.DataFrame(rows).T.rename_axis(["quantity", "camera"])


def coverage(quick):
    """How often a 90% interval holds the truth, over repeated experiments of 10,000 points."""
    truth, rates = {"D": [0.1, 4], "alpha": [1, 1], "fraction": [0.4, 0.6], "dwell_time": [1 / 6, 1 / 4]}, [6, 4]
    rows = {}
    for camera in CAMERAS:
        hits = []
        for seed in range(1000, 1004 if quick else 1100):
            states = fit(2, camera, DT / 2, truth["D"], None, np.diag(rates)[:, ::-1], n_points=10_000, seed=seed)
            parts = [(states.table, name, values) for name, values in truth.items()] + [(states.rates, "rate", rates)]
            hits.append({name: ((t[f"{name}_low"] <= v) & (v <= t[f"{name}_high"])).mean() for t, name, v in parts})
        rows[camera] = pd.DataFrame(hits).mean()
    return pd.DataFrame(rows).T.rename_axis("camera")


def false_differences(quick):
    """Two draws of one condition: four cells each, of 2,000 points, whose bound fraction varies by 0.05."""
    rng, found = np.random.default_rng(0), []

    def cell():
        bound, seed = rng.normal(0.35, 0.05), rng.integers(2**31)
        return simulate_population([0.01, 4], [bound, 1 - bound], n_points=2000, focal_depth=DEPTH, seed=seed)

    for _ in range(3 if quick else 100):
        comparison = step.compare(
            {name: [cell() for _ in range(4)] for name in "ab"},
            **{"n_states": 2, "focal_depth": DEPTH, "progress": False, "model": "brownian"},
            **{"dt": 0.01, "pixel_size": 1, "localization_error": 0.03, "exposure": 0},
        )
        found.append([table["p_adjusted"].min() < 0.05 for table in (comparison.differences, comparison.D_differences)])
    index = pd.Index(["fractions", "D"], name="test")
    return pd.DataFrame({"false differences at the 5% level": np.mean(found, axis=0)}, index)


def broad(quick):
    """Pointwise errors before and after refinement, where D spans two decades and alpha 0.3 to 1.7, with no states."""
    rng, n = np.random.default_rng(0), 60 if quick else 600
    D, alpha = 10 ** rng.uniform(-1, 1, n), rng.uniform(0.3, 1.7, n)
    truth = simulate_constant(n, rng.integers(5, 80, n), D=D, alpha=alpha, error=0.1, seed=0)
    result = step.analyze(truth.table(), localization_error=0.1, exposure=0, progress=False)
    rows = {
        name: {
            "ln D error": np.abs(np.log(r.points["D"] / truth.D)).mean(),
            "alpha error": np.abs(r.points["alpha"] - truth.alpha).mean(),
            "false changes per track": len(r.segments) / n - 1,
        }
        for name, r in (("network", result), ("refined", step.fit_states(result, progress=False).result))
    }
    return pd.DataFrame(rows).T.rename_axis("estimates")


def extrack(quick):
    """ExTrack's example file. Its published fit is of the tracks with 5 to 15 points."""
    tracks = step.read_tracks(TRACKS / "extrack_csv" / "tracks.csv", dt=0.02)
    rows = {"ExTrack, 5 to 15 points": [0.476, 0.441, 0.0909 / 0.02, 0.1095 / 0.02]}
    for name, chosen in (("STEP, 5 to 15 points", tracks.select(max_length=15)), ("STEP, all tracks", tracks)):
        states = step.fit_states(step.analyze(chosen, progress=False), n_states=2, progress=False)
        rows[name] = [states.table["D"][1], states.table["fraction"][0], *states.rates["rate"]]
    return pd.DataFrame(rows, ["free D", "bound fraction", "release rate", "binding rate"]).T.rename_axis("fit")


def andi2(quick):
    """One automatic procedure for all nine experiments."""
    options = {"experiments": [3], "n_tracks": 30} if quick else {}
    return score_andi2(refine=lambda result: step.fit_states(result, progress=False).result, **options)


SASPT = """
import json, sys, time, pandas, saspt
start = time.perf_counter()
array = saspt.StateArray.from_detections(
    pandas.read_csv(sys.argv[1]), likelihood_type=saspt.RBME, pixel_size_um=0.16, frame_interval=0.00748,
    focal_depth=0.7, num_workers=1, progress_bar=False,
)
array.posterior_occs
print(json.dumps(time.perf_counter() - start))
"""


def timed(call, repeats=3):
    """The median seconds of a call, and its answer."""
    runs = [(time.perf_counter(), call(), time.perf_counter()) for _ in range(repeats)]
    return np.median([stop - start for start, _, stop in runs]), runs[0][1]


def speed(saspt):
    """From the file to states with intervals, their number chosen. Imports and STEP's first call are not timed."""
    cells = {f"U2OS region {n}": TRACKS / "u2os_halotag_nls" / f"region_{n}.csv.gz" for n in range(6)}
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        # saSPT reads only tables in pixels, so both tools get the CTCF cell as one.
        ctcf = step.read_tracks(FOLDER.parent / "ctcf" / "cell1.mat").table
        ctcf = ctcf[["frame"]].assign(trajectory=pd.factorize(ctcf["track"])[0], x=ctcf["x"] / 0.16, y=ctcf["y"] / 0.16)
        ctcf.to_csv(cells.setdefault("CTCF cell 1", f"{folder}/ctcf.csv"), index=False)
        for name, path in cells.items():

            def ours(path=path):
                result = step.analyze(path, dt=DT, pixel_size=0.16, progress=False)
                return step.fit_states(result, focal_depth=DEPTH, progress=False)

            def theirs(path=path):
                printed = subprocess.run([saspt, "-c", SASPT, path], capture_output=True, check=True).stdout
                return json.loads(printed.splitlines()[-1])

            # The two take turns, since a shared machine's speed drifts.
            states = ours()
            turns = [(timed(ours, 1)[0], theirs() if saspt else np.nan) for _ in range(3)]
            own, peer = np.median(turns, axis=0)
            rows[name] = {"steps": states.n_steps, "states": states.n_states, "STEP, s": own}
            rows[name] |= {"saSPT, s": peer, "ratio": peer / own}
    return pd.DataFrame(rows).T.rename_axis("cell")


def choice_speed():
    """Choosing the states of two AnDi 2 experiments, against `analyze` of them with the camera given."""
    rows = {}
    for experiment, table in load_andi2([1, 7])[0].groupby("experiment"):
        options = {"localization_error": 0.12, "exposure": 0, "progress": False}
        analyze = partial(step.analyze, table.drop(columns="experiment"), **options)
        network, results = timed(analyze, 5)[0], [analyze() for _ in range(3)]  # a result keeps part of its first fit
        seconds = timed(lambda results=results: step.fit_states(results.pop(), progress=False))[0]
        rows[experiment] = {"`analyze`, s": network, "`fit_states`, s": seconds, "ratio": seconds / network}
    return pd.DataFrame(rows).T.rename_axis("experiment")


PARTS = {part.__name__: part for part in (accuracy, coverage, false_differences, broad, extrack, andi2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few small draws")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--speed", action="store_true", help="time the default fit of real cells, and nothing else")
    parser.add_argument("--saspt", metavar="PYTHON", help="an interpreter that has saspt, to time beside STEP")
    arguments = parser.parse_args()
    for name in ["speed"] if arguments.speed else arguments.only:
        if name in ("speed", "extrack", "andi2") and not FOLDER.is_dir():
            print(f"Skipped {name}: the reference data is not beside this checkout.\n")
            continue
        table = speed(arguments.saspt) if arguments.speed else PARTS[name](arguments.quick)
        print(markdown(table, digits=4 if name in ("andi2", "accuracy") else 3), end="\n\n", flush=True)
        if arguments.speed:
            print(markdown(choice_speed()))


if __name__ == "__main__":
    main()
