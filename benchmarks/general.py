"""The `general` model: bias, calibration, physical numbers and real data.

python -m benchmarks.general [--quick] [--model MODEL]
"""

import argparse

import numpy as np
import pandas as pd

import step
from benchmarks.camera import camera_table, covered
from benchmarks.reference_sets import FOLDER, markdown
from benchmarks.theory import filmed_tracks
from step.data import PRIORS, simulate, simulate_constant
from step.data.tracker import draw_flaws, run_tracker
from step.experiment.artefacts import Artefacts
from step.models import load_model
from step.models.features import Observations
from step.models.inference import predict


def alpha_table(model, n_tracks):
    """The median alpha with the camera estimated, in 2D."""
    cases = {
        "Brownian, noise of 1 step": {"error": 1.0},
        **{
            f"alpha {alpha}, noise {error}, exposure {exposure}": {"alpha": alpha, "error": error, "exposure": exposure}
            for alpha in (0.5, 1.5)
            for error, exposure in ((0, 0), (0.3, 0), (0.7, 0), (0.5, 1))
        },
    }
    results = {
        name: step.analyze(filmed_tracks(n_tracks, seed=seed, **case), model=model, progress=False)
        for seed, (name, case) in enumerate(cases.items())
    }
    drifting = filmed_tracks(n_tracks, error=0.3, seed=20)
    drifting["x"] += 0.8 * drifting["frame"]
    drifting["y"] += 10 * np.sin(drifting["frame"] / 15)
    results["Brownian, noise 0.3, stage drift removed"] = step.analyze(
        drifting, model=model, drift=True, progress=False
    )
    rows = {
        name: {
            "alpha": r.points["alpha"].median(),
            "bias of D": r.points["D"].median() / 0.5 - 1,
            "error": r.camera["error_x"][0],
        }
        for name, r in results.items()
    }
    return pd.DataFrame(rows).T.rename_axis("tracks")


def on_its_prior(network, lengths, dim, rng):
    """The steps of flawed tracks from the prior, with the network's answer. Each track has its own camera."""
    layout, flaws = network.architecture, draw_flaws(PRIORS["general"], len(lengths), rng)
    simulation = simulate("general", len(lengths), lengths, dim, rng, flaws.leeway)
    tracked, camera, table = run_tracker(simulation, flaws, rng), simulation.camera, simulation.table()
    track, told = table["track"].to_numpy(), np.column_stack(Artefacts(**flaws.told))
    seen = Observations(tracked.positions, camera.frames, tracked.errors, camera.exposure[track], told[track])
    found = predict(network, seen, camera.offsets[:-1], lengths - 1)
    steps = table.drop(camera.offsets[1:] - 1)
    steps[["D_low", "D", "D_high"]] = np.exp(found.steps[:, layout.quantile_columns("D")])
    steps[["alpha_low", "alpha", "alpha_high"]] = found.steps[:, layout.quantile_columns("alpha")]
    motion = pd.Categorical.from_codes(found.steps[:, layout.class_columns].argmax(axis=1), layout.classes)
    return steps.assign(motion=motion, starts=found.starts, dim=dim)


def calibration(model, n_points):
    """Coverage on the model's own prior, and the share of its unchanging tracks that get split."""
    rng, network, rows = np.random.default_rng(0), load_model(model), {}
    for fewest, most in ((2, 4), (5, 10), (11, 30), (31, 100), (101, 300), (301, 1000)):
        n_tracks = min(2 * n_points / (fewest + most), 20_000)
        steps = pd.concat(
            on_its_prior(network, rng.integers(fewest, most + 1, int(share * n_tracks) + 1), dim, rng)
            for dim, share in ((1, 1 / 6), (2, 4 / 6), (3, 1 / 6))
        )
        # A molecule that is exactly still has no D for an interval to cover, and an immobile one has no alpha.
        moving, mobile = steps[steps["true_D"] > 0], steps[steps["true_motion"] != "immobile"]
        tracks = steps.groupby(["dim", "track"])[["starts", "true_change"]].sum()
        rows[f"{fewest} to {most}"] = {
            "coverage of D": covered(moving, "D", moving["true_D"]),
            "coverage of alpha": covered(mobile, "alpha", mobile["true_alpha"]),
            "motion right": (steps["motion"] == steps["true_motion"]).mean(),
            "split without a change": (tracks["starts"][tracks["true_change"] == 0] > 1).mean(),
        }
    return pd.DataFrame(rows).T.rename_axis("points")


def physical_numbers(model, n_tracks):
    """Runs and corrals of 50 to 150 points, under a noise of 0.3 steps, with the camera given."""
    rng, rows = np.random.default_rng(1), {}
    cases = {
        "speed": ("directed", "speed", (1, 5), 0),
        "radius": ("confined", "radius", (1.5, 4), 0),
        "speed on a curve of radius 60": ("directed", "speed", (1, 5), 1 / 60),
    }
    for case, (motion, name, span, curvature) in cases.items():
        truth, lengths = rng.uniform(*span, n_tracks), rng.integers(50, 151, n_tracks)
        movie = simulate_constant(n_tracks, lengths, curvature=curvature, error=0.3, seed=rng, **{name: truth})
        segments = step.analyze(movie.table(), model=model, localization_error=0.3, exposure=0, progress=False).segments
        found = segments[segments["motion"] == motion]
        error = (found[name] / truth[found["track"]] - 1).abs().median()
        rows[case] = {"points found": found["n_points"].sum() / segments["n_points"].sum(), "median error": error}
    return pd.DataFrame(rows).T.rename_axis("number")


def flawed_tracks(flaw, n_tracks, n_points=100):
    """Steady Brownian tracks with D = 0.5 and an error of 0.3, and one flaw of a tracker."""
    rng, table = np.random.default_rng(3), filmed_tracks(n_tracks, n_points, seed=2)
    path, noise = table[["x", "y"]].to_numpy(), rng.normal(0, 0.3, (len(table), 2))
    hit, jump = rng.random((len(table), 1)), rng.normal(0, 8, noise.shape)
    if flaw == "errors that differ fourfold":
        noise *= rng.lognormal(0, 0.42, n_tracks)[table["track"], None]
    elif flaw == "3% strays":
        noise += (hit < 0.03) * jump
    elif flaw == "1% wrong links":
        noise += np.cumsum((hit < 0.01) * jump, axis=0)
    elif flaw == "anisotropy of 10 to 1":
        path = path * np.sqrt([20 / 11, 2 / 11])
    elif flaw == "sliding along a line":
        path = path[:, [0, 0]]
    elif flaw == "uneven steps":
        path = np.cumsum(np.diff(path, axis=0, prepend=0) * np.sqrt(rng.gamma(1.5, 1 / 1.5, hit.shape)), axis=0)
    elif flaw != "none":
        raise ValueError(f"Unknown flaw {flaw!r}.")
    table[["x", "y"]] = path + noise
    return table


FLAWS = (
    "none",
    "errors that differ fourfold",
    "3% strays",
    "1% wrong links",
    "anisotropy of 10 to 1",
    "sliding along a line",
    "uneven steps",
)


def flaw_table(model, n_tracks):
    """False changes and the bias of D on steady tracks, with default arguments."""
    tables = {flaw: flawed_tracks(flaw, n_tracks) for flaw in FLAWS}
    tables["500 points, noise of 1 step"] = filmed_tracks(n_tracks // 2, 500, error=1, seed=2)
    rows = {}
    for name, table in tables.items():
        result = step.analyze(table, model=model, progress=False)
        rows[name] = {
            "changes per 100 points": 100 * (len(result.segments) - len(result.tracks)) / len(table),
            "most segments": str(result.tracks["n_segments"].max()),
            "bias of D": result.points["D"].median() / 0.5 - 1,
        }
    return pd.DataFrame(rows).T.rename_axis("flaw")


def real_data(model):
    tracks, beads = FOLDER.parent / "tracks", {}
    for name, drift in (("bulk_water_drift_corrected_full.csv.gz", False), ("bulk_water_linked_raw.csv", True)):
        options = {"dt": 1 / 24, "pixel_size": 100 / 285, "drift": drift, "progress": False}
        points = step.analyze(tracks / "trackpy_csv" / name, model=model, **options).points
        beads[name] = {
            "D": points["D"].median(),
            "alpha": points["alpha"].median(),
            "free": (points["motion"] == "free").mean(),
        }
    cells = {}
    for path in sorted((tracks / "u2os_halotag_nls").glob("*.csv.gz")):
        table = pd.read_csv(path)
        options = {"dt": 0.00748, "pixel_size": 0.16, "progress": False}
        cells[path.name] = {"in the file": 160 * table["x_err"].median()} | {
            name: 1000
            * step.analyze(table.drop(columns=["x_err", "y_err"]), model=name, **options).camera["error_x"][0]
            for name in (model, "brownian")
        }
    return pd.DataFrame(beads).T.rename_axis("beads"), pd.DataFrame(cells).T.round().astype(int).rename_axis(
        "error, nm"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the tracks")
    parser.add_argument("--model", default="general")
    arguments = parser.parse_args()
    model, share = arguments.model, 0.2 if arguments.quick else 1
    n_tracks = int(1000 * share)
    for build, size in (
        (camera_table, n_tracks),
        (alpha_table, n_tracks),
        (flaw_table, n_tracks),
        (calibration, 1e6 * share),
        (physical_numbers, n_tracks),
    ):
        print(markdown(build(model, size)), end="\n\n", flush=True)
    if FOLDER.is_dir():
        print(*map(markdown, real_data(model)), sep="\n\n")
    else:
        print("Real data skipped: the reference data is not beside this checkout.")


if __name__ == "__main__":
    main()
