"""Accuracy, coverage and speed of residence times, regions, maps and angles.

python -m benchmarks.questions [--quick] [--only PART ...]
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import approx_fprime
from scipy.special import exprel, ndtr

import step
from benchmarks.reference_sets import markdown
from step.data import simulate_population
from step.experiment.experiment import prepare, split_experiment
from step.populations.comparison import comparison_of, contrast, movies_of, shared_states
from step.populations.likelihood import Assumptions
from step.populations.replicates import mean_of_movies
from step.populations.sources import Pool
from step.populations.spectra import movie_spectra
from step.populations.steps import filmed_steps
from step.questions import simulate_binding
from step.questions.angles import N_ANGLES, WITHIN_30, find_pairs
from step.questions.chances import state_steps
from step.questions.events import read_series, survival_curve
from step.questions.regions import Cell, measure_sides

FIELD, PIXEL, RADIUS = 20.0, 0.05, 0.5


def read(table, dt):
    return step.read_tracks(table[["track", "frame", "x", "y"]], dt=dt, pixel_size=1)


def covers(table, name, truth):
    return ((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"])).to_numpy()


def least_scatter(lifetimes, shares, bleaching=0.05, dt=0.5, n_events=10_000, n_control=6000, duration=500):
    """The Cramér-Rao bound on each ln(lifetime), for Poisson counts of tracks by their number of frames.

    No point is missed and no event is cut short here, so the bound is lower than that of the movies.
    """
    frames = np.arange(2, 400)

    def log_counts(logs):
        (rates, new, initial), (bleaches, control) = np.exp(logs[:6]).reshape(3, 2, 1), np.exp(logs[6:])
        stays = np.exp(-dt * (np.vstack([rates, 0]) + bleaches))
        lasting = stays ** (frames - 1) * (1 - stays)
        of_source = [(number * lasting[:2]).sum(axis=0) for number in (new * exprel(-rates * dt), initial)]
        return np.log(np.concatenate([*of_source, control * lasting[2]]))

    new = n_events * shares
    truth = np.log([*1 / lifetimes, *new, *new * lifetimes / duration, bleaching, n_control])
    slopes = approx_fprime(truth, log_counts)
    return np.sqrt(np.diag(np.linalg.inv(slopes.T * np.exp(log_counts(truth)) @ slopes))[:2])


def residence(quick):
    """Lifetimes of 2 s and 20 s. The camera plays no part, so it is given, which saves its fit."""
    lifetimes, shares, rows = np.array([2, 20]), np.array([0.7, 0.3]), {}

    def movie(seed, *kinds, dt=0.5, n_events=10_000):
        table = simulate_binding(*kinds, n_events=n_events, dt=dt, bleaching=0.025 / dt, missing=0.05, seed=seed)
        return prepare(read(table, dt), 0.03, 0)

    ways = {
        "control": lambda s: (movie(s, lifetimes, shares), {"control": movie(s + 10_000, [np.inf], n_events=3000)}),
        "known rate": lambda s: (movie(s, lifetimes, shares), {"bleaching": 0.05}),
        "three intervals": lambda s: (
            [movie(3 * s + i, lifetimes, shares, dt=dt, n_events=3333) for i, dt in enumerate((0.2, 0.5, 2))],
            {},
        ),
    }
    for way, draw in ways.items():
        draws = map(draw, range(5 if quick else 200))
        found = [step.residence_times(source, **options).table for source, options in draws]
        right = [table for table in found if len(table) == 2]
        errors = np.array([table["lifetime"] / lifetimes - 1 for table in right])
        covered = np.mean(
            [[*covers(t, "lifetime", lifetimes), covers(t, "fraction", shares)[0]] for t in right], axis=0
        )
        rows[way] = {
            "two found": f"{len(right)} of {len(found)}",
            "bias: short, long": errors.mean(axis=0).round(3),
            "scatter": np.log1p(errors).std(axis=0).round(3),
            "median error": np.median(abs(errors), axis=0).round(3),
            "largest": abs(errors).max(axis=0).round(3),
            "both within 15%": (abs(errors) < 0.15).all(axis=1).mean(),
            "largest error of a share": max(abs(table["fraction"][0] - shares[0]) for table in right),
            "coverage: short, long, share": covered.round(2),
        }
    least = least_scatter(lifetimes, shares)
    within_15 = np.prod(ndtr(np.log(1.15) / least) - ndtr(np.log(0.85) / least))
    return rows | {"bound, with the control": {"scatter": least.round(3), "both within 15%": within_15}}


def discs(rng):
    """A mask of 80 discs, which wraps around."""
    mask, reach = np.zeros((round(FIELD / PIXEL),) * 2, bool), round(RADIUS / PIXEL)
    disc = np.argwhere(np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach) - reach
    mask[tuple(((rng.integers(len(mask), size=(80, 1, 2)) + disc) % len(mask)).reshape(-1, 2).T)] = True
    return mask


def within(mask, places):
    return mask[tuple((np.round(places / PIXEL).astype(int) % len(mask)).T[::-1])]


def nucleus(rng, mask, bound=(0.3, 0.5), n_tracks=4000, off=5.0, D=3.0, dt=0.01, substeps=10):
    """Molecules that bind faster inside the mask, in the steady state, with blur over half of each frame."""
    odds = np.divide(bound, np.subtract(1, bound))
    places = FIELD * rng.random((4 * n_tracks, 2))
    density = 1 + odds[within(mask, places).astype(int)]
    places = places[rng.random(len(places)) < density / density.max()][:n_tracks]
    stuck, path = rng.random(n_tracks) < np.take(bound, within(mask, places).astype(int)), []
    lengths, tick = rng.geometric(0.2, n_tracks).clip(max=40), dt / substeps
    for _ in range(40 * substeps):
        path.append(places := places + ~stuck[:, None] * rng.normal(0, np.sqrt(2 * D * tick), places.shape))
        stuck ^= rng.random(n_tracks) < off * tick * np.where(stuck, 1, odds[within(mask, places).astype(int)])
    frame, track = np.nonzero(np.arange(40)[:, None] < lengths)
    seen = np.reshape(path, (40, substeps, n_tracks, 2))[:, : substeps // 2].mean(axis=1)[frame, track]
    x, y = (seen + rng.normal(0, 0.035, seen.shape)).T
    return read(pd.DataFrame({"track": track, "frame": frame + track, "x": x, "y": y}), dt)


def enrichment(quick):
    """Fresh experiments of four cells with 20,000 points each, 0.3 bound outside the discs and 0.5 inside."""
    rng, rows = np.random.default_rng(0), {}
    for off in (1, 10):
        found = []
        for _ in range(1 if quick else 3):
            masks = [discs(rng) for _ in range(4)]
            regions = [step.read_regions(mask, pixel_size=PIXEL) for mask in masks]
            cells = [nucleus(rng, mask, off=off) for mask in masks]
            found.append(step.compare_regions(cells, regions, n_states=2, progress=False))
        rows[f"unbinding at {off} per s"] = {
            "difference": np.round([one.differences["difference"][0] for one in found], 3),
            "ratio of free D": np.round([one.D_differences["ratio"][1] for one in found], 3),
        }
    return rows


def resampled(comparison, fractions, ratio, quick):
    """Draws of five of a paired comparison's cells, against each side's true bound fraction and the true ratio of D."""
    rng, movies = np.random.default_rng(0), comparison.movies
    draws = (rng.choice(movies["replicate"].unique(), 5, replace=False) for _ in range(5 if quick else 400))
    found = zip(*(contrast(movies[movies["replicate"].isin(cells)], paired=True) for cells in draws), strict=True)
    sides, changes, ratios = (pd.concat(tables) for tables in found)
    rows = {}
    for name, table, column, truth in (
        ("difference in bound fraction", changes.loc[0], "difference", fractions[1] - fractions[0]),
        ("ratio of free D", ratios.loc[1], "ratio", ratio),
        ("bound fraction, first side", sides.loc[0], "fraction", fractions[0]),
        ("bound fraction, second side", sides.loc[2], "fraction", fractions[1]),
    ):
        rows[name] = {"bias": table[column].mean() - truth, "coverage": covers(table, column, truth).mean()}
    return rows


def enriched_cells(quick):
    """The same enrichment in 100 cells of 5,000 points, which are fitted once. Each draw takes five."""
    rng = np.random.default_rng(1)
    masks = [discs(rng) for _ in range(6 if quick else 100)]
    cells = [nucleus(rng, mask, n_tracks=1000) for mask in masks]
    regions = [step.read_regions(mask, pixel_size=PIXEL) for mask in masks]
    return resampled(step.compare_regions(cells, regions, n_states=2, progress=False), (0.3, 0.5), 1, quick)


def paired(quick):
    """60 cells of 2,500 points, 0.2 to 0.6 bound, which gain 0.1 ± 0.02. They are fitted once. Each draw takes five."""
    rng, n_cells = np.random.default_rng(0), 6 if quick else 60
    before = np.linspace(0.2, 0.6, n_cells)
    after = before + 0.1 + 0.02 * rng.standard_normal(n_cells)

    def cell(bound):
        options = {"localization_error": 0.035, "exposure": 0.005, "focal_depth": 0.7, "seed": rng.integers(2**31)}
        return read(simulate_population([0, 3], [bound, 1 - bound], n_points=2500, **options), 0.01)

    sides = {"before": list(map(cell, before)), "after": list(map(cell, after))}
    comparison = step.compare(sides, n_states=2, focal_depth=0.7, paired=True, progress=False)
    return resampled(comparison, (0.4, 0.5), 1, quick)


def regions(quick):
    """Random discs. Each draw takes five of 20 cells, whose cameras and states are fitted once, and new discs."""
    rng, pool, cells = np.random.default_rng(0), Pool(0.7), []
    for seed in range(5 if quick else 20):
        options = {"n_points": 5000, "localization_error": 0.035, "exposure": 0.005, "focal_depth": 0.7, "seed": seed}
        experiment = prepare(read(simulate_population([0, 3], rates=[[0, 3], [2, 0]], **options), 0.01))
        [movie] = movies_of("", experiment, pool, 10**6)
        cells.append((movie, experiment.positions[movie.steps.row]))
    states, found = shared_states([movie for movie, _ in cells], pool, 2, Assumptions(), False), []
    for _ in range(5 if quick else 200):
        chosen = [cells[place] for place in rng.permutation(len(cells))[:5]]
        masked = [Cell(movie, at % FIELD, step.read_regions(discs(rng)), PIXEL) for movie, at in chosen]
        sides = [measure_sides(cell, str(place), states) for place, cell in enumerate(masked)]
        found.append(comparison_of(states, [cell[side] for side in (0, 1) for cell in sides], [], True))
    change = pd.DataFrame([one.differences.iloc[0] for one in found])
    ratio = pd.DataFrame([one.D_differences.iloc[1] for one in found])
    rows = {
        name: {
            "false at 5%": (table["p_value"] < 0.05).mean(),
            "bias": table[value].mean() - truth,
            "coverage": covers(table, value, truth).mean(),
        }
        for name, table, value, truth in (
            ("bound fraction", change, "difference", 0),
            ("free D, relative", ratio, "ratio", 1),
        )
    }
    overall = states.table["fraction"][0]
    inside = pd.concat(one.conditions.query("condition == 'inside' and state == 0") for one in found)
    return rows | {"bound fraction inside": {"coverage": covers(inside, "fraction", overall).mean()}}


def bands(quick):
    """Coverage of the survival curve after 5 and 20 frames, and of the spectrum's band over five of 40 cells."""
    rng, n_draws, frames = np.random.default_rng(0), 5 if quick else 200, np.array([5, 20])
    movies = (read(simulate_binding([5], n_events=500, n_frames=200, seed=seed), 0.5) for seed in range(n_draws))
    curves = [survival_curve(read_series(prepare(movie, 0.03, 0), Pool(), "source")[0][0]) for movie in movies]
    survival = np.mean([covers(curve.iloc[frames], "survival", np.exp(-frames / 10)) for curve in curves])
    cells = [prepare(two_states(seed, 3000), 0.035, 0.005) for seed in range(6 if quick else 40)]
    states = step.fit_states(cells[:6], n_states=2, progress=False)
    names = [pd.Series({"condition": "all", "replicate": place}) for place in range(len(cells))]
    spectra = movie_spectra(list(zip(map(filmed_steps, cells), names, strict=True)), states)
    shares, covered = spectra["share"].to_numpy().reshape(len(cells), -1), []
    for _ in range(n_draws):
        drawn = shares[rng.integers(len(cells), size=5)][:, peaks := shares.mean(axis=0) > 0.02]
        low, high = np.transpose([mean_of_movies(pd.Series(at), pd.RangeIndex(5)).bounds[1:] for at in drawn.T[::4]])
        covered.append((low <= (truth := shares.mean(axis=0)[peaks][::4])) & (truth <= high))
    return {"survival": {"coverage": survival}, "spectrum, at its peaks": {"coverage": np.mean(covered)}}


def zones(seed, error, exposure, dt=0.02, n_steps=60_000):
    """Tracks of five points on average, with D = 0.1 for x < 10 and 0.5 beyond. They may cross."""
    rng, n_tracks, substeps = np.random.default_rng(seed), n_steps // 4, 8
    lengths = (1 + rng.geometric(1 / 4, n_tracks)).clip(max=25)
    places, path = FIELD * rng.random((n_tracks, 2)), []
    for _ in range(25 * substeps):
        deviation = np.sqrt(2 * np.where(places[:, :1] < 10, 0.1, 0.5) * dt / substeps)
        path.append(places := places + deviation * rng.standard_normal(places.shape))
    frame, track = np.nonzero(np.arange(25)[:, None] < lengths)
    seen = np.reshape(path, (25, substeps, n_tracks, 2))[:, : max(round(exposure * substeps), 1)].mean(axis=1)[
        frame, track
    ]
    x, y = (seen + rng.normal(0, error, seen.shape)).T
    return read(pd.DataFrame({"track": track, "frame": frame + track, "x": x, "y": y}), dt)


def maps(quick):
    """Two zones, with the camera estimated. Coverage leaves out the cells that touch the border between them."""
    rows = {}
    for error, exposure, dt in ((0.03, 0, 0.02), (0.03, 1, 0.02), (0.04, 1, 0.01)):
        cells = pd.concat(
            step.diffusion_map(zones(seed, error, exposure, dt)).table for seed in range(1 if quick else 4)
        )
        truth, clear = np.where(cells["x"] < 10, 0.1, 0.5), (abs(cells["x"] - 10) > cells["width"] / 2 + 0.1).to_numpy()
        rows[f"error {error} µm, {dt} s frames, exposure {exposure:.0%}"] = {
            "cells": len(cells),
            "median error": np.median(abs(cells["D"] / truth - 1)),
            "coverage of D": covers(cells, "D", truth)[clear].mean(),
            "of the drift": np.mean([covers(cells, f"velocity_{axis}", 0)[clear] for axis in "xy"]),
        }
    return rows


def two_states(seed, n_points):
    options = {"n_points": n_points, "lifetime": 5, "localization_error": 0.035, "exposure": 0.005, "seed": seed}
    return read(simulate_population([0.02, 2], rates=[[0, 3], [2, 0]], **options), 0.01)


def with_states(quick):
    """Maps and angles of a population that is 0.4 bound everywhere, with the camera estimated."""
    fits = [step.fit_states(two_states(seed, 50_000), n_states=2, progress=False) for seed in range(1 if quick else 3)]
    cells, angles = (pd.concat(ask(fit).table for fit in fits) for ask in (step.diffusion_map, step.jump_angles))
    # At the rim of the field, only molecules that move arrive.
    cells = cells[cells["x"].between(1.5, FIELD - 1.5) & cells["y"].between(1.5, FIELD - 1.5)]
    ratios = (angles["anisotropy"] / angles["expected"]).round(2).groupby(angles["label"]).agg(list)
    fractions = {"cells": len(cells), "bias": cells["fraction_bound"].mean() - 0.4}
    return {
        "bound fraction": fractions | {"coverage": covers(cells, "fraction_bound", 0.4).mean()},
        "anisotropy over expected": dict(ratios),
    }


def angles(quick):
    """Brownian tracks of 50,000 points with the camera estimated."""
    rows = {}
    for name, D, exposure in (
        ("D = 0.1", [0.1], 0),
        ("D = 0.1, blurred", [0.1], 0.01),
        ("D = 1, blurred", [1], 0.01),
        ("half bound, half D = 2", [0, 2], 0.005),
    ):
        options = {"fractions": np.ones(len(D)) / len(D), "localization_error": 0.035, "exposure": exposure}
        draws = (simulate_population(D, n_points=50_000, seed=seed, **options) for seed in range(1 if quick else 4))
        found = pd.concat(step.jump_angles(read(table, 0.01)).table for table in draws)
        rows[name] = {
            "anisotropy": found["anisotropy"].mean(),
            "over expected": (found["anisotropy"] / found["expected"]).round(2).tolist(),
        }
    return rows


def anisotropy_between(pairs, rows):
    """That of all the pairs within the state and the lengths of each row."""
    order = np.argsort(length := pairs.lengths.mean(axis=0))
    kinds = np.array([pairs.angle >= N_ANGLES - WITHIN_30, pairs.angle < WITHIN_30])
    counted = np.cumsum((kinds[..., None] * pairs.chances)[:, order], axis=1)
    ends = np.searchsorted(length[order], rows[["shortest", "longest"]].T).clip(max=len(order) - 1)
    return np.divide(*(counted[:, ends[1], rows["state"]] - counted[:, ends[0], rows["state"]]))


def angle_coverage(quick):
    """200 parts of 4,000 points, against the long experiment that they are of. Any states are fitted once."""
    rows = {}
    for name, D, options in (
        ("D = 0.1", [0.1], {}),
        ("alpha = 0.6", [0.3], {"alpha": [0.6], "lifetime": 20}),
        ("bound and free", [0, 2], {"rates": [[0, 3], [3, 0]], "lifetime": 8}),
        ("by state", [0, 2], {"rates": [[0, 3], [3, 0]], "lifetime": 8}),
    ):
        table = simulate_population(D, n_points=4000 * (5 if quick else 200), seed=0, **options)
        whole = prepare(read(table, 0.01), 0.03, 0)
        whole = replace(whole, cameras=[replace(whole.cameras[0], anomalous=True)])  # which spares each part a fit
        states = (
            step.fit_states(next(split_experiment(whole, 50_000)), n_states=2, progress=False)
            if name == "by state"
            else None
        )

        def ask(experiment, states=states):
            if states:
                states._items = [experiment]
            return step.jump_angles(states or experiment)

        truth, pairs = ask(whole).by_lag["anisotropy"], find_pairs(state_steps(whole, states, Pool()), 1)
        found = [ask(part) for part in split_experiment(whole, 4000)]
        lags, lengths = (pd.concat(getattr(one, by) for one in found) for by in ("by_lag", "by_length"))
        by_lag = pd.Series(covers(lags, "anisotropy", truth.to_numpy()[lags.index]), lags.index)
        by_length = pd.Series(covers(lengths, "anisotropy", anisotropy_between(pairs, lengths)), lengths.index)
        rows[name] = {
            by: covered.groupby(level=0).mean().round(2).tolist()
            for by, covered in (("each row of by_lag", by_lag), ("each row of by_length", by_length))
        }
    return rows


def speed(quick):
    """CPU seconds for a million points. The fit of states is not counted."""
    tracks, seconds = two_states(0, 50_000 if quick else 1_000_000), {}

    def timed(name, call, *args, **options):
        start, answer = time.process_time(), call(*args, **options)
        seconds[name] = {"CPU s": time.process_time() - start}
        return answer

    step.analyze(two_states(1, 2000), progress=False)
    result = timed("analyze", step.analyze, tracks, progress=False)
    for ask in (step.residence_times, step.diffusion_map, step.jump_angles):
        timed(ask.__name__, ask, result)
    regions = step.read_regions(discs(np.random.default_rng(0)), pixel_size=PIXEL)
    timed("select", tracks.select, region=regions)
    timed("fit_states", step.fit_states, result, n_states=2, progress=False)
    timed("compare_regions", step.compare_regions, [result], regions, n_states=2, progress=False)
    seconds["compare_regions"]["CPU s"] -= seconds.pop("fit_states")["CPU s"]
    return seconds


if __name__ == "__main__":
    of_regions, of_angles = (regions, enrichment, enriched_cells, paired), (angles, angle_coverage)
    parts = {part.__name__: part for part in (residence, *of_regions, maps, with_states, *of_angles, bands, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for name in arguments.only:
        table = pd.DataFrame(parts[name](arguments.quick)).T.map(lambda value: str(value) if np.ndim(value) else value)
        print(f"{parts[name].__doc__}\n\n{markdown(table)}\n", flush=True)
