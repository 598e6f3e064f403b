"""The streaming echo canceller."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import as_samples, require_finite, require_within
from sigsift.echo import guard, offsets
from sigsift.echo.delay import NOWHERE, Search, refine, search
from sigsift.echo.drift import DELAY, DRIFT, LOCKED, REACH, interpolators, new_clock
from sigsift.echo.loop import BAD_INPUT, EARLIEST, OUT_OF_REACH, UPSET, present_lag, run
from sigsift.errors import InputError
from sigsift.filters.kalman import Kalman, kalman
from sigsift.filters.partitions import Partitions, forget_input, partitions, read_taps, write_taps
from sigsift.filters.spectra import new_state

TAIL, MAX_DELAY = 0.28, 1.0  # seconds
BLOCKS, BLOCK_SECONDS = (128, 192, 256, 384, 512, 768, 1024, 1536), 0.016  # sizes that the FFT is quick at
LEAD = 2  # partitions before the one with the strongest sound, for a weaker one that comes first
RISE, DECAY = 0.08, 0.6  # the energy expected a partition before, and a partition after, over that one's
# A new filter must leave less than this share of what the old one does. Against one that still works it has
# to win clearly: wide open as it is, it can follow a talker of the far end's pitch for a moment.
TO_WIN, TO_WIN_CLEARLY, WORKING = 0.85, 0.65, 0.8
RELEARN = 64  # blocks that are learnt again once the delay is found


class EchoCanceller:
    """Remove a loudspeaker's echo from a microphone's signal, as both arrive.

    sample_rate: in Hz, of both.
    tail: the seconds of the room's response, after the direct sound, that are cancelled.
    max_delay: the most seconds by which the echo may come after the far end.

    >>> from sigsift.echo.simulate import babble
    >>> far = babble(np.random.default_rng(0), 80_000, 16_000)
    >>> mic = 0.5 * np.pad(far, (4000, 0))[:80_000]
    >>> canceller = EchoCanceller(16_000)
    >>> frames = [canceller.process(mic[i : i + 160], far[i : i + 160]) for i in range(0, 80_000, 160)]
    >>> canceller.delay, bool(np.std(frames[-100:]) < 0.05 * mic.std())
    (0.25, True)
    """

    def __init__(self, sample_rate: float, tail: float = TAIL, max_delay: float = MAX_DELAY) -> None:
        require_within(sample_rate, "the sample rate", "[8000, 96000]")
        require_within(tail, "tail", "(0, 2]")
        require_within(max_delay, "max_delay", "[0, 300]")
        self._rate = float(sample_rate)
        self._block = block = min(BLOCKS, key=lambda size: abs(math.log(size / BLOCK_SECONDS / sample_rate)))
        self._lookahead = REACH + block // 4  # by which the microphone is held back
        self._n_taps = block * (LEAD + math.ceil(tail * sample_rate / block))
        self._lags = self._span = int(max_delay * sample_rate / block) + 4
        self.reset()

    def reset(self) -> None:
        """Forget everything, including the number of far channels."""
        self._count = self._channels = 0
        self._form: tuple = ()
        self._sizes: tuple[int, ...] = ()

    @property
    def sample_rate(self) -> float:
        return self._rate

    @property
    def latency(self) -> int:
        """By how many samples the output follows the microphone."""
        return self._block + self._lookahead

    @property
    def drift_ppm(self) -> float:
        """How much faster the microphone's clock is, which makes the delay grow. 0 until it is certain."""
        return 1e6 * float(self._clock[DRIFT]) if self._channels and self._clock[LOCKED] else 0.0

    @property
    def delay(self) -> float | None:
        """The seconds by which the echo's strongest part follows the far end; None until an echo is found."""
        if not self._has_found:
            return None
        times, taps = self.echo_path()
        return float(times[np.square(taps).sum(axis=1).argmax()])

    @property
    def _has_found(self) -> bool:
        return bool(self._channels and self._gauges[guard.PROVED])

    def echo_path(self) -> tuple[np.ndarray, np.ndarray]:
        """The response learnt: the delay of each tap in seconds, and the taps, (taps, channels)."""
        if not self._channels:
            return np.zeros(0), np.zeros((0, 1))
        delays = np.arange(self._n_taps) + self._clock[DELAY] - self._lookahead
        return delays / self._rate, read_taps(f := self._filter(), f.weights)[0]

    def process(self, mic: ArrayLike, far: ArrayLike) -> np.ndarray:
        """Take a frame of any length from each, (n,) and (n,) or (n, 2). Returns n samples, `latency` late.

        The output is float32 if the microphone is, else float64, and in the microphone's units.
        After an exception the canceller is as it was before the call.
        """
        if not (
            type(mic) is type(far) is np.ndarray
            and (mic.dtype, far.dtype, mic.shape, far.shape) == self._form
        ):
            mic, far = self._admit(mic, far)
        assert isinstance(mic, np.ndarray) and isinstance(far, np.ndarray)
        near, played, output, done = (
            mic.astype(float).ravel(),
            far.astype(float).ravel(),
            np.empty(len(mic)),
            0,
        )
        while True:
            reached, event = run(near, played, output, done, self._count, 0, 0, self._sizes, self._arrays)
            done, self._count = reached, self._count + reached - done
            if event == NOWHERE:
                return output.astype(np.float32) if mic.dtype.char == "f" else output
            if event == BAD_INPUT:
                require_finite(mic, "mic")
                require_finite(far, "far")
                raise InputError("the samples are too large; scale them towards 1")
            if event == OUT_OF_REACH:
                self._shift()
            else:
                self._try(event)

    def _admit(self, mic: ArrayLike, far: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Check frames of a new form. That takes as long as cancelling them, so the form is remembered."""
        mic, far = as_samples(mic, "mic", convert=False), as_samples(far, "far", convert=False)
        channels = far.shape[1] if far.ndim > 1 else 1
        if mic.size != len(mic) or len(far) != len(mic) or channels > 2:
            raise InputError(
                f"mic must have shape (n,) and far (n,) or (n, 2), not {mic.shape} and {far.shape}"
            )
        if "c" in (mic.dtype.kind, far.dtype.kind):
            raise InputError("sound is real, but these samples are complex")
        if channels != self._channels:
            if self._count:
                raise InputError(f"far has {channels} channels, but had {self._channels} before")
            self._allocate(channels)
        self._form = mic.dtype, far.dtype, mic.shape, far.shape
        return mic, far

    def _try(self, lag: int) -> None:
        """Let a new filter learn the recent past, at this lag or near the present one. Keep the better."""
        finder, sizes = self._search(), self._sizes
        state: list[np.ndarray] = [self._work, self._clock, self._gauges]
        kept = [part.copy() for part in state]
        had_found, left, since = self._gauges[[guard.PROVED, guard.LEFT, guard.SINCE_ALARM]]
        if had_found:
            left *= TO_WIN_CLEARLY if lag == UPSET and left < WORKING else TO_WIN
        if lag == UPSET:
            present = present_lag(self._clock, self._block, sizes[-1], self._lags)
            near = np.arange(max(present - 2, 0), min(present + 3, self._lags))
            lag = near[finder.scores[near].argmax()]
        self._aim(refine(finder, lag))
        self._replay(int(min(since + 2, RELEARN)) if since else RELEARN)
        if self._gauges[guard.LEFT] >= left and np.isfinite(kept[0]).all():
            for part, old in zip(state, kept, strict=True):
                part[:] = old
            self._sizes = sizes
            finder.chance[:] *= 2  # the search has to make its case anew
            finder.scores[:] /= 2
        self._gauges[guard.SINCE_TRIAL] = 0

    def _replay(self, relearn: int) -> None:
        replay, nothing = relearn + self._n_taps // self._block + 1, np.zeros(0)
        self._clock[DELAY] -= replay * self._block * 1e-6 * self.drift_ppm
        run(nothing, nothing, nothing, 0, self._count, replay, relearn, self._sizes, self._arrays)

    def _allocate(self, channels: int) -> None:
        block, self._channels, self._work = self._block, channels, np.zeros(0, np.float32)
        self._search_work = new_state(search(self._work, self._lags, channels).end, np.float32)
        self._work = new_state(self._kalman().end, np.float32)
        memory = (RELEARN + 3) * block + self._n_taps
        self._clock, self._gauges = new_clock(), np.zeros(guard.N_SLOTS)
        self._arrays = (
            np.zeros(2 * memory),
            np.zeros((channels, 2 * (memory + (self._lags + 2) * block)), np.float32),
            np.zeros(block),
            np.zeros(round(self._rate)),
            self._work,
            self._search_work,
            self._clock,
            self._gauges,
            np.zeros((channels + 1, offsets.N_SLOTS)),
            interpolators(),
            (np.arange(self._filter().width) * np.pi / block).astype(np.float32),
        )
        self._aim(0)

    def _filter(self) -> Partitions:
        return partitions(self._work, self._n_taps, self._block, self._channels)

    def _kalman(self) -> Kalman:
        f = self._filter()
        return kalman(self._work, f.end, self._n_taps // self._block * self._channels, f.width)

    def _search(self) -> Search:
        return search(self._search_work, self._lags, self._channels)

    def _aim(self, lag: float) -> None:
        """Start afresh, with the strongest sound early in a partition."""
        if not self._clock[LOCKED]:
            self._clock[:] = new_clock()
        earliest, start = EARLIEST + self._block // 8, round((lag - 0.15) * self._block)
        lead = min(max(start - earliest, 0) // self._block, LEAD)
        self._clock[DELAY] = max(start - lead * self._block, earliest)
        self._sizes = self._block, self._n_taps, self._lags, self._span, self._lookahead, lead
        self._work[:] = self._gauges[: guard.DEBT] = 0
        self._gauges[guard.LEFT], self._gauges[guard.SINCE_TRIAL], prior = (
            1,
            guard.PAUSE,
            self._kalman().prior,
        )
        after = np.arange(len(prior)) // self._channels - lead
        prior[:] = np.where(after < 0, RISE, DECAY) ** np.abs(after)
        prior /= prior.sum()

    def _shift(self) -> None:
        """Drift has carried the filter to an end of the ring: move it back, and its taps the other way."""
        by, f = self._block // 8 if self._clock[DELAY] < EARLIEST else -self._block // 8, self._filter()
        taps = np.pad(read_taps(f, f.weights)[0], ((abs(by), abs(by)), (0, 0)))
        write_taps(f, taps[abs(by) + by :][: self._n_taps])
        self._clock[DELAY] += by
        self._replay(0)

    def _expect(self, channels: int, delay: float, reach: float) -> None:
        """Start at this delay, and search only so many seconds to either side of wherever the echo is."""
        self._span = min(2 * int(reach * self._rate / self._block) + 6, self._lags)
        self._allocate(channels)
        self._aim((delay * self._rate + self._lookahead) / self._block)

    def _rewind(self) -> None:
        """Keep what was learnt, to hear the same signals again from their start."""
        self._clock[DELAY] -= self._count * 1e-6 * self.drift_ppm
        self._count, finder = 0, self._search()
        forget_input(self._filter())
        for history in *self._arrays[:4], finder.far, finder.energies, self._gauges[guard.DEBT :]:
            history[:] = 0
