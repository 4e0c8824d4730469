"""Tracking, states and the other questions at two sizes, each in a fresh process. `benchmarks.speed` prints the table.

This module is also what those processes run, so it imports nothing that a call would not.
"""

import json
import resource
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

import step

TRACKS = "--dt 0.01 --pixel-size 1 --out out"
CELLS = [f"cell{place}.csv" for place in range(4)]
COMMANDS = {
    "`find_tracks`": "track movie.tif --out out.csv",
    "`link_spots`": "track spots.csv --out out.csv",
    "`fit_states`, number chosen": f"analyze tracks.csv --states {TRACKS}",
    "`residence_times`": "residence slow.csv --bleaching 0.05 --dt 0.5 --pixel-size 1 --out out",
    "`jump_angles`": f"angles tracks.csv {TRACKS}",
    "`diffusion_map`": f"map tracks.csv {TRACKS}",
    "`compare_regions`": f"regions {' '.join(CELLS)} --mask mask.npy --mask-pixel-size 1 --states 2 {TRACKS}",
    "`compare`, paired": "compare a={} {} b={} {} --paired --states 2 ".format(*CELLS) + TRACKS,
}


def read(name, dt=0.01):
    return step.read_tracks(name, dt=dt, pixel_size=1)


CALLS = dict(
    zip(
        COMMANDS,
        (
            lambda: step.find_tracks("movie.tif"),
            lambda: step.link_spots("spots.csv"),
            lambda: step.fit_states(read("tracks.csv")),
            lambda: step.residence_times(read("slow.csv", 0.5), bleaching=0.05),
            lambda: step.jump_angles(read("tracks.csv")),
            lambda: step.diffusion_map(read("tracks.csv")),
            lambda: step.compare_regions([*map(read, CELLS)], step.read_regions("mask.npy", pixel_size=1), n_states=2),
            lambda: step.compare({"a": CELLS[:2], "b": CELLS[2:]}, n_states=2, paired=True, dt=0.01, pixel_size=1),
        ),
        strict=True,
    )
)


def write_inputs(folder, n_points):
    """Each input has about this many points or spots, and the four cells have them together."""
    import numpy as np
    import tifffile

    from step.data import simulate_population
    from step.movies import Microscope, Scene, simulate_movie
    from step.questions import simulate_binding

    folder.mkdir()
    options = {"rates": [[0, 3], [2, 0]], "lifetime": 6, "exposure": 0.005}
    for seed, (name, share) in enumerate({"tracks.csv": 1, **dict.fromkeys(CELLS, 4)}.items()):
        table = simulate_population([0.02, 2], n_points=n_points // share, seed=seed, **options)
        table.drop(columns="state").to_csv(folder / name, index=False)
    slow = simulate_binding([2, 20], [0.7, 0.3], n_events=n_points // 9, bleaching=0.05, missing=0.05, seed=0)
    slow.to_csv(folder / "slow.csv", index=False)
    frames, spots = simulate_movie(Scene(n_molecules=50), Microscope(), (n_points // 50, 128, 128))
    tifffile.imwrite(folder / "movie.tif", frames)
    spots[["frame", "x", "y"]].to_csv(folder / "spots.csv", index=False)
    np.save(folder / "mask.npy", np.indices((20, 20)).sum(axis=0) % 4 == 0)


def peak():
    """GB of this process so far."""
    with suppress(OSError):  # Linux carries the parent's ru_maxrss into a child, but not this
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def in_python(name, *folders):
    """The call in each folder, smallest first, once the process is warm."""
    found = []
    for folder in (folders[0], *folders):
        with chdir(folder):
            start, cpu = time.perf_counter(), time.process_time()
            CALLS[name]()
            found.append({"s": time.perf_counter() - start, "cpu": time.process_time() - cpu, "GB": peak()})
    return found[1:]


def in_shell(name, folder):
    sys.argv[1:] = COMMANDS[name].split()
    with chdir(folder):
        try:
            runpy.run_module("step", run_name="__main__")
        except SystemExit as ended:
            if ended.code:
                raise
    return {"cpu": time.process_time(), "GB": peak()}


def fresh(interface, *arguments):
    """What `in_python` or `in_shell` gives in a process of its own, and the seconds that this took."""
    command, start = [sys.executable, "-m", "benchmarks.scaling", interface, *arguments], time.perf_counter()
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode:
        raise RuntimeError(run.stderr)
    return json.loads(run.stdout.splitlines()[-1]), time.perf_counter() - start


def scaling(share):
    """Each cell has the small input's figure and then that of ten times as much."""
    import pandas as pd

    sizes, rows = [int(n * share) for n in (20_000, 200_000)], {}
    with tempfile.TemporaryDirectory() as parent:
        folders = [Path(parent, str(size)) for size in sizes]
        for folder, size in zip(folders, sizes, strict=True):
            write_inputs(folder, size)
        for name in COMMANDS:
            shell = (fresh("in_shell", name, folder) for folder in folders)
            runs = {"Python": fresh("in_python", name, *folders)[0], "command": [run | {"s": s} for run, s in shell]}
            rows[name] = {}
            for interface, (small, large) in runs.items():
                rows[name] |= {
                    f"{interface}, s": f"{small['s']:.2f}, {large['s']:.2f}",
                    f"{interface}, growth in CPU time": f"{large['cpu'] / small['cpu']:.1f}×",
                    f"{interface}, peak GB": f"{small['GB']:.2f}, {large['GB']:.2f}",
                }
    return pd.DataFrame(rows).T.rename_axis("{:,} and {:,} points".format(*sizes))


if __name__ == "__main__":
    print(json.dumps({"in_python": in_python, "in_shell": in_shell}[sys.argv[1]](*sys.argv[2:])))
