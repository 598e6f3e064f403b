"""The echo canceller and the frequency-domain filters beside speexdsp (Debian's libspeexdsp-dev).

`echo.py --tuning` scores the calls that the constants were chosen on. Recordings come from SIGSIFT_DATA.
"""

import ctypes
import os
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
from calls import RATE, calls
from scipy.signal import resample_poly
from timing import fastest, heading, row

from sigsift.echo import EchoCanceller, cancel_echo
from sigsift.echo.simulate import Call
from sigsift.filters import FrequencyKalman, FrequencyNLMS

FRAME, TAPS, SET_SAMPLING_RATE = 256, 4096, 24


@cache
def library():
    speex = ctypes.CDLL("libspeexdsp.so")
    speex.speex_echo_state_init.restype = ctypes.c_void_p
    return speex


def speex_job(mic, far, rate=RATE):
    """A job that runs speexdsp and nothing else, and the integers that it fills."""
    frame, taps = FRAME * rate // RATE, TAPS * rate // RATE
    arrays = [np.round(np.pad(a, (0, -len(a) % frame)) * 32767).astype(np.int16) for a in (mic, far, 0 * mic)]
    frames = [[ctypes.c_void_p(a[i:].ctypes.data) for a in arrays] for i in range(0, len(mic), frame)]

    def job():
        state = ctypes.c_void_p(library().speex_echo_state_init(frame, taps))
        library().speex_echo_ctl(state, SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(rate)))
        cancel = library().speex_echo_cancellation
        for pointers in frames:
            cancel(state, *pointers)
        library().speex_echo_state_destroy(state)
        return arrays[2]

    return job


def speex(mic, far):
    return speex_job(mic, far)()[: len(mic)] / 32767


def stream(mic, far):
    canceller = EchoCanceller(RATE)
    late = canceller.latency
    return canceller.process(np.pad(mic, (0, late)), np.pad(far, (0, late)))[late:]


def scores(call, start=0.0):
    """True ERLE of speexdsp, against signals through its own input filter, and of our stream and file."""
    gain = 0.9 / max(np.abs(call.mic).max(), np.abs(call.far).max(), 0.9)
    mic, far, near = gain * call.mic, gain * call.far, gain * call.near
    filtered = Call(speex(mic, 0 * far), far, speex(near, 0 * far), RATE)
    ours = stream(call.mic, call.far), cancel_echo(call.mic, call.far, RATE).cleaned
    return filtered.true_erle_db(speex(mic, far), start), *(call.true_erle_db(out, start) for out in ours)


def recorded(name, far="far"):
    folder = Path(os.environ["SIGSIFT_DATA"], "echo")
    mic, played, *near = (
        soundfile.read(path)[0]
        for part in ("mic", far, "near")
        for path in folder.glob(f"{name}*_{part}.wav")
    )
    return Call(mic, np.pad(played, (0, len(mic)))[: len(mic)], near[0] if near else 0 * mic, RATE)


def quality(groups):
    heading("calls", "speexdsp", "stream", "file", "least lead of the stream", "of the file")
    results = {name: np.array([scores(call) for call in group]) for name, group in groups.items()}
    results["all"] = np.vstack(list(results.values()))
    for name, table in results.items():
        leads = (table[:, 1:] - table[:, :1]).min(axis=0)
        row(f"{name} ({len(table)})", *(f"{value:.1f}" for value in (*table.mean(axis=0), *leads)))


def second_halves(pairs):
    heading("second half of", "speexdsp", "stream", "file")
    for name, group in pairs.items():
        table = [scores(call, len(call.mic) / RATE / 2) for call in group]
        row(name, *(f"{value:.1f}" for value in np.mean(table, axis=0)))


def late(call, seconds):
    """The same call, of which the microphone hears everything later."""
    pad = round(seconds * RATE)
    return Call(np.pad(call.mic, (pad, 0)), np.pad(call.far, (0, pad)), np.pad(call.near, (pad, 0)), RATE)


def speed(call):
    def filtering(kind, dtype, size=None):
        x, d = call.far.astype(dtype), call.mic.astype(dtype)
        return partial(in_frames, partial(kind, TAPS, FRAME), x, d, size or len(x))

    def in_frames(make, first, second, size):
        model = make()
        for i in range(0, len(first), size):
            model.process(first[i : i + size], second[i : i + size])

    heading("work", "sigsift", "speexdsp", "speed-up", "target")
    jobs = {
        f"{kind.__name__}, {dtype}{f', in calls of {size}' if size else ''}": (
            filtering(kind, dtype, size),
            RATE,
        )
        for kind in (FrequencyNLMS, FrequencyKalman)
        for dtype, size in (("float32", None), ("float64", None), ("float32", FRAME))
    }
    sounds = {
        rate: [resample_poly(a, rate, RATE) for a in (call.mic, call.far)] for rate in (8000, RATE, 48_000)
    }
    for rate, (mic, far) in sounds.items():
        job = partial(in_frames, partial(EchoCanceller, rate), mic, far, rate // 100)
        jobs[f"EchoCanceller, {rate // 1000} kHz, in calls of 10 ms"] = job, rate
    jobs["cancel_echo, 16 kHz, a file of 12 s"] = partial(cancel_echo, call.mic, call.far, RATE), RATE
    for name, (job, rate) in jobs.items():
        job()
        times = [
            t / len(call.mic) * FRAME * 1e6 for t in fastest(job, speex_job(*sounds[rate], rate), rounds=15)
        ]
        target = 2 if name.startswith("Frequency") else 1
        verdict = f"{target}× {'met' if times[1] >= target * times[0] else 'MISSED'}"
        row(name, *(f"{t:.1f} µs" for t in times), f"{times[1] / times[0]:.2f}×", verdict)


def main(tuning=False):
    groups = calls(tuning, each=16 if tuning else 8)
    halves = {"double talk": groups["double talk"]}
    if "SIGSIFT_DATA" in os.environ and not tuning:
        mixes = {name: [recorded(name)] for name in ("room", "path_change")}
        groups, halves = mixes | groups, mixes | halves
    halves |= {f"{name}, 600 ms late": [late(call, 0.6) for call in group] for name, group in halves.items()}
    if "room" in halves:
        halves["9mkQ, a real device"] = [recorded("9mkQ", "lpb")]
    for table, contents in (quality, groups), (second_halves, halves), (speed, groups["double talk"][0]):
        table(contents)
        print()


if __name__ == "__main__":
    main("--tuning" in sys.argv)
