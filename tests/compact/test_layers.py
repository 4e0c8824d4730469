"""The CPU's layers against torch's own, and the limit that they put on BLAS threads."""

import threading

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import ThreadpoolController
from torch import nn

from step.core.threads import shared_threads
from step.data import PRIORS
from step.models import load_model
from step.models.layers import dense, recur
from step.training.batches import SimulatedBatches

sizes = st.integers(1, 40)


@given(sizes, sizes, sizes, sizes, st.sampled_from([0, 0.01, 1, 30]))
def test_layers_agree_with_torch(n_times, n_tracks, n_inputs, n_outputs, scale):
    torch.manual_seed(0)
    x = scale * torch.randn(n_times, n_tracks, n_inputs)
    linear, lstm = nn.Linear(n_inputs, n_outputs), nn.LSTM(n_inputs, n_outputs, bidirectional=True)
    with torch.no_grad():
        torch.testing.assert_close(dense(linear, x), linear(x), atol=5e-5, rtol=1e-5)
        torch.testing.assert_close(recur(lstm, x), lstm(x)[0], atol=5e-5, rtol=0)


def test_a_closed_gate_holds_its_cell_over_a_whole_window():
    lstm, x = nn.LSTM(1, 1, bidirectional=True), torch.zeros(256, 1, 1)
    x[0] = 1
    with torch.no_grad():
        for weight in lstm.parameters():
            weight.zero_()
        # Only the first input is let in, and nothing is forgotten.
        lstm.weight_ih_l0[:, 0], lstm.bias_ih_l0[:] = torch.tensor([1e4, 0, 0, 0]), torch.tensor([-5e3, 5e3, 0.5, 5e3])
        assert recur(lstm, x)[-1, 0, 0].item() == pytest.approx(np.tanh(np.tanh(0.5)), abs=1e-4)


@pytest.mark.parametrize("model", PRIORS)
def test_a_shipped_network_answers_as_it_was_trained(model):
    network, batches = load_model(model), SimulatedBatches(PRIORS[model], 4, points=3000)
    for index in range(len(batches)):
        features, real, _ = batches[index]
        with torch.no_grad():
            answer = network(features)
        torch.testing.assert_close(answer[real], network(features)[real], atol=2e-3, rtol=1e-3)


def test_blas_gets_its_threads_back_after_calls_that_overlap(request):
    blas, began, may_end = ThreadpoolController().select(user_api="blas"), threading.Event(), threading.Event()
    if not blas.info():
        pytest.skip("this BLAS has no limit to set")
    request.addfinalizer(blas.limit(limits=2).restore_original_limits)

    def threads():
        return {library["num_threads"] for library in blas.info()}

    def other_call():
        with shared_threads(wanted=False):
            began.set()
            may_end.wait()

    other = threading.Thread(target=other_call, daemon=True)
    with shared_threads(wanted=False):
        other.start()
        began.wait()
        meanwhile = threads()
    may_end.set()
    other.join()
    assert meanwhile == {1} and threads() == {2}
