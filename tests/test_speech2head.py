import numpy as np
import pytest
import torch

from mien.face.features import Features
from mien.face.model import SHIPPED_MODEL, Model
from mien_export.check import quantise
from mien_export.streaming import export
from mien_training.mlstm import mlstm
from mien_training.speech2head import Speech2Head
from mien_training.weights import SHIPPED_STUDENT, load_weights


def recurrent(q, k, v, log_i, log_f):
    """The paper's equations, a frame at a time and with no stabiliser."""
    c, n, out = torch.zeros(v.shape[1], k.shape[1]).double(), torch.zeros(k.shape[1]).double(), []
    for q_t, k_t, v_t, i, f in zip(q, k, v, log_i.exp(), log_f.exp(), strict=True):
        c, n = f * c + i * torch.outer(v_t, k_t), f * n + i * k_t
        out.append(c @ q_t / max(abs(n @ q_t), 1))
    return torch.stack(out)


@pytest.mark.parametrize("chunk", [1, 7, 60])
@pytest.mark.parametrize("gate_spread", [1, 100])  # exp(100) overflows float32, which the stabiliser must prevent
def test_the_parallel_mlstm_equals_the_recurrent_one(chunk, gate_spread):
    torch.manual_seed(0)
    inputs = [*torch.rand(3, 60, 8), gate_spread * torch.randn(60, 1), (0.98 * torch.rand(60, 1)).log()]
    memory, peak, out = torch.zeros(8, 9), torch.zeros(1, 1), []
    for pieces in zip(*(tensor.split(chunk) for tensor in inputs), strict=True):
        hidden, memory, peak = mlstm(*pieces, memory=memory, peak=peak)
        out.append(hidden)
    np.testing.assert_allclose(torch.cat(out), recurrent(*(tensor.double() for tensor in inputs)), atol=1e-4)


@pytest.fixture(scope="module")
def network():
    return load_weights(Speech2Head(), SHIPPED_STUDENT)


@pytest.fixture(scope="module")
def exported(network, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    export(network, path)
    return path


@pytest.mark.parametrize(("live", "chunk"), [(True, 1), (False, 1), (False, 3), (False, 17), (False, 1000)])
def test_streaming_onnx_agrees_with_torch(network, exported, speech, live, chunk):
    features = Features().step(speech)
    with torch.no_grad():
        expected = network(torch.tensor(features)[None])[0].numpy()
    for path in (SHIPPED_MODEL, exported):
        model = Model(path, live)
        track = np.concatenate([model.step(features[k : k + chunk]) for k in range(0, len(features), chunk)])
        np.testing.assert_allclose(track, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("live", [True, False])
def test_int8_reaches_the_weights_of_both_branches(speech, tmp_path, live):
    quantise(SHIPPED_MODEL, small := tmp_path / "int8.onnx")
    assert small.stat().st_size < SHIPPED_MODEL.stat().st_size / 3
    features = Features().step(speech)
    assert 1e-5 < np.abs(Model(small, live).step(features) - Model().step(features)).mean() < 0.01


def test_the_export_names_no_folder_of_the_machine_that_made_it(exported):
    assert b"site-packages" not in exported.read_bytes() + SHIPPED_MODEL.read_bytes()
