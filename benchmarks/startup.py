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

import step
from benchmarks.reference_sets import FOLDER, markdown
from benchmarks.speed import MODELS, seconds, walks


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
    """The thread counts take turns, since a shared machine's speed drifts. Each figure is the median ratio."""
    most, tracks, columns = torch.get_num_threads(), walks(2000, 200), {}

    def seconds_on(threads, model):
        torch.set_num_threads(threads)
        return seconds(lambda: step.analyze(tracks, model=model, progress=False), 1)

    for model in MODELS:
        seconds_on(most, model)
        turns = pd.DataFrame({n: seconds_on(n, model) for n in sorted({1, 2, most})} for _ in range(5 * repeats))
        columns[model] = turns.rdiv(turns.pop(1), axis=0).median()
    torch.set_num_threads(most)
    return pd.DataFrame(columns).rename_axis("threads, over one")


def main():
    sections = {section.__name__: section for section in (first_run, cores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a third of the repeats")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(markdown(sections[name](1 if arguments.quick else 3)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
