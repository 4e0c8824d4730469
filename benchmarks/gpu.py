"""`analyze` on each number of CPU threads and on CUDA, and how far the two devices agree.

python -m benchmarks.gpu [--quick]
"""

import argparse

import numpy as np
import pandas as pd
import torch

import step
from benchmarks.reference_sets import markdown
from benchmarks.speed import MODELS, seconds, walks


def devices(tracks):
    rows = {}
    for model in MODELS:

        def analyze(device, model=model):
            return step.analyze(tracks, model=model, device=device, progress=False).points

        cpu, cuda = analyze("cpu"), analyze("cuda")
        row = {
            f"{name}, points/s": round(len(cpu) / seconds(lambda n=name: analyze(n), 2), -4) for name in ("cpu", "cuda")
        }
        row["points in another segment"] = int((cpu["segment"] != cuda["segment"]).sum())
        if "D" in cpu:
            row["largest difference, ln D"] = np.abs(np.log(cuda["D"] / cpu["D"])).max()
        if "alpha" in cpu:
            row["largest difference, alpha"] = (cuda["alpha"] - cpu["alpha"]).abs().max()
        rows[model] = row
    return pd.DataFrame(rows).T.rename_axis("model")


def threads(tracks):
    most, rates = torch.get_num_threads(), {}
    for count in 2 ** np.arange(int(np.log2(most)) + 1):
        torch.set_num_threads(int(count))
        rates[count] = round(tracks[..., 0].size / seconds(lambda: step.analyze(tracks, progress=False), 1), -3)
    torch.set_num_threads(most)
    return pd.Series(rates, name="general, points/s").rename_axis("threads").to_frame()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the 20,000 tracks")
    tracks = walks(2000 if parser.parse_args().quick else 20_000, 200)
    if torch.cuda.is_available():
        print(markdown(devices(tracks), digits=5), end="\n\n", flush=True)
    print(markdown(threads(tracks), digits=0))
