"""Files that the first release wrote open whole, and give the answers that it gave."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from anndata import AnnData

import step
from step.data import get_segmentation_dls, load_dataset
from step.models import XResAttn
from step.scvae import scVAE

FOLDER = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
TABLES = ("points", "segments", "tracks", "camera", "drift")
TRUE_D = np.array([0.05, 2.0])


@pytest.mark.parametrize("task", ["brownian", "general", "anomalous"])
def test_compact_weights_give_their_answers(task):
    camera = {"dt": 0.01, "pixel_size": 1, "localization_error": 0.03, "exposure": 0.005}
    result = step.analyze(FOLDER / "track.csv", model=FOLDER / f"{task}.safetensors", progress=False, **camera)
    for name, stored in EXPECTED["weights"][task].items():
        expected = pd.DataFrame(**stored).astype(float)
        np.testing.assert_allclose(getattr(result, name)[list(expected)].astype(float), expected, rtol=2e-3, atol=1e-5)


def test_xresattn_gives_its_answers():
    network = XResAttn.load(FOLDER / "xresattn.safetensors")
    positions = torch.tensor(pd.read_csv(FOLDER / "track.csv")[["x", "y"]].to_numpy(np.float32))
    np.testing.assert_allclose(network(positions[None]).detach().ravel(), EXPECTED["weights"]["xresattn"], atol=1e-4)
    assert (network.config["task"], network.config["yrange"]) == ("log_D", [-3.1, 5.1])


def test_scvae_gives_its_answers():
    cells, expected = pd.read_csv(FOLDER / "cells.csv", index_col=0).rename(index=str), EXPECTED["scvae"]
    adata = AnnData(cells.drop(columns="batch").astype(np.float32), obs=cells[["batch"]])
    model = scVAE.load(FOLDER / "scvae.safetensors", device="cpu")
    np.testing.assert_allclose(model.latent(adata)[:5], expected["latent"], atol=1e-5)
    np.testing.assert_allclose(np.asarray(model.denoised(adata))[0], expected["denoised"], rtol=1e-4)
    assert model.elbo(adata) == pytest.approx(expected["elbo"], rel=1e-4)
    assert model.loss_registry == expected["losses"] and len(model.test_cells) == 4


def test_data_set_opens_whole():
    table = load_dataset(max_t=24, dim=2, path=FOLDER)
    assert {name: [np.asarray(value).tolist() for value in table[name]] for name in table} == EXPECTED["dataset"]
    x, _ = get_segmentation_dls(max_t=24, dim=2, path=FOLDER, split_pct=1, shuffle=False).valid.one_batch()
    assert x.mT.tolist() == EXPECTED["dataset"]["x"]


@pytest.fixture(params=["drift", "errors", "refined"])
def name(request):
    return request.param


def assert_whole(result, name):
    expected = EXPECTED["results"][name]
    assert (result.drift is not None) == ("drift" in expected)
    for part in set(TABLES) & set(expected):
        table, stored = getattr(result, part), expected[part]
        assert len(table) == stored["rows"] and set(stored["columns"]) <= set(table), part
        assert dict(table[list(stored["means"])].mean()) == pytest.approx(stored["means"], rel=1e-5), part
    assert result.msd(3)["msd"].tolist() == pytest.approx(expected["msd"])  # free of the drift that was removed
    assert set(expected["notes"]) <= set(result.notes)
    assert result.with_own_columns()["true_state"].isin([0, 1]).all()
    assert (result.units.length, result.units.time) == ("µm", "s")


def test_result_opens_whole(name):
    result = step.load_result(FOLDER / name)
    assert_whole(result, name)
    assert f"{len(result.points):,}" in repr(result) and "µm" in repr(result)


def test_result_keeps_what_the_command_line_was_given():
    result = step.load_result(FOLDER / "errors")
    assert result.source.lengths.min() >= 5 and result.source.table["error_x"].between(0.027, 0.033).all()
    assert result.source.table["error_x"].nunique() > 20


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_result_saves_again(name, format, tmp_path):
    step.load_result(FOLDER / name).save(tmp_path, format=format, html=format == "csv")
    assert_whole(step.load_result(tmp_path), name)
    assert (tmp_path / "report.html").exists() == (format == "csv")


def test_result_plots(name):
    result = step.load_result(FOLDER / name)
    first = result.tracks.iloc[0]
    for plot in (lambda: result.plot_track(first["track"], first["movie"]), result.plot_distribution, result.plot_msd):
        plt.close("all")
        plot()
        assert any(ax.has_data() for ax in plt.gcf().axes)
    plt.close("all")


def test_result_goes_into_fit_states(name):
    result = step.load_result(FOLDER / name)
    states = step.fit_states(result, n_states=2, progress=False)
    truth = result.with_own_columns()["true_state"]
    assert states.converged
    assert np.abs(np.log(states.table["D"] / TRUE_D)).max() < np.log(2)
    assert states.table["fraction_observed"].iloc[1] == pytest.approx(truth.mean(), abs=0.1)
    points = states.result.points
    assert ((points["state"] == states.table["state"].iloc[1]) == truth).mean() > 0.9
