"""Spots, links, errors, states, speed and memory of `find_tracks`. The part "speed" needs trackpy.

python -m benchmarks.movies [--quick] [scenes] [limits] [dim] [flaws] [states] [speed] [memory]
"""

import argparse
import json
import resource
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from scipy.ndimage import gaussian_filter
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import step
from step.movies import Microscope, Scene, score_tracks, simulate_movie
from step.movies.scoring import match_spots

FOLDER = Path(__file__).parents[2] / "shared" / "reference"
find_tracks = partial(step.find_tracks, progress=False)


def manifest():
    return json.loads((FOLDER / "filmed" / "manifest.json").read_text())


def scenes(quick):
    """Movies that other people's code rendered, beside the scores of trackpy when tuned against their truth."""
    peers = {f"filmed/{name}": scene["trackpy_best_on_the_movie"] for name, scene in manifest().items()}
    del peers["filmed/nucleus"]  # Its truth includes molecules far out of focus.
    andi = {3: (0.94, 0.88), 5: (0.75, 0.57), 7: (0.95, 0.91), 9: (0.95, 0.93)}
    peers |= {f"movies/andi2_video_{n}": {"spots": spots, "links": links} for n, (spots, links) in andi.items()}
    rows = {}
    for name, peer in list(peers.items())[: 2 if quick else None]:
        found = find_tracks(tifffile.imread(FOLDER / f"{name}.tif")).table
        rows[Path(name).name] = score_tracks(found, pd.read_csv(FOLDER / f"{name}_truth.csv.gz"))
        rows[Path(name).name] |= {f"trackpy_{key}": value for key, value in peer.items()}
    return pd.DataFrame(rows).T


def limits(quick):
    """The error of single, still spots over the Cramér–Rao bound, and the spots found in 200 empty frames."""
    rows, (x, y), width, background = {}, np.mgrid[-8:9, -8:9], 1.3, 20
    variance = width**2 + 1 / 12
    for photons in (200, 500, 5000):
        scene = Scene(
            n_molecules=3, D=(0,), lifetime=8, photons=photons, unevenness=0, background=background, texture=0
        )
        movie, truth = simulate_movie(scene, Microscope(width=width, read_noise=0), (200 if quick else 1000, 96, 96))
        # The bound holds for a spot that is whole and alone.
        pairs = truth.reset_index().merge(truth, on="frame").query("track_x != track_y")
        touching = pairs["index"][np.hypot(pairs.x_x - pairs.x_y, pairs.y_x - pairs.y_y) < 8]
        truth = truth.drop(touching).query("4 < x < 91 and 4 < y < 91")
        spot = photons * np.exp(-(x**2 + y**2) / (2 * variance)) / (2 * np.pi * variance)
        bound = ((spot * x / variance) ** 2 / (spot + background)).sum() ** -0.5
        rows[f"error over the bound, {photons} photons"] = (
            score_tracks(find_tracks(movie).table, truth)["error"] / bound
        )
    for camera, microscope in (("sCMOS", Microscope()), ("EMCCD", Microscope(emccd=True, gain=30))):
        counts = [
            find_tracks(simulate_movie(Scene(0, background=level), microscope, (200, 128, 128), seed)[0]).n_points
            for seed, level in enumerate([10] if quick else [0.3, 3, 10, 30, 100, 300, 1000])
        ]
        rows[f"most spots in empty frames, {camera}"] = max(counts)
    return pd.Series(rows)


def dim(quick):
    """The error in the dim scene, beside the least that a spot's own frame allows.

    The ideal fit is told the camera, the width, the background, each molecule's photons and all the other molecules.
    It takes the posterior mean of the position, which has the least squared error.
    """
    truth, movie = pd.read_csv(FOLDER / "filmed" / "dim_truth.csv.gz"), tifffile.imread(FOLDER / "filmed" / "dim.tif")
    found = find_tracks(movie).table
    match = match_spots(found, truth)
    offset, gain, read_variance, width = 100, 2, 2.25, 1.35  # These fit the movie best, given its truth.
    photons, grid = (movie - float(offset)) / gain + read_variance, np.mgrid[: movie.shape[1], : movie.shape[2]]

    def bell(x, y, pixels):
        return np.exp(-((pixels[1] - x) ** 2 + (pixels[0] - y) ** 2) / (2 * width**2)) / (2 * np.pi * width**2)

    light = np.zeros(movie.shape)
    for spot in truth.itertuples():
        light[spot.frame] += spot.photons * bell(spot.x, spot.y, grid)
    light += gaussian_filter((photons - light).mean(axis=0), 2)
    shifts, rows = np.mgrid[-3:3.01:0.15, -3:3.01:0.15].reshape(2, -1), []
    for spot, hit in zip(truth.iloc[match[match >= 0]].itertuples(), found[match >= 0].itertuples(), strict=True):
        near = np.abs(grid - np.array([spot.y, spot.x])[:, None, None]).max(axis=0) < 7
        pixels, (xs, ys) = grid[:, near], shifts + np.array([[hit.x], [hit.y]])
        own = spot.photons * bell(spot.x, spot.y, pixels)
        means = light[spot.frame][near] - own + spot.photons * bell(xs[:, None], ys[:, None], pixels)
        posterior = softmax(np.log(means) @ photons[spot.frame][near] - means.sum(axis=1))
        rows.append(
            {
                "STEP": ((hit.x - spot.x) ** 2 + (hit.y - spot.y) ** 2) / 2,
                "ideal fit": ((posterior @ xs - spot.x) ** 2 + (posterior @ ys - spot.y) ** 2) / 2,
                "Cramér–Rao bound": 1 / ((own * (pixels[1] - spot.x) / width**2) ** 2 / light[spot.frame][near]).sum(),
            }
        )
    return pd.DataFrame(rows).mean() ** 0.5


def _texture(rng, size):
    waves = gaussian_filter(rng.normal(size=(96, 96)), size)
    return waves / waves.std()


def _lit(movie, photons, rng):
    return movie + 2 * rng.poisson(photons, movie.shape)


RADIUS = np.hypot(*(np.mgrid[:96, :96] - 48))
FLAWS = {
    "none": lambda movie, rng: movie,
    "hot pixels": lambda movie, rng: np.where(rng.random((96, 96)) < 0.003, 60_000, movie),
    "warm pixels": lambda movie, rng: movie + (rng.random((96, 96)) < 0.007) * rng.exponential(80, (96, 96)),
    "a dead column": lambda movie, rng: movie * (np.arange(96) != 40),
    "padding that moves": lambda movie, rng: movie * (np.arange(96) >= np.arange(len(movie))[:, None, None] // 20),
    "masked corners": lambda movie, rng: np.where(RADIUS > 58, np.nan, movie),
    "saturated": lambda movie, rng: movie.clip(max=220),
    "smoothed": lambda movie, rng: gaussian_filter(movie.astype(float), (0, 0.8, 0.8)),
    "the edge of a cell": lambda movie, rng: _lit(movie, gaussian_filter(60.0 * (RADIUS < 30), 1.5), rng),
    "filaments": lambda movie, rng: _lit(movie, gaussian_filter(100.0 * (abs(_texture(rng, 8)) < 0.1), 1.2), rng),
    "faint filaments": lambda movie, rng: _lit(movie, gaussian_filter(40.0 * (abs(_texture(rng, 6)) < 0.1), 1.2), rng),
    "organelles": lambda movie, rng: _lit(movie, 40 * np.exp(0.4 * _texture(rng, 3)), rng),
    "grain of a spot's size": lambda movie, rng: _lit(movie, 40 * np.exp(0.3 * _texture(rng, 1.5)), rng),
}


def flawed_scores(flaw, seed):
    """The scores of a plain movie with one flaw."""
    movie, truth = simulate_movie(Scene(photons=600), shape=(60, 96, 96), seed=seed)
    return score_tracks(find_tracks(FLAWS[flaw](movie, np.random.default_rng(seed))).table, truth)


def flaws(quick):
    """The mean of several movies with each flaw. Molecules that a flaw hides count as missed."""
    seeds = range(10, 11 if quick else 15)
    means = {flaw: pd.DataFrame([flawed_scores(flaw, seed) for seed in seeds]).mean() for flaw in FLAWS}
    return pd.DataFrame(means).T[["spots", "links", "error", "stated_error"]]


def states(quick):
    """Nuclei with 35% of their molecules bound and the rest at 2.5 µm²/s, most of them out of focus."""
    dt, pixel_size, rows = 0.01, 0.13, {}
    D = tuple(np.array([0.008, 2.5]) * dt / pixel_size**2)
    scene = Scene(n_molecules=10, D=D, fractions=(0.35, 0.65), photons=350, background=5, depth=4)
    microscope = Microscope(exposure=1 / 3, emccd=True, gain=15)
    movies = {
        f"seed {seed}": simulate_movie(scene, microscope, (300 if quick else 1500, 96, 96), seed)
        for seed in range(1 if quick else 8)
    }
    outside = FOLDER / "filmed" / "nucleus"
    movies["outside, 300 frames"] = f"{outside}.tif", pd.read_csv(f"{outside}_truth.csv.gz")
    for name, (movie, truth) in movies.items():
        tracks = find_tracks(movie, dt=dt, pixel_size=pixel_size)
        table, exposure = step.fit_states(tracks, progress=False).table, tracks.tracking[tracks.movies[0]]["exposure"]
        steps = truth.query("state == 1").groupby("track")[["frame", "x", "y"]].diff().query("frame == 1")[["x", "y"]]
        # Walls and chance move the true steps' D off 2.5. Blur takes a third of the exposure's share from it.
        true = (steps**2).mean(axis=None) * pixel_size**2 / (2 * dt * (1 - microscope.exposure / 3))
        rows[name] = {"states": len(table), **table.iloc[-1][["D", "D_low", "D_high"]], "D of the true steps": true}
        rows[name]["exposure"] = (exposure or np.nan) / dt
    return pd.DataFrame(rows).T


def speed(quick):
    """Megapixels per second of CPU time: the best of three runs, which take turns."""
    import trackpy

    def peer(movie, diameter, separation, minmass, search_range, memory):
        spots = trackpy.batch(movie, diameter, minmass=minmass, separation=separation, processes=1)
        return trackpy.link(spots, search_range, memory=memory)

    trackpy.quiet()
    warnings.filterwarnings("ignore", "No maxima survived")
    cases = {
        name: (tifffile.imread(FOLDER / "filmed" / f"{name}.tif"), scene["trackpy_settings"])
        for name, scene in manifest().items()
    }
    settings = {"diameter": 5, "separation": 3, "minmass": 70, "search_range": 4, "memory": 1}
    cases["512², 200 spots"] = simulate_movie(Scene(200), shape=(10 if quick else 60, 512, 512))[0], settings
    rows = {}
    for name, (movie, settings) in cases.items():
        seconds = {"step": [], "trackpy": []}
        for tool, run in [("step", find_tracks), ("trackpy", partial(peer, **settings))] * 3:
            start = time.process_time()
            run(movie)
            seconds[tool].append(time.process_time() - start)
        rows[name] = {tool: movie.size / 1e6 / min(times) for tool, times in seconds.items()}
    return pd.DataFrame(rows).T.assign(ratio=lambda table: table["step"] / table["trackpy"])


class Looped:
    """A long movie that plays a short one forwards and backwards, so that it takes no memory."""

    def __init__(self, frames, n_frames):
        self.frames, self.shape = frames, (n_frames, *frames.shape[1:])

    def __getitem__(self, t):
        last = len(self.frames) - 1
        return self.frames[last - abs(t % (2 * last) - last)]


def memory(quick):
    """The peak of the whole process, so run this part by itself."""
    tracks = find_tracks(Looped(simulate_movie(Scene(200), shape=(20, 512, 512))[0], 200 if quick else 10_000))
    return pd.Series({"points": tracks.n_points, "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scenes, limits, dim, flaws, states, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scenes", "limits", "dim", "flaws", "states"])
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.parts:
            print(parts[name](arguments.quick).round(3).to_string(), end="\n\n", flush=True)
