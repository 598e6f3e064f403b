"""Seeded calls made of real speech and music from Debian, in rooms that pyroomacoustics simulates.

The canceller's constants were chosen on the tuning calls. The others share no talker or room with them.
"""

import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pyroomacoustics
from scipy.signal import butter, fftconvolve, lfilter

from sigsift.echo.simulate import Call, make_call

RATE, SECONDS = 16_000, 12
PACKAGES = "ffmpeg pocketsphinx-testdata codec2-examples asterisk-core-sounds-{en,fr,it,ru}-g722"
PACKAGES += " asterisk-moh-opsound-g722"
TUNING = [
    *(f"asterisk/sounds/{voice}*/demo-*.g722" for voice in ("en", "fr", "it", "ru")),
    "asterisk/moh/macroform-[cr]*.g722",
]
HELD_OUT = [
    "pocketsphinx/test/data/librivox/*.wav",
    "pocketsphinx/test/data/cards/*.wav",
    "codec2/raw/speech_orig_16k.wav",
    "codec2/wav/all.wav",
    "asterisk/moh/reno*.g722",
]
KINDS = (
    "single talk",
    "double talk",
    "path change",
    "movement",
    "delay",
    "drift",
    "all at once",
    "delay jump",
    "new room",
)


@cache
def recording(pattern):
    paths = sorted(Path("/usr/share").glob(pattern))
    if not paths:
        raise SystemExit(f"Install the recordings: apt-get install {PACKAGES}")
    decode = ["-ar", str(RATE), "-ac", "1", "-f", "f32le", "-"]
    parts = [subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *decode]) for path in paths]
    return np.frombuffer(b"".join(parts), "f").astype(float)


def excerpt(rng, pattern):
    """Of unit power, with up to three pauses."""
    source = recording(pattern)
    sound = source.take(rng.integers(len(source)) + np.arange(min(len(source), SECONDS * RATE)), mode="wrap")
    sound = np.pad(sound, (0, SECONDS * RATE - len(sound)))
    gate = np.ones(len(sound))
    for start in rng.integers(-RATE, len(sound), rng.integers(4)):
        gate[max(start, 0) : max(start + rng.integers(RATE // 2, 2 * RATE), 0)] = 0
    sound *= lfilter([0.005], [1, -0.995], gate)
    return sound / sound.std()


def responses(rng):
    """Two paths through one room, between which the microphone has moved by up to half a metre."""
    size = rng.uniform([3, 3, 2.4], [7, 6, 3.2])
    absorption, order = pyroomacoustics.inverse_sabine(rng.uniform(0.15, 0.55), size)
    space = pyroomacoustics.ShoeBox(
        size, fs=RATE, materials=pyroomacoustics.Material(absorption), max_order=order
    )
    speaker = size * rng.uniform(0.42, 0.58, 3)
    mic = speaker + rng.uniform(-1, 1, 3) * 10 ** rng.uniform(-1, -0.2)
    moved = mic + rng.uniform(-1, 1, 3) * 10 ** rng.uniform(-1.7, -0.5)
    space.add_source(speaker).add_microphone_array(np.column_stack([mic, moved])).compute_rir()
    loudspeaker = butter(2, [rng.uniform(80, 400), rng.uniform(5000, 7600)], "bandpass", fs=RATE)
    return [lfilter(*loudspeaker, response) for (response,) in space.rir]


def call(kind, sources, seed):
    rng = np.random.default_rng(seed)
    far_source = rng.integers(len(sources))
    near_source = rng.choice([i for i in range(len(sources) - 1) if i != far_source])  # never the music
    hiss = rng.standard_normal((2, SECONDS * RATE))
    far = 10 ** rng.uniform(-2, -1) * (
        excerpt(rng, sources[far_source]) + 10 ** rng.uniform(-4, -2.5) * hiss[0]
    )
    paths = responses(rng)
    if kind == "new room":
        paths[1] = responses(rng)[0]
    level = 10 ** rng.uniform(-2, -1.3)
    paths = [
        path * level / fftconvolve(far, path if kind == "new room" else paths[0]).std() for path in paths
    ]
    near = lfilter([0.45], [1, -0.9], hiss[1]) * level * 10 ** rng.uniform(-2.5, -1.25)
    if kind == "double talk" or (kind != "single talk" and rng.random() < 0.7):
        talks = np.arange(len(far)) > rng.choice([0, 1, 3, 5]) * RATE
        near += excerpt(rng, sources[near_source]) * talks * level * 10 ** rng.uniform(-0.5, 0.5)
    delay = rng.uniform(0.1, 0.95) if kind in ("delay", "all at once") else rng.uniform(0, 0.03)
    drift = rng.uniform(-300, 300) if kind in ("drift", "all at once") else 0
    made = make_call(
        far,
        near,
        RATE,
        *paths[: 1 + (kind in ("path change", "all at once", "new room"))],
        delay=delay,
        drift_ppm=drift,
    )
    if kind == "movement":  # someone sways, the volume wanders, and the loudspeaker distorts a little
        sway, volume = np.sin(np.outer(rng.uniform(0.3, 2.5, 2), np.arange(len(far)) / RATE))
        limit = far.std() * rng.uniform(8, 30)
        played = limit * np.tanh(far / limit) * (1 + rng.uniform(0, 0.1) * volume)
        first, second = (make_call(played, near, RATE, path, delay=delay).mic for path in paths)
        return Call(first + (second - first) * sway * 10 ** rng.uniform(-1.7, -0.7), far, near, RATE)
    if kind == "delay jump":
        delays = rng.permutation([delay, delay + 10 ** rng.uniform(-2.5, -0.4)])
        first, second = (make_call(far, near, RATE, paths[0], delay=each).mic for each in delays)
        return Call(np.where(np.arange(len(far)) < len(far) // 2, first, second), far, near, RATE)
    return made


def calls(tuning, each):
    """`each` calls of every kind."""
    sources = TUNING if tuning else HELD_OUT
    return {
        kind: [call(kind, sources, [int(tuning), index, number]) for number in range(each)]
        for index, kind in enumerate(KINDS)
    }
