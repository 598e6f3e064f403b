"""The networks, their training and their saved form, all tiny."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn import functional

import sigsift
from sigsift import DivergenceError, InputError, radio
from sigsift.radio import nets
from sigsift.radio.cumulants import cumulants
from sigsift.radio.nets import fitting
from sigsift.radio.nets.layers import Dropout
from sigsift.radio.training import vary

TINY = {
    "cnn": {"length": 32, "filters": [4, 3], "kernel": [4, 3], "depth": 3, "dense": 8, "batch_norm": True},
    "cldnn": {"length": 32, "filters": 3, "kernel": 4, "depth": 3, "memory": 4, "dense": 8},
    "compact": {"filters": 8, "bank": 2, "dense": 8, "dropout": 0.1},
}


def tiny(name, seed=0):
    return nets.build(name, {"n_classes": 2} | TINY[name], seed)


def outputs(module, x):
    return module.eval()(torch.tensor(x, dtype=torch.float32)).detach().numpy()


@pytest.fixture(scope="module")
def frames():
    return radio.generate(400, classes=["BPSK", "GFSK", "AM-DSB"], snr_db=[10, 20], length=32)


@pytest.fixture(scope="module")
def trained(frames):
    return radio.train(
        frames, "compact", TINY["compact"], epochs=8, batch_size=32, learning_rate=0.02, jobs=1
    )


@pytest.fixture
def examples(rng):
    return rng.standard_normal((24, 2, 32), np.float32), np.arange(24) % 2


def test_the_sizes():
    sizes = [sum(p.numel() for p in kind(n_classes=10).parameters()) for kind in (nets.CNN, nets.CLDNN)]
    assert sizes == [1_328_026, 178_506]
    assert sum(p.numel() for p in nets.CompactNet(24).parameters()) <= 178_506 / 2


@torch.no_grad()
def test_the_baselines_are_the_layers_as_written(examples):
    x = torch.tensor(examples[0])
    unit = (x / x.square().sum(1, keepdim=True).mean(2, keepdim=True).sqrt())[:, None]
    cnn, cldnn = nets.CNN(3, 32).eval(), nets.CLDNN(3, 32).eval()
    w = list(cnn.parameters())
    h = functional.conv2d(functional.conv2d(functional.pad(unit, (2, 2)), *w[:2]).relu(), *w[2:4]).relu()
    assert_allclose(
        cnn(x), functional.linear(functional.linear(h.flatten(1), *w[4:6]).relu(), *w[6:]), atol=1e-5
    )

    w = list(cldnn.parameters())
    first = functional.conv2d(unit, *w[:2], padding="same").relu()
    joined = torch.cat([first, functional.conv2d(first, *w[2:4], padding="same").relu()], 3)
    h = cell = torch.zeros(len(x), 64)
    for step in joined.reshape(len(x), 64, 128).unbind(1):
        i, f, g, o = (step @ w[4].T + h @ w[5].T + w[6] + w[7]).chunk(4, 1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        h = o.sigmoid() * cell.tanh()
    assert_allclose(cldnn(x), functional.linear(functional.linear(h, *w[8:10]).relu(), *w[10:]), atol=1e-5)


def test_dropout_keeps_the_mean_and_drops_its_share():
    with nets.seeded(0):
        kept = Dropout(0.2)(torch.ones(100_001))
    assert set(kept.tolist()) == {0, 1.25} and abs(kept.mean() - 1) < 0.005


def test_the_compact_network_takes_any_length_scale_and_phase(trained, rng):
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    for length in 8, 9, 31, 134, 1027:
        x = rng.standard_normal((3, 2, length)) + 1
        assert_allclose(trained.logits(1e4 * turn @ x), outputs(trained.module(), 1e-6 * x), atol=1e-3)
    assert not np.isnan(trained.probabilities(np.zeros((1, 2, 32)))).any()
    with pytest.raises(InputError, match="2 x 8 or more"):
        trained.predict(np.ones((1, 2, 7)))


def test_the_compact_network_averages_the_pieces_of_a_long_frame(trained, frames):
    joined = np.concatenate(frames.x[:3], axis=1)[None]
    assert_allclose(trained.logits(joined)[0], trained.logits(frames.x[:3]).mean(axis=0), atol=1e-4)


def test_varied_frames_keep_their_spectrum(examples, rng):
    before, after = (np.fft.fft(x[:, 0] + 1j * x[:, 1]) for x in (examples[0], vary(examples[0], rng)))
    assert_allclose(abs(after), abs(before), atol=1e-4)
    assert 5 < np.sum(np.std(after / before, axis=1) < 1e-3) < 19  # those that were only turned


@pytest.mark.parametrize("name", TINY)
def test_a_saved_network_is_its_module_in_onnx_runtime(name, examples, tmp_path):
    module, x = tiny(name), examples[0]
    sigsift.save(nets.freeze(module, ["a", "b"], (2, 32)), tmp_path / "m")
    network, expected = sigsift.load(tmp_path / "m"), outputs(module, x)
    assert_allclose(network.logits(x), expected, atol=1e-5)
    assert_allclose(pickle.loads(pickle.dumps(network)).logits(x[:1], threads=2), expected[:1], atol=1e-5)
    assert_array_equal(outputs(network.module(), x), expected)
    network.export(path := tmp_path / "m.onnx")
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    assert_allclose(session.run(["logits"], {"input": x})[0], expected, atol=1e-5)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["a", "b"]


def test_a_file_holds_the_weights_once(tmp_path):
    sigsift.save(network := nets.freeze(nets.CNN(2, 32), "ab", (2, 32)), tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 4 * network.n_parameters + 10_000


@pytest.mark.parametrize(
    "node",
    [
        ("EPContext", ["input"], ["logits"], {"ep_cache_context": "other.bin"}),
        ("Constant", [], ["logits"], {"value": {"data_location": 1, "location": "other.bin"}}),
    ],
)
def test_a_graph_has_no_foreign_operator_or_outside_tensor(node, examples, tmp_path):
    network = radio.TrainedNetwork("CNN", ["a"], [2, 32])
    network.graph = network.graph._replace(opset=18, nodes=[node])
    sigsift.save(network, tmp_path / "m")
    with pytest.raises(InputError, match="cannot run the network"):
        sigsift.load(tmp_path / "m").predict(examples[0])


def test_a_network_of_format_1(frames):
    network = sigsift.load(Path(__file__).parents[1] / "models" / "v1-TrainedNetwork.safetensors")
    assert np.mean(network.predict(frames.x) == frames.labels) > 0.85
    assert_allclose(outputs(network.module(), frames.x), network.logits(frames.x), atol=1e-3)


def test_a_stopped_run_resumes_to_the_same_weights(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting.Checkpoint, "is_due", lambda self: True)

    def run(**options):
        options = {"epochs": 3, "batch_size": 8, "augment": vary, "jobs": 1} | options
        return nets.fit(module := tiny("cnn"), examples, examples, **options), module.state_dict()

    def stop(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=(path := tmp_path / "progress"), progress=stop)
    steps = []
    (history, weights), (resumed, same) = run(), run(checkpoint=path, progress=steps.append)
    assert len(steps) == 4 and [row["loss"] for row in resumed] == [row["loss"] for row in history]
    assert all(torch.equal(weights[name], same[name]) for name in weights)
    assert len(run(checkpoint=path, epochs=4)[0]) == 4
    with pytest.raises(InputError, match="batch_size was 8, not 4"):
        run(checkpoint=path, batch_size=4)


@pytest.mark.parametrize("precision", [torch.float32, torch.float16])
def test_training_stops_when_validation_does_not_improve_and_keeps_the_best(precision, rng, monkeypatch):
    monkeypatch.setattr(fitting, "_hardware", lambda: ("cpu", precision))
    x, module = rng.standard_normal((40, 3), np.float32), torch.nn.Linear(3, 2)
    labels = (x[:, 0] > 0).astype(int)
    history = nets.fit(
        module, (x, labels), (x, 1 - labels), learning_rate=1, batch_size=8, patience=6, jobs=1
    )
    losses = [row["validation_loss"] for row in history]
    assert len(history) < 20 and history[-1]["accuracy"] > 0.9 and min(losses) < losses[-1] / 2
    assert_allclose(
        functional.cross_entropy(module(torch.tensor(x)), torch.tensor(1 - labels)).item(), min(losses), 0.01
    )


def test_a_time_limit_ends_an_epoch_and_a_runaway_is_named(examples):
    (row,) = nets.fit(tiny("cldnn"), examples, examples, minutes=1e-9, batch_size=8, jobs=1)
    assert row["examples"] == 8
    with pytest.raises(DivergenceError, match="learning rate"):
        nets.fit(tiny("compact"), examples, examples, learning_rate=1e30, batch_size=8, jobs=1)


def test_the_test_part_is_found_again_and_scored_rightly(trained, frames):
    result, test = radio.evaluate(trained, frames, jobs=1), radio.open_dataset(frames).split()["test"]
    (ours, baseline), is_right = result.scores, trained.predict(test.x) == test.labels
    assert result.is_test_part and result.n_frames == len(test) == ours.confusion.sum()
    assert ours.accuracy == is_right.mean() > 0.85 and baseline.accuracy > 0.6
    assert ours.by_snr[10] == is_right[test.snr_db == 10].mean()
    assert ours.by_class["GFSK"] == is_right[test.labels == 1].mean()


def test_other_data_are_matched_by_name_and_must_be_unseen(trained, frames):
    other = radio.generate(90, classes=["AM-DSB", "OFDM", "BPSK"], snr_db=20, length=64, seed=1)
    result = radio.evaluate(trained, other, jobs=1)
    assert (
        result.n_frames == 60 and result.classes == ["AM-DSB", "BPSK", "GFSK"] and "OFDM" in result.notes[0]
    )
    assert min(score.accuracy for score in result.scores) > 0.85
    with pytest.raises(InputError, match="was trained on"):
        radio.evaluate(trained, radio.open_dataset(frames).subset(np.arange(100)))


def test_cumulants_have_their_textbook_values(rng):
    qam16 = np.add.outer([-3, -1, 1, 3], [-3j, -1j, 1j, 3j]).reshape(1, -1)
    assert_allclose(cumulants(qam16 * np.exp(0.4j)), [[0, 0.68, 0, -0.68, 0, 2.08]], atol=1e-9)
    assert_allclose(cumulants(rng.standard_normal((1, 200_000)) + 0j)[0, 1:], 0, atol=0.2)
