import subprocess
import sys

import anndata
import numpy as np
import pytest
import torch
from scipy import sparse

from step import InputError
from step.core import save_weights
from step.scvae import TrainingArgs, scVAE, train_model, train_supervised_model
from step.scvae import cells as cells_module


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("value, kind", [(-1, "negative"), (0.5, "non-integer"), (np.nan, "NaN"), (np.inf, "infinite")])
def test_values_that_are_not_counts(model, adata, args, monkeypatch, form, value, kind):
    monkeypatch.setattr(cells_module, "_BLOCK_ENTRIES", 1000)
    counts = adata.X.toarray()
    counts[117, 0] = value
    m = model()
    with pytest.raises(InputError, match=f"{kind}.*'cell 117'.*normalised"):
        train_model(m, anndata.AnnData(form(counts), adata.obs), args())
    assert m.genes is None and m.history == []


def test_cells_without_counts(model, adata):
    adata.X = adata.X.toarray()
    adata.X[5] = 0
    with pytest.raises(InputError, match="1 of 120 cells have no counts.*'cell 5'"):
        train_model(model(), adata)


def test_data_that_is_not_there(model, adata):
    for data, message in [
        (adata.X, "Expected an AnnData"),
        (adata[:0], "empty"),
        (anndata.AnnData(obs=adata.obs, var=adata.var), "adata.X is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            train_model(model(), data)
    with pytest.raises(InputError, match="no layer 'counts'"):
        train_model(model(), adata, layer="counts")


@pytest.mark.parametrize(
    "labels", [np.zeros(120), np.zeros((2, 120)), np.zeros((119, 2)), np.full((120, 2), np.nan), ["B cell"] * 120, None]
)
def test_labels(model, adata, labels):
    m = model()
    with pytest.raises(InputError, match="labels"):
        train_supervised_model(m, adata, labels)
    assert m.genes is None


@pytest.mark.parametrize("call", [scVAE.latent, scVAE.elbo, scVAE.denoised, train_model])
def test_other_genes(model, adata, args, call):
    m = train_model(model(), adata, args())
    renamed = adata.copy()
    renamed.var_names = renamed.var_names.str.upper()
    for other in adata[:, :19], adata[:, ::-1], renamed:
        with pytest.raises(InputError, match="model.genes"):
            call(m, other)


def test_batches(model, adata, args):
    unbatched = anndata.AnnData(adata.X, var=adata.var)
    single = train_model(model(), unbatched, args())
    assert single.elbo(adata) == single.elbo(unbatched)
    with pytest.raises(InputError, match="first training fixed"):
        train_model(single, adata, args())
    with pytest.raises(InputError, match="no column 'donor'"):
        train_model(model(), adata, args(), batch_key="donor")

    m = train_model(model(), adata, args())
    second = adata[adata.obs["batch"] == "batch 1"]
    np.testing.assert_allclose(m.denoised(second), m.denoised(adata).loc[second.obs_names], rtol=1e-4)
    with pytest.raises(InputError, match="Set batch_key"):
        train_model(m, unbatched, args())
    for batch, message in [("new", "has the batch 'new'"), (None, "names no batch")]:
        adata.obs["batch"] = batch
        assert m.latent(adata).shape == (120, 2)
        with pytest.raises(InputError, match=message):
            m.elbo(adata)


def test_a_batch_of_one_cell_has_a_library_prior(model, adata, args):
    adata.obs["batch"] = [0] + [1] * 119
    m = train_model(model(use_observed_lib_size=False), adata, args(train_test_split=True, trainsize=0.05))
    assert np.isfinite(m.elbo(adata))


@pytest.mark.parametrize("option", [{"genes": "CD4"}, {"library_size": 0}, {"batch": "other"}])
def test_denoising_options(model, adata, option):
    with pytest.raises(InputError, match=next(iter(option))):
        model().denoised(adata, **option)


@pytest.mark.parametrize(
    "field",
    [{"trainsize": 0}, {"batchsize": 0}, {"max_epochs": 1.5}, {"lr": np.nan}, {"verbose_freq": 0}, {"seed": -1}],
)
def test_training_fields(field):
    with pytest.raises(InputError, match=next(iter(field))):
        TrainingArgs(**field)


def test_a_split_with_an_empty_side(train):
    with pytest.raises(InputError, match="0 to test"):
        train(train_test_split=True, trainsize=1)


@pytest.mark.parametrize(
    "option", [{"n_latent": 0}, {"dropout_rate": 1}, {"gene_likelihood": "normal"}, {"dispersion": "cell"}]
)
def test_model_options(model, option):
    with pytest.raises(InputError, match=next(iter(option))):
        model(**option)


def test_an_incomplete_weight_file(tmp_path):
    with pytest.raises(InputError, match="whole scVAE"):
        scVAE.load(save_weights(tmp_path / "model", "scvae", {"options": {"n_input": 3}}, {"w": torch.ones(1)}))


def test_without_anndata_the_message_names_the_extra():
    code = "import sys; sys.modules['anndata'] = None; import step; step.InputError; from step.scvae import scVAE"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "step-diffusion[scvae]" in error.splitlines()[-1]
