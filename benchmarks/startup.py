"""The first command after installing, and what further cores add to `analyze`. Run it on an idle machine.

python -m benchmarks.startup [--quick] [--only SECTION ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import pandas as pd
import torch

from benchmarks.reference_sets import FOLDER, markdown
from benchmarks.speed import MODELS, points_per_second


def fresh_process(*arguments):
    """Seconds on the clock and of CPU time for a Python that has nothing compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        out = ["--out", f"{folder}/out"] if "step" in arguments else []
        start, before = time.perf_counter(), os.times()
        subprocess.run([sys.executable, *map(str, arguments), *out], check=True, capture_output=True, env=environment)
        clock, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return {"seconds": clock, "CPU seconds": cpu}


def first_run(repeats):
    commands = {"`import torch`": ["-c", "import torch"], "`step demo`": ["-m", "step", "demo"]}
    cell = FOLDER.parent / "tracks" / "saspt_csv" / "u2os_ht_nls_region_0.csv"
    if cell.exists():
        analyze = ["-m", "step", "analyze", cell, "--dt=0.00748", "--pixel-size=0.16"]
        commands |= {"`step analyze`, one U2OS cell": analyze, "the same with `--states`": [*analyze, "--states"]}
    runs = [{"first run": name} | fresh_process(*command) for _ in range(repeats) for name, command in commands.items()]
    best = pd.DataFrame(runs).groupby("first run", sort=False).min()
    return best.join((best / best.iloc[0]).add_suffix(" over `import torch`"))


def cores(repeats):
    most = torch.get_num_threads()
    runs = []
    for threads in sorted({1, 2, most}) * repeats:
        torch.set_num_threads(threads)
        runs.append({"threads": threads} | {model: points_per_second(model) for model in MODELS})
    torch.set_num_threads(most)
    best = pd.DataFrame(runs).groupby("threads").max()
    return (best / best.iloc[0]).iloc[1:].rename_axis("threads, over one")


def main():
    sections = {section.__name__: section for section in (first_run, cores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one round, not the best of three")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(markdown(sections[name](1 if arguments.quick else 3)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
