import threading

import numpy as np
import pandas as pd
import pytest
import torch
from fastai.learner import Learner
from fastcore.basics import defaults
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import step
from step.core import choose_device
from step.data import PRIORS, create_bm_segmentation_dataset, get_segmentation_dls, simulate
from step.models import CompactNet, XResAttn, inference, load_model
from step.models.windows import cut_windows
from step.training import train

MODELS = ["general", "brownian", "anomalous", "published"]


def analyze(table, model, **options):
    if model == "published":
        torch.manual_seed(0)
        model = XResAttn(2, 1, 8, [1], [8], n_encoder_layers=1, dim_ff=8, norm=False, yrange=(-3, 3), task="log_D")
    return step.analyze(table, model=model, localization_error=0.2, exposure=0, progress=False, **options)


@pytest.fixture(scope="module")
def table():
    """Tracks of many lengths, which make many batches."""
    return simulate("general", 12, np.arange(12) * 9 + 6, seed=0).table(truth=False)


@pytest.fixture
def many_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(8)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def pretend_gpu(monkeypatch):
    """Makes torch claim a GPU whose tensors stay on the CPU. Lists what was sent there: its device and its shape."""
    sent, to, ones = [], torch.Tensor.to, torch.ones

    def stay(tensor, *args, **kwargs):
        if args and str(args[0]).startswith("cuda"):
            sent.append((str(args[0]), tensor.shape))
            return tensor
        return to(tensor, *args, **kwargs)

    monkeypatch.setattr(torch.Tensor, "to", stay)
    monkeypatch.setattr(torch, "ones", lambda *args, device=None, **kwargs: ones(*args, **kwargs))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    return sent


@pytest.fixture
def tf32_on():
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    assert torch.backends.cudnn.allow_tf32
    yield
    torch.set_float32_matmul_precision(before)


def tf32():
    return torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32


@pytest.mark.parametrize("model", MODELS)
def test_the_cpu_is_the_default_beside_a_gpu(model, table, pretend_gpu):
    assert choose_device().type == "cuda"
    assert analyze(table, model).settings["device"] == "cpu"
    assert not pretend_gpu


@pytest.mark.parametrize("model", MODELS)
def test_one_thread_feeds_a_gpu_in_float32(model, table, pretend_gpu, many_threads, tf32_on, monkeypatch):
    kind, calls = XResAttn if model == "published" else CompactNet, []
    forward = kind.forward

    def watched(network, x):
        calls.append((threading.get_ident(), x.dtype, torch.is_autocast_enabled("cuda"), tf32()))
        return forward(network, x)

    monkeypatch.setattr(kind, "forward", watched)
    with torch.autocast("cuda", torch.float16):
        analyze(table, model, device="cuda")
        assert torch.is_autocast_enabled("cuda")
    assert pretend_gpu and len(calls) > 8
    assert set(calls) == {(threading.get_ident(), torch.float32, False, (False, False))}
    assert tf32() == (True, True)


def test_the_published_network_keeps_the_threads_of_blas(table, monkeypatch):
    forward, seen = XResAttn.forward, set()

    def watched(network, x):
        seen.update(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")
        return forward(network, x)

    monkeypatch.setattr(XResAttn, "forward", watched)
    analyze(table, "general")  # loads every BLAS
    with threadpool_limits(2, "blas"):
        analyze(table, "published")
    assert seen == {2}


def test_a_failure_gives_the_settings_back(table, pretend_gpu, tf32_on, monkeypatch):
    monkeypatch.setattr(CompactNet, "forward", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        analyze(table, "brownian", device="cuda")
    assert tf32() == (True, True)


@pytest.mark.parametrize("model", ["general", "published"])
def test_a_callers_autocast_changes_nothing(model, table):
    with torch.autocast("cpu", torch.bfloat16):
        found = analyze(table, model)
    pd.testing.assert_frame_equal(found.segments, analyze(table, model).segments)


@pytest.mark.parametrize("device", ["mps", "mps:0", torch.device("mps"), "meta", "cuda:99", "abacus"])
def test_unusable_devices_are_refused(device, table):
    with pytest.raises(step.InputError, match="Use device='cpu'"):
        analyze(table, "brownian", device=device)


def test_mps_is_never_the_default(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device().type == "cpu"


def train_briefly(path, device):
    prior = PRIORS["brownian"].replace(dims=(2,), lengths=((18, 21, 1),))
    options = {"steps": 3, "points": 200, "width": 8, "hidden": 4, "bfloat16": False, "progress": False}
    return load_model(train(prior, path / "brief.safetensors", device=device, **options)).head.weight


def let_fastai_prefer_meta(monkeypatch):
    """A tensor that is moved to this device loses its numbers."""
    for module in ("torch_core", "learner", "callback.core", "data.core"):
        monkeypatch.setattr(f"fastai.{module}.default_device", lambda *_: torch.device("meta"))


def test_training_obeys_its_device_over_fastais(tmp_path, monkeypatch):
    expected = train_briefly(tmp_path / "plain", "cpu")
    let_fastai_prefer_meta(monkeypatch)
    assert torch.equal(train_briefly(tmp_path, "cpu"), expected)


@pytest.mark.parametrize("use_cuda", [None, False])
def test_weights_and_batches_go_to_the_second_gpu(use_cuda, tmp_path, pretend_gpu, monkeypatch):
    let_fastai_prefer_meta(monkeypatch)
    monkeypatch.setattr(defaults, "use_cuda", use_cuda)
    head = train_briefly(tmp_path, "cuda:1")
    devices, shapes = zip(*pretend_gpu, strict=True)
    assert set(devices) == {"cuda:1"} and head.shape in shapes
    assert sum(len(shape) == 3 for shape in shapes) == 3  # the features of each batch


def test_training_refuses_mps(tmp_path):
    with pytest.raises(step.InputError, match="float64"):
        train_briefly(tmp_path, "mps")


def test_the_published_loaders_obey_their_device_over_fastais(monkeypatch):
    let_fastai_prefer_meta(monkeypatch)
    dataset = create_bm_segmentation_dataset(10, max_t=24, dim=2, seed=0, save=False)
    loaders = get_segmentation_dls(dataset=dataset, bm=True, bs=4, device="cpu")
    network = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.Flatten())
    learner = Learner(loaders, network, loss_func=torch.nn.L1Loss())
    with learner.no_bar(), learner.no_logging():
        learner.fit(1)
    assert network[0].weight.device.type == "cpu" and network[0].weight.isfinite().all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", MODELS)
def test_cuda_agrees_with_the_cpu(model, many_threads):
    lengths = np.r_[np.full(6000, 200), np.arange(2, 600), 1500, 5000]
    assert lengths.sum() > 5 * inference.GPU_BATCH_STEPS
    table = simulate("general", len(lengths), lengths, seed=0).table(truth=False)
    cpu, cuda = (analyze(table, model, device=device) for device in ("cpu", "cuda"))
    estimates = cpu.points.filter(regex="^(D|alpha|p_)").columns
    np.testing.assert_allclose(cuda.points[estimates], cpu.points[estimates], rtol=2e-3, atol=1e-3)

    # Rounding may tip a change that lies right at its threshold, but only in a rare track.
    both = cpu.segments.merge(cuda.segments, on=["track", "start", "stop"], suffixes=("", "_cuda"))
    assert len(both) > 0.998 * max(len(cpu.segments), len(cuda.segments))
    name = "alpha" if model == "anomalous" else "D"
    np.testing.assert_allclose(both[f"{name}_cuda"], both[name], rtol=2e-3)


@given(st.lists(st.integers(1, 200), max_size=6), st.integers(0, 10), st.integers(1, 30))
def test_windows_answer_once_for_each_row_with_context(lengths, margin, stride):
    lengths, size = np.array(lengths, dtype=np.int64), stride + 2 * margin
    windows = cut_windows(lengths, size, margin)
    assert (windows.length == np.minimum(lengths, size)[windows.track]).all()
    for track, length in enumerate(lengths):
        own = windows.track == track
        begin, end = windows.begin[own], (windows.begin + windows.length)[own]
        start, stop = begin + windows.keep_from[own], begin + windows.keep_to[own]
        assert begin[0] == start[0] == 0 and end[-1] == stop[-1] == length
        assert (start[1:] == stop[:-1]).all() and (start < stop).all()
        assert (start - begin >= margin)[1:].all() and (end - stop >= margin)[:-1].all()
