import numpy as np
import pytest

from sigsift.io.iq import open_recording, write_annotations
from sigsift.radio import recognize, teaching, tuning
from sigsift.radio.lessons import CLASSES
from tests.radio import textbook

pytestmark = pytest.mark.xdist_group("radio")


def test_teaching_is_seeded_and_resumes(command, monkeypatch):
    monkeypatch.setattr(teaching, "_BATCH", 10)
    first = teaching.gather(20, 3, checkpoint="scenes")
    facts = command("radio teach --scenes 30 --epochs 2 --seed 3 --checkpoint scenes --save m --json")
    resumed, fresh = teaching.gather(30, 3, checkpoint="scenes"), teaching.gather(30, 3, jobs=2)
    assert np.array_equal(resumed.measures, fresh.measures)
    assert np.array_equal(first.measures, fresh.measures[: len(first.labels)])
    assert facts["classes"] == list(CLASSES) and facts["frames"] == len(fresh.labels)
    assert command("info m --json")["scenes"] == 30


def beacon(rng):
    return np.exp(2j * np.pi * np.cumsum(np.repeat(rng.choice([0.08, 0.1, 0.14], 300), 30)))


def test_tuning_learns_a_new_name_and_keeps_the_old(command, rng):
    x = np.concatenate(
        [np.pad(beacon(rng) if i % 2 else textbook.waveform("MSK", rng, 900, 10), 5500) for i in range(8)]
    )
    (x + 0.1 * textbook.noise(rng, len(x))).astype("c8").tofile("own.cf32")
    marks = [
        {
            "start": 20_000 * i + 5500,
            "count": 9000,
            "low": None,
            "high": None,
            "label": ["gmsk", "Beacon"][i % 2],
        }
        for i in range(8)
    ]
    write_annotations("own.sigmf-meta", open_recording("own.cf32", 1e5), marks)
    facts = command("radio tune own.sigmf-meta --save tuned --scenes 200 --epochs 20 --jobs 1 --json")
    assert facts["counts"] == {"MSK": 4, "Beacon": 4} and (facts["accuracy_before"], facts["accuracy"]) == (
        0.5,
        1,
    )
    new = np.pad(beacon(rng), 4000) + 0.1 * textbook.noise(rng, 17_000)
    for x, name in (new, "Beacon"), (textbook.recording("QAM16", rng), "QAM16"):
        assert recognize(x, model="tuned").signals[0].modulation == name
    assert "no SigMF annotation" in command("radio tune own.cf32 --save other", 2)


def test_usual_spellings_of_a_label_make_no_new_class():
    classes = list(CLASSES)
    found = [
        classes[tuning._class_of(label, classes)] for label in ("π/4-DQPSK", "fsk 4", "usb", "16-QAM", "LoRa")
    ]
    assert found == ["PI4-DQPSK", "4FSK", "AM-SSB", "QAM16", "LoRa"] and len(classes) == len(CLASSES) + 1
