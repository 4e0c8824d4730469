"""How `format_1/` was made, with commit 711d9bf on the path. Never make it again with newer code.

`expected.json` holds what that commit answered, from the objects in memory and not from the files.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

import step
from step.data import PRIORS, create_andi_segmentation_dataset, simulate_population
from step.models import XResAttn
from step.scvae import TrainingArgs, scVAE, simulate_cells, train_model
from step.training import train

FOLDER = Path(__file__).parent / "format_1"
DT, ERROR, EXPOSURE, D = 0.01, 0.03, 0.005, (0.05, 2.0)


def movie(seed):
    """Two equally full states, on a stage that drifts along x."""
    options = {"dt": DT, "localization_error": ERROR, "exposure": EXPOSURE, "lifetime": 14, "seed": seed}
    table = simulate_population(D, (0.5, 0.5), n_points=440, **options).rename(columns={"state": "true_state"})
    table["frame"] -= table.groupby("track")["frame"].transform("min")
    table["x"] += 0.02 * table["frame"]
    return table[table["frame"] < 16].round(4)


def numbers(table):
    return json.loads(table.select_dtypes("number").to_json(orient="split", index=False, double_precision=7))


def digest(result):
    """The camera, and each table's size and means."""
    tables = {name: getattr(result, name) for name in ("points", "segments", "tracks", "camera", "drift")}
    return {
        name: {"rows": len(table), "columns": list(table), "means": dict(table.select_dtypes("number").mean().dropna())}
        for name, table in tables.items()
        if table is not None
    } | {"msd": result.msd(3)["msd"].tolist(), "notes": result.notes}


def weights():
    rng, answers = np.random.default_rng(0), {}
    steps = rng.normal(size=(24, 2)) * np.repeat([0.04, 0.3], 12)[:, None]
    track = pd.DataFrame(steps.cumsum(0).round(3), columns=["x", "y"]).assign(track=0, frame=np.r_[0:7, 8:25])
    track.to_csv(FOLDER / "track.csv", index=False)
    options = {"dt": DT, "pixel_size": 1, "localization_error": ERROR, "exposure": EXPOSURE, "progress": False}
    for task in ("brownian", "general", "anomalous"):
        file = FOLDER / f"{task}.safetensors"
        train(PRIORS[task], file, steps=60, lr=1e-2, points=1024, width=6, hidden=4, progress=False)
        result = step.analyze(track, model=file, **options)
        answers[task] = {name: numbers(getattr(result, name)) for name in ("points", "tracks")}
    torch.manual_seed(0)
    sizes = {"stem_szs": 4, "block_szs": (4, 8), "n_encoder_layers": 1, "dim_ff": 8, "linear_layers": (4,)}
    network = XResAttn(2, 1, norm=False, yrange=(-3.1, 5.1), task="log_D", **sizes)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.2 * torch.randn_like(parameter)  # so that no layer is silent
        positions = torch.tensor(track[["x", "y"]].to_numpy(np.float32))[None]
        network(positions)  # moves the batch statistics
        answers["xresattn"] = network.eval()(positions).ravel().tolist()
    network.save(FOLDER / "xresattn.safetensors")
    return answers


def cells():
    adata = simulate_cells(n_cells=40, n_genes=12, n_batches=2, seed=0)
    pd.DataFrame(adata.to_df().astype(int)).assign(batch=adata.obs["batch"]).to_csv(FOLDER / "cells.csv")
    model = scVAE(12, n_hidden=8, n_latent=2, use_observed_lib_size=False)
    train_model(model, adata, TrainingArgs(max_epochs=3, register_losses=True, train_test_split=True, progress=False))
    model.save(FOLDER / "scvae.safetensors")
    return {
        "latent": model.latent(adata)[:5].tolist(),
        "denoised": np.asarray(model.denoised(adata))[0].tolist(),
        "elbo": model.elbo(adata),
        "losses": model.loss_registry,
    }


def dataset():
    table = create_andi_segmentation_dataset(3, max_t=24, dim=2, path=FOLDER, seed=0)
    return {name: [np.asarray(value).tolist() for value in table[name]] for name in table}


def results():
    movies = pd.concat([movie(1).assign(movie="cell1"), movie(2).assign(movie="cell2")])
    pooled = step.analyze(movies, dt=DT, pixel_size=1, drift=True, progress=False)
    pooled.save(FOLDER / "drift", format="parquet", html=False)
    still = movie(3).assign(x=lambda table: (table["x"] - 0.02 * table["frame"]).round(4))
    with TemporaryDirectory() as scratch:
        file = Path(scratch) / "cell3.csv"
        still.assign(uncertainty=np.random.default_rng(0).uniform(0.027, 0.033, len(still)).round(4)).to_csv(
            file, index=False
        )
        flags = f"--dt {DT} --pixel-size 1 --min-length 5 --model brownian --no-report --no-progress".split()
        command = [sys.executable, "-m", "step", "analyze", file.name, *flags, "--out", FOLDER.resolve() / "errors"]
        subprocess.run(command, check=True, cwd=scratch)
        tracks = step.read_tracks(file, dt=DT, pixel_size=1).select(min_length=5)
        errors = step.analyze(tracks, model="brownian", progress=False)
    plain = step.analyze(still, dt=DT, pixel_size=1, localization_error=ERROR, exposure=EXPOSURE, progress=False)
    refined = step.fit_states(plain, n_states=2, progress=False).result
    refined.save(FOLDER / "refined", format="parquet", html=False)
    return {"drift": digest(pooled), "errors": digest(errors), "refined": digest(refined)}


if __name__ == "__main__":
    FOLDER.mkdir()
    expected = {"results": results(), "weights": weights(), "scvae": cells(), "dataset": dataset()}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
