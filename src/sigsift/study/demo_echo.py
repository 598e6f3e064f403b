"""The demo's echo canceller."""

import numpy as np

from sigsift.echo import cancel_echo
from sigsift.echo.simulate import babble, make_call, room
from sigsift.plot.echo import plot_echo
from sigsift.plot.report import Section


def echo(rng: np.random.Generator) -> Section:
    rate, n = 16_000, 160_000
    near = babble(rng, n, rate) * (np.arange(n) > 7 * rate) + 0.005 * rng.standard_normal(n)
    call = make_call(babble(rng, n, rate), near, rate, room(rng, rate), delay=0.3, drift_ppm=120)
    result = cancel_echo(call.mic, call.far, rate)
    assert result.cleaned is not None and result.delay is not None
    return Section(
        "Cancel an acoustic echo",
        "Simulated speech comes back from a room 300 ms late, into a microphone whose clock runs"
        " 120 ppm fast. After seven seconds someone talks over it. cancel_echo() is told none of this.",
        {
            "delay found (ms)": 1000 * result.delay,
            "drift found (ppm)": result.drift_ppm,
            "echo removed (dB)": call.true_erle_db(result.cleaned),
            "echo removed while both talk (dB)": call.true_erle_db(result.cleaned, 7),
        },
        plot_echo(result),
    )
