"""How well and how fast `radio recognize` works. Needs 2 GB of temporary space."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.signal
from commands import measure
from timing import fastest, heading, row

from sigsift.radio import recognize
from sigsift.radio.air.scenes import make_scene
from sigsift.radio.air.strangers import UNTAUGHT
from sigsift.radio.recognizer import NAMES
from sigsift.radio.variety import spread

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.radio import textbook

RATE = 2_400_000
SEED = 2027  # the model learnt from seed 0


def trials(kinds, count):
    """Each scene, and the strongest signal that was found in it."""
    for number, kind in enumerate(list(kinds) * count):
        rng = np.random.default_rng([SEED, len(kinds), number])
        scene = make_scene(kind, rng, rng.uniform(10, 30), spread(rng, 500, 5000))
        yield scene, next(iter(recognize(scene.x).signals), None)


def quality(count=100):
    known = [(scene.kind, scene.snr_db, scene.symbol_rate, found) for scene, found in trials(NAMES, count)]
    is_right = np.array([bool(found) and found.modulation == kind for kind, _, _, found in known])
    confidence = np.array([found.confidence if found else np.nan for *_, found in known])
    snr_db, kinds = np.array([item[1] for item in known]), np.array([item[0] for item in known])
    heading("generated recordings", "count", "result")

    def share(label, hits):
        row(label, f"{len(hits):,}", f"{np.mean(hits):.1%}")

    share("named rightly, 10 to 30 dB", is_right)
    share("the same, 10 to 15 dB", is_right[snr_db < 15])
    for low, high in (0.9, 1), (0.7, 0.9), (0.5, 0.7):
        share(
            f"right, of answers with confidence {low} to {high}",
            is_right[(confidence > low) & (confidence <= high)],
        )
    rates = [
        (true, found.symbol_rate)
        for (_, _, true, found), hit in zip(known, is_right, strict=True)
        if hit and true
    ]
    share("symbol rate given", [bool(given) for _, given in rates])
    share("within 2%, of those given", [abs(given / true - 1) < 0.02 for true, given in rates if given])
    share("noise alone gives a signal", [bool(found) for _, found in trials([None], 10 * count)])
    strange = [
        (s.kind, bool(found) and found.modulation == "unknown") for s, found in trials(UNTAUGHT, count // 2)
    ]
    share("untaught kinds are `unknown`", [hit for _, hit in strange])
    second = []
    for number, kind in enumerate(textbook.KINDS * (count // 5)):
        rng = np.random.default_rng([SEED, number])
        shape = {"n_symbols": int(spread(rng, 300, 3000)), "sps": int(rng.integers(6, 20))}
        found = recognize(
            textbook.recording(kind, rng, rng.uniform(10, 30), rng.uniform(-0.2, 0.2), **shape)
        ).signals
        second.append(bool(found) and found[0].modulation == kind)
    share("named rightly, from an independent generator", second)
    print("\nRight, by name:", ", ".join(f"{name} {is_right[kinds == name].mean():.0%}" for name in NAMES))
    hits = Counter(kind for kind, hit in strange if hit)
    print(
        "Unknown, by kind:", ", ".join(f"{kind} {hits[kind] / (count // 2):.0%}" for kind in UNTAUGHT), "\n"
    )


def second_of_cu8(rng, burst_seconds):
    """A tenth of it holds bursts of any modulation, at 15 dB or more."""
    x, n = 3 * textbook.noise(rng, RATE) + 1, int(burst_seconds * RATE)
    for start in range(n, RATE - n, 10 * n):
        sps = int(spread(rng, 8, n / 150))
        wave = textbook.waveform(rng.choice(textbook.KINDS), rng, n // sps, sps)
        tone = np.exp(2j * np.pi * rng.uniform(-0.3, 0.3) * np.arange(len(wave)))
        x[start : start + len(wave)] += wave * tone * 3 * spread(rng, 5.6, 18) / sps**0.5
    return np.clip(x.view(float) + 128, 0, 255).astype(np.uint8).tobytes()


def speed():
    heading("2.4 MS/s of cu8", "signals", "library, × real time", "command, × real time", "peak MB")
    rng = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "band_2400k.cu8"
        for seconds, burst in (60, 0.1), (60, 0.01), (60, 0.002), (420, 0.01):
            pieces = [second_of_cu8(rng, burst) for _ in range(10)]
            with path.open("wb") as file:
                file.writelines(pieces * (seconds // 10))
            counts = [len(recognize(np.frombuffer(pieces[0], np.uint8).reshape(-1, 2) - 127.5).signals)]
            (library,) = fastest(lambda c=counts: c.append(len(recognize(path).signals)), rounds=1)
            command, peak = measure(["radio", "recognize", path.name], folder)
            label = f"{seconds} s ({path.stat().st_size / 1e9:.1f} GB), bursts of {1000 * burst:g} ms"
            row(
                label,
                f"{counts[-1]:,}",
                f"{seconds / library:.1f}",
                f"{seconds / command:.1f}",
                f"{peak:.0f}",
            )
    x = (np.frombuffer(pieces[0], np.uint8).astype(np.float32) - 127.5).view(np.complex64)
    ours, theirs = fastest(
        lambda: recognize(x, jobs=1),
        lambda: scipy.signal.spectrogram(x, window="hann", nperseg=1024, noverlap=512, return_onesided=False),
        rounds=3,
    )
    print(f"\nA second on one core: {1e3 * ours:.0f} ms; scipy's spectrogram alone: {1e3 * theirs:.0f} ms")


def main():
    quality()
    speed()
