"""Time and peak memory of each feature through each interface, beside the peers. Run it on an idle machine.

python -m benchmarks.speed [--quick] [--only SECTION ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import step
from benchmarks.reference_sets import FOLDER, markdown
from benchmarks.scaling import scaling
from step.data import simulate, simulate_constant

MODELS = ("brownian", "general", "anomalous")


def seconds(call, repeats=3):
    """The best wall-clock time of a few calls, the first of which warms the process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def walks(n_tracks, n_points):
    """Noisy tracks whose D spans two decades."""
    rng = np.random.default_rng(n_tracks)
    steps = rng.normal(size=(n_tracks, n_points, 2)) * 10 ** rng.uniform(-0.5, 0.5, (n_tracks, 1, 1))
    return steps.cumsum(axis=1) + rng.normal(0, 0.2, steps.shape)


def points_per_second(model, n_tracks=2000, n_points=200, repeats=4):
    tracks = walks(n_tracks, n_points)
    return (
        n_tracks * n_points / seconds(lambda: step.analyze(tracks, model=model, device="cpu", progress=False), repeats)
    )


def published_rate():
    """Points/s of the bare forward pass of the 8.0M-parameter network in float32, at its better batch size."""
    sizes = {"conv_blocks": [1, 1, 1], "block_szs": [128, 256, 512], "n_encoder_layers": 4, "dim_ff": 512}
    options = {"n_class": 1, "stem_szs": (64,), "pos_enc": False, "nhead_enc": 8, "linear_layers": [], "norm": False}
    network = step.models.XResAttn(2, yrange=(-3.1, 5.1), **sizes, **options).eval()
    assert sum(p.numel() for p in network.parameters()) == 8_040_704
    with torch.inference_mode():
        batches = [torch.from_numpy(walks(n, 200)).float() for n in (16, 64)]
        return max(200 * len(batch) / seconds(lambda batch=batch: network(batch)) for batch in batches)


_MEMORY = """
import json, sys
import numpy as np, step
from benchmarks.scaling import peak
tracks = np.random.default_rng(0).standard_normal((int(sys.argv[2]) // 200, 200, 2))
np.cumsum(tracks, axis=1, out=tracks)
result = step.analyze(tracks, model=sys.argv[1], progress=False)
held = tracks.nbytes + result.source.positions.nbytes + result.source.frames.nbytes
held += sum(table.memory_usage().sum() for table in (result.points, result.segments, result.tracks))
total = peak()
print(json.dumps({"peak": total, "beyond the input and the result": total - held / 1e9}))
"""


def peak_memory(model, n_points):
    """GB of a fresh process, with Python and torch included."""
    run = subprocess.run([sys.executable, "-c", _MEMORY, model, str(n_points)], capture_output=True, check=True)
    return json.loads(run.stdout)


def throughput(share):
    # They take turns, since a shared machine's speed drifts.
    turns = pd.DataFrame(
        {"published": published_rate()} | {model: points_per_second(model, repeats=2) for model in MODELS}
        for _ in range(5)
    )
    published, ratios, rows = turns["published"].median(), turns.div(turns["published"], axis=0).median(), {}
    shapes = {"20,000 × 200": (20_000, 200), "1 × 400,000": (1, 400_000), "100,000 × 4": (100_000, 4)}
    for model in MODELS:
        usual, short = turns[model].median(), walks(1, 20)
        rows[model] = {"points/s": round(usual), "over the published network": ratios[model]}
        for name, (n_tracks, n_points) in shapes.items():
            rate = points_per_second(model, max(int(n_tracks * share), 1), n_points, repeats=2)
            rows[model][f"cost per point, {name}"] = usual / rate
        rows[model]["one 20-point track, ms"] = 1000 * seconds(lambda m=model, x=short: step.analyze(x, model=m), 20)
    rows["published network"] = {"points/s": round(published)}
    return pd.DataFrame(rows).rename_axis("`analyze`")


def memory(share):
    sizes = {"10⁶": 10**6} | ({"10⁷": 10**7} if share == 1 else {})
    return pd.DataFrame({name: peak_memory("general", n) for name, n in sizes.items()}).T.rename_axis("points; GB")


def _command(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def command_line(share):
    rows = {
        "`import torch`": seconds(_command("-c", "import torch")),
        "`step --help`": seconds(_command("-m", "step", "--help")),
    }
    cell = FOLDER.parent / "tracks" / "saspt_csv" / "u2os_ht_nls_region_0.csv"
    with tempfile.TemporaryDirectory() as out:
        rows["`step demo`"] = seconds(_command("-m", "step", "demo", "--out", Path(out) / "demo"))
        if cell.exists():
            run = _command(
                "-m", "step", "analyze", cell, "--dt", 0.00748, "--pixel-size", 0.16, "--out", Path(out) / "cell"
            )
            rows["`step analyze`, one U2OS cell"] = seconds(run)
    table = pd.Series(rows, name="seconds").rename_axis("fresh process").to_frame()
    return table.assign(**{"over `import torch`": table["seconds"] / table["seconds"].iloc[0]})


def _feature_calls(n_tracks, folder):
    import matplotlib.pyplot as plt

    movie = simulate_constant(n_tracks, 47, D=np.resize([0.02, 0.7], n_tracks), error=0.1, seed=0)
    table, array = movie.table(truth=False), movie.positions.reshape(n_tracks, 47, 2)
    table.to_csv(folder / "tracks.csv", index=False)
    table.to_parquet(folder / "tracks.parquet")
    sources = {
        "array": array,
        "list": list(array),
        "DataFrame": table,
        "CSV": folder / "tracks.csv",
        "Parquet": folder / "tracks.parquet",
    }
    result = step.analyze(table, progress=False)

    def drawn(plot):
        plot()
        plt.gcf().savefig(folder / "plot.png")
        plt.close("all")

    return {
        **{f"`analyze`, {name}": lambda s=source: step.analyze(s, progress=False) for name, source in sources.items()},
        "`analyze`, `drift=True`": lambda: step.analyze(table, drift=True, progress=False),
        "`save`, with the report": lambda: result.save(folder / "out"),
        "`load_result`": lambda: step.load_result(folder / "out"),
        "`msd`": result.msd,
        "`plot_tracks`": lambda: drawn(result.plot_tracks),
        "`plot_map`": lambda: drawn(result.plot_map),
        "`fit_states`, two states": lambda: step.fit_states(result, n_states=2, progress=False),
        **{f"`simulate`, {name}": lambda name=name: simulate(name, n_tracks, 47, seed=0) for name in MODELS},
    }


def features(share):
    columns = {}
    for n_tracks in (30, int(10_000 * share)):
        with tempfile.TemporaryDirectory() as folder:
            calls = _feature_calls(n_tracks, Path(folder))
            columns[f"{47 * n_tracks:,} points, s"] = {name: seconds(call, 2) for name, call in calls.items()}
    return pd.DataFrame(columns).rename_axis("feature")


def training(share):
    from step.training.recipes import RECIPES

    steps = max(int(60 * share), 10)

    def run(name, path):
        sizes = {key: RECIPES[name][0][key] for key in ("width", "hidden")}
        step.training.train(step.data.PRIORS[name], path, steps=steps, progress=False, **sizes)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "timed.safetensors"
        rates = {name: steps * 8192 / seconds(lambda name=name: run(name, path), 2) for name in MODELS}
    return pd.Series(rates, name="points/s").round().astype(int).rename_axis("training").to_frame()


def main():
    sections = {
        section.__name__: section for section in (throughput, memory, command_line, features, scaling, training)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the large inputs")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    arguments = parser.parse_args()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads\n")
    for name in arguments.only:
        print(markdown(sections[name](0.1 if arguments.quick else 1)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
