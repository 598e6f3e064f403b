"""The normal equations of a delay line, without ever building the matrix of regressors."""

from collections.abc import Callable

import numpy as np
from scipy import fft  # numpy's plans each transform anew, and takes rows one at a time

MAX_WEIGHTS = 4096  # the equations take 128 MiB at this size
_CACHED = 1 << 15  # samples of an FFT that stays in the cache


def columns(samples: np.ndarray) -> np.ndarray:
    """As (n, channels), in double precision."""
    return (samples[:, None] if samples.ndim == 1 else samples).astype(np.result_type(samples, float))


def transforms(length: int, *signals: np.ndarray) -> tuple[Callable, Callable]:
    """A forward and an inverse FFT along time, of at least `length` points, real if the signals are."""
    unit = 1 << max(length.bit_length() - 3, 0)
    size = -(-length // unit) * unit  # 4 to 8 times a power of two
    is_complex = any(np.iscomplexobj(signal) for signal in signals)
    forward, inverse = (fft.fft, fft.ifft) if is_complex else (fft.rfft, fft.irfft)
    return lambda values: forward(values, size, axis=0), lambda values: inverse(values, size, axis=0)


def convolve_long(x: np.ndarray, weights: np.ndarray, output: np.ndarray) -> None:
    """Filter x, (n, channels), from rest with weights, (taps, channels), by overlap-save."""
    past = len(weights) - 1
    size = 1 << min(3 * past, len(x) + past).bit_length()
    forward, inverse = (fft.fft, fft.ifft) if np.iscomplexobj(x) else (fft.rfft, fft.irfft)
    response, hop = forward(weights.T, size), size - past
    batch = hop * max(1, (1 << 16) // size)  # frames go through the FFT together, and stay in the cache
    for start in range(0, len(x), batch):
        count = min(batch, len(x) - start)
        line = np.zeros((x.shape[1], past + count + -count % hop), x.dtype)
        line[:, max(past - start, 0) : past + count] = x[max(start - past, 0) : start + count].T
        spectra = forward(np.lib.stride_tricks.sliding_window_view(line, size, 1)[:, ::hop])
        spectra *= response[:, None]
        output[start : start + count] = inverse(spectra.sum(axis=0))[:, past:].ravel()[:count]


def correlate(a: np.ndarray, x: np.ndarray, n_lags: int) -> np.ndarray:
    """c[i, lag, j] = Σ conj(a[n, i])·x[n - lag, j]."""
    hop = max(_CACHED, 8 << n_lags.bit_length()) - 2 * n_lags
    forward, inverse = transforms(min(len(x), hop + n_lags) + n_lags, a, x)
    sums = np.zeros((a.shape[1], n_lags, x.shape[1]), np.result_type(a, x, float))
    for start in range(0, len(x), hop):
        past = min(start, n_lags)
        spectrum = forward(x[start - past : start + hop]).conj()
        for total, column in zip(sums, np.pad(a[start : start + hop], ((past, 0), (0, 0))).T, strict=True):
            total += inverse(forward(column)[:, None] * spectrum)[:n_lags].conj()
    return sums


def normal_equations(
    x: np.ndarray, d: np.ndarray, n_taps: int, used: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means of conj(u)·uᵀ, conj(u)·d and u over the samples marked as used, none before n_taps - 1.

    u holds all channels of x at lag 0, then all at lag 1, and so on.
    """
    channels, size = x.shape[1], n_taps * x.shape[1]
    targets = np.column_stack([x, d, np.ones(len(d))]) * (used / used.sum())[:, None]
    sums = correlate(targets, x, n_taps).reshape(-1, size)

    # Each block of rows is the one above, shifted, but for the samples at the ends of the used stretches.
    edges = np.diff(used.astype(float), prepend=0, append=0) / used.sum()
    places = np.flatnonzero(edges)
    ends = x[places[:, None] - 1 - np.arange(n_taps - 1)].reshape(len(places), size - channels)
    covariance = np.empty((size, size), sums.dtype)
    covariance[:channels], covariance[:, :channels] = sums[:channels], sums[:channels].conj().T
    for top in range(0, size - channels, channels):
        change = (ends[:, top : top + channels].conj().T * edges[places]) @ ends
        rows = covariance[top : top + channels, :-channels]
        covariance[top + channels : top + 2 * channels, channels:] = rows + change
    return covariance, sums[-2].conj(), sums[-1]
