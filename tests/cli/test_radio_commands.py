import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sigsift import radio
from sigsift.study.modulation import study_modulation

MODEL = Path(__file__).parents[1] / "models" / "v1-TrainedNetwork.safetensors"
GENERATE = "radio generate --frames 200 --classes bpsk,AM-DSB --snr 10:20:10 --length 32"


def test_from_generating_to_naming(command, tmp_path):
    made = command(f"{GENERATE} -o set.npz --json")
    assert made["classes"] == {"BPSK": 100, "AM-DSB": 100} and made["snr_db"] == [10, 20]
    assert "200 frames of 32 samples" in command("info set.npz")
    tiny = "--set filters=8 --set bank=2 --batch-size 16 --learning-rate 0.02 --epochs 4 --jobs 1"
    trained = command(f"radio train set.npz --save net {tiny} --checkpoint progress --json")
    assert trained["accuracy"] > 0.8 and trained["n_frames"] == 40 and len(trained["history"]) == 4
    assert command("radio evaluate net set.npz --json")["accuracy"] == trained["accuracy"]
    assert "cumulant tree" in command("radio evaluate set.npz net --plot net.svg")
    assert command("info net --json")["n_parameters"] == trained["n_parameters"]
    assert (
        "was trained on" not in command("radio export net -o net.onnx") and (tmp_path / "net.onnx").exists()
    )
    with np.load("set.npz") as file:
        np.save("x.npy", file["x"])
        names = file["classes"][file["labels"]]
    assert command("predict net x.npy -o out.csv --json")["columns"] == ["modulation", "probability"]
    assert np.mean(np.loadtxt("out.csv", str, delimiter=",", skiprows=1)[:, 0] == names) > 0.8


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("radio generate -o new.npz --snr 5:1", "LOW:HIGH:STEP"),
        ("radio generate -o new.csv", "use one of .npz"),
        ("radio train set.npz -o set.npz", "is also an input"),
        ("radio train set.npz -o new --network rnn", "no network 'rnn'"),
        ("radio train set.npz -o new --set colour=1", "no setting colour"),
        ("radio train set.npz -o new --set n_classes=1", "taken from the data"),
        ("radio train set.npz -o new --network cnn --set dropout=1", "dropout must be"),
        ("radio train set.npz -o new --minutes 0", "minutes must be"),
        ("radio train set.npz -o new --length 64", "leave out --length"),
        ("radio train set.npz set.npz -o new", "only SigMF"),
        ("radio train few.npz -o new", "has 3 frames; a class needs 10"),
        ("radio train x.npy -o new", "has no labels"),
        ("radio evaluate MODEL", "name the labelled frames"),
        ("radio evaluate MODEL set.npz", "has the classes 0, 1, but the network knows BPSK"),
        ("radio evaluate missing set.npz", "missing: no such file"),
        ("predict MODEL x.npy -o new.csv", "x.npy: this CompactNet takes frames of 2 x 8 or more"),
    ],
)
def test_bad_input_is_named(words, message, command, tmp_path):
    for name, count in ("set", 40), ("few", 6):
        np.savez(name, x=np.ones((count, 2, 32)), labels=np.arange(count) % 2)
    np.save("x.npy", np.ones((40, 2, 4)))
    assert message in command([MODEL if word == "MODEL" else word for word in words.split()], 2)
    assert not list(tmp_path.glob("new*"))


def test_without_torch_a_network_runs_and_training_says_what_to_install(command):
    command(f"{GENERATE} --seed 1 -o set.npz")
    code = f"""
import sys
sys.modules["torch"] = sys.modules["onnx"] = None
from sigsift import load, radio
from sigsift.cli import main
print(radio.name_frames(load({str(MODEL)!r}), "set.npz")["modulation"].size)
main(["radio", "train", "set.npz", "-o", "net"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "200\n") and "pip install 'sigsift[train]'" in done.stderr


def test_the_study_shows_cumulants_in_theory_and_the_compact_network_ahead():
    frames = radio.generate(460, classes=["BPSK", "QPSK"], snr_db=20, length=32)
    theory, networks, variants = study_modulation(frames, epochs=2, jobs=1)
    for row in theory.tables[0].rows:
        assert abs(row["at 8 dB"] - row["in theory"]) < 0.02
    assert [round(row["without noise"], 2) for row in theory.tables[0].rows] == [-2, -1.36, -1, -0.68, -0.62]
    ours, cnn, cldnn, baseline = (row["accuracy (%)"] for row in networks.tables[0].rows)
    assert min(ours, baseline) > max(cnn, cldnn) + 10
    narrow, wide, deep, *_ = (row["parameters"] for row in variants.tables[0].rows)
    assert narrow < deep < 1.05 * narrow < wide / 1.9


def test_without_torch_the_study_shows_the_baseline(command, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    result = command("study modulation --frames 770 --json")
    (row,) = result["tables"]["The models"]
    assert row["accuracy (%)"] > 30 and "sigsift[train]" in Path(result["report"]).read_text("utf-8")
