import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch

from step import InputError, data

CREATORS = [data.create_bm_segmentation_dataset, data.create_andi_segmentation_dataset]


@pytest.fixture
def dataset():
    return data.create_bm_segmentation_dataset(40, 30, 2, Ds=[0.1, 1, 10], save=False, seed=0)


def same(first, second):
    cells = zip(first.to_numpy().ravel(), second.to_numpy().ravel(), strict=True)
    return all(type(a) is type(b) and torch.equal(torch.as_tensor(a), torch.as_tensor(b)) for a, b in cells)


@pytest.mark.parametrize("n_changes", [0, 3])
@pytest.mark.parametrize("create", CREATORS)
def test_generators_are_exact_seeded_and_saved(create, n_changes, tmp_path, monkeypatch):
    def global_states():
        return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))  # noqa: NPY002

    monkeypatch.setenv("STEP_DATA_PATH", str(tmp_path))
    before, made = global_states(), create(7, 50, 3, n_changes, name="a", seed=1)
    assert global_states() == before and len(made) == 7 and (made["n_cp"] == n_changes).all()
    shapes = {"x": (3, 50), "y": (2, 50), "y_mod": (1, 50), "y_exp": (1, 50), "exps": (n_changes + 1,)}
    assert {column: made[column][0].shape for column in shapes} == shapes
    assert same(made, create(7, 50, 3, n_changes, save=False, seed=1))
    assert same(made, data.load_dataset(n_changes, 50, 3, "a", bm=create is CREATORS[0]))


def test_the_noise_column_is_the_noise_that_was_added():
    clean, noisy = (CREATORS[1](60, 400, noise=noise, save=False, seed=0) for noise in ([0, 0], [0.5, 3]))
    added = torch.stack(noisy["x"].tolist()) - torch.stack(clean["x"].tolist())
    assert set(noisy["noise"]) == {0.5, 3} and not added[..., 0].any()
    assert added.std(2).ravel().numpy() == pytest.approx(noisy["noise"].to_numpy(), rel=0.15)


@pytest.mark.parametrize("arrow_strings", [False, True])
def test_reads_what_pandas_wrote_at_a_sane_size(dataset, tmp_path, arrow_strings):
    with pd.option_context("future.infer_string", arrow_strings):
        dataset.columns = pd.Index(list(dataset.columns))
        dataset[::3].assign(label=pd.Categorical(["a"] * 14)).to_pickle(file := tmp_path / "set.pkl")
        assert same(data.load_dataset(path=file).drop(columns="label"), dataset[::3])
    assert file.stat().st_size < 14 * 5000


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("inside_tensor", [False, True])
def test_a_file_that_holds_code_is_refused_and_not_run(dataset, tmp_path, inside_tensor):
    content = Calls(open, str(marker := tmp_path / "ran"), "w")
    if inside_tensor:
        content = Calls(torch.storage._load_from_bytes, pickle.dumps(content, protocol=2))
    dataset[:1].assign(noise=[content]).to_pickle(tmp_path / "set.pkl")
    with pytest.raises(InputError, match="Refused"):
        data.load_dataset(path=tmp_path / "set.pkl")
    assert not marker.exists()


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"", "damaged"),
        (b"x,y\n1,2", "damaged"),
        (pickle.dumps([1]), "not a table"),
        (None, "no data set"),
    ],
)
def test_bad_files_are_named(tmp_path, content, advice):
    if content is not None:
        (tmp_path / "set.pkl").write_bytes(content)
    with pytest.raises(InputError, match=advice):
        data.load_dataset(path=tmp_path / "set.pkl")


def test_loaders_filter_transform_and_split(dataset):
    dls = data.get_segmentation_dls(dataset=dataset, bm=True, exps=[0.1, 10], tfm_y=torch.log10, split_pct=0.5)
    assert len(dls.train_ds) + len(dls.valid_ds) == sum(1 not in values for values in dataset["exps"])
    assert dls.one_batch()[1].unique().tolist() == pytest.approx([-1, 1])
    assert not {float(x.sum()) for x, _ in dls.train_ds} & {float(x.sum()) for x, _ in dls.valid_ds}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"models": [4]}, "No track"),
        ({"size": 41}, "1 to 40"),
        ({"target": "x"}, "y_exp"),
        ({"split_pct": 20}, "share"),
    ],
)
def test_loaders_refuse_the_impossible(dataset, options, advice):
    with pytest.raises(InputError, match=advice):
        data.get_segmentation_dls(dataset=dataset, **options)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64])
def test_tensors_that_pandas_wrote_keep_their_type_and_layout(dataset, tmp_path, dtype):
    whole = (torch.arange(12) % 5).to(dtype).reshape(3, 4)
    tensors = [whole, whole.T[1:], whole[2, 1], torch.empty(0, dtype=dtype)]
    dataset[:4].assign(own=pd.Series(tensors, dataset.index[:4], object)).to_pickle(file := tmp_path / "set.pkl")
    for read, written in zip(data.load_dataset(path=file)["own"], tensors, strict=True):
        torch.testing.assert_close(read, written, rtol=0, atol=0)
