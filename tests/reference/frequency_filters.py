"""The frequency-domain filters in plain numpy and double precision."""

import numpy as np


def blurred(values, decay, share):
    """Each bin keeps 1 - share, and gets an exponential mean of the others; the ends go on for ever."""
    distances = np.abs(np.arange(len(values))[:, None] - np.arange(-400, len(values) + 400))
    kernel = np.where(distances, share / 2 * (1 - decay) * decay ** (distances - 1.0), 1 - share)
    return kernel @ np.pad(values, 400, "edge")


def run(model, x, d):
    """The errors and the final weights. x has a whole number of blocks, or the last ones teach nothing."""
    block, shape = model.block_size, x.shape[1:]
    x = np.pad(x.reshape(len(x), -1).astype(np.result_type(x, float)), ((block, block), (0, 0)))
    fft, ifft = (np.fft.fft, np.fft.ifft) if np.iscomplexobj(x) else (np.fft.rfft, np.fft.irfft)
    channels, first_taps = x.shape[1], np.arange(0, model.n_taps, block).repeat(x.shape[1])
    inside = np.arange(2 * block) < np.minimum(model.n_taps - first_taps, block)[:, None]
    inputs = fft(np.zeros((len(first_taps), 2 * block), x.dtype))
    weights, energies, neglect = 0 * inputs, np.zeros(len(inputs)), np.zeros(len(inputs))
    turns = min(4 * int(np.ceil((channels + (len(inputs) - channels) / 7) / 4)), len(inputs))
    hands = turns - channels
    ramp = (np.minimum(np.arange(block), np.arange(block)[::-1]) + 0.5) / max(block // 32, 1e-9)
    window = np.where(ramp < 1, 3 * ramp**2 - 2 * ramp**3, 1)
    update, errors = globals()[type(model).__name__](model, first_taps), []
    for start in range(0, len(d), block):
        frame, desired = x[start : start + 2 * block].T, d[start : start + block]
        inputs = np.vstack([fft(frame), inputs[:-channels]])
        energies = np.append(np.sum(np.abs(frame[:, block:]) ** 2, axis=1), energies[:-channels])
        output = ifft(np.sum(inputs * weights, axis=0))[block:][: len(desired)]
        errors.append(desired - output)
        if len(desired) < block:
            break
        spectra = (fft(np.pad(window * part, (block, 0))) for part in (errors[-1], output))
        change, volume = update(inputs, weights, *spectra, energies, desired)
        weights = volume * weights + change
        neglect += np.sum(np.abs(change) ** 2, axis=1)
        rows = [*range(channels), *(i + hands * neglect[i::hands].argmax() for i in range(channels, turns))]
        weights[rows], neglect[rows] = fft(ifft(weights[rows]) * inside[rows]), 0
    taps = ifft(weights)[:, :block].reshape(-1, channels, block).swapaxes(1, 2).reshape(-1, channels)
    return np.concatenate(errors), taps[: model.n_taps].reshape(-1, *shape)


def FrequencyNLMS(f, first_taps):
    def update(inputs, weights, error, output, energies, desired):
        powers = np.sum(np.abs(inputs) ** 2, axis=0)
        return 2 * f.step_size * inputs.conj() * error / (
            blurred(powers, 0.5, 0.5) + f.regularization * powers.mean()
        ), 1

    return update


def FrequencyKalman(f, first_taps):
    """On signals that never make it start again."""
    prior = 10 ** (-f.decay_db / 10 * first_taps[:, None] / f.n_taps)
    prior /= prior.sum()
    above = below = gain = p = trend = agreement = likeness = variance = loudness = product = power = 0
    channels = np.sum(first_taps == 0)

    def update(x, w, e, y, energies, desired):
        nonlocal above, below, gain, p, trend, agreement, likeness, variance, loudness, product, power
        heard = energies @ prior[:, 0]
        above, below = 0.999 * above + heard * np.sum(np.abs(desired) ** 2), 0.999 * below + heard**2
        last, gain = gain, 4 * above / below
        p = (
            p + max(gain - last, 0) * np.minimum(p / last, prior) + 2e-6 * gain * prior
            if last
            else gain * prior
        )
        p = np.minimum(p, gain * prior + 50 * np.abs(w) ** 2)
        explained, noise = np.sum(p * np.abs(x) ** 2, axis=0), 3.2 * np.abs(e) ** 2
        spread = (
            blurred(explained, 0.72, 0.64) + blurred(noise, 0.88, 0.5) + np.mean(explained + noise) / 1000
        )

        term, output = e * y.conj() / spread, np.abs(y) ** 2 / spread
        likeness, variance = 0.6 * likeness + term, 0.36 * variance + np.abs(term) ** 2 + 1e-12
        loudness = 0.6 * loudness + output + 1e-12
        say = loudness / (loudness + 0.03)
        changed = np.clip(
            5 * say @ (np.abs(likeness) ** 2 / variance - 1.5) / (say @ (loudness**2 / variance)), 0, 1
        )
        multiple = term.real.sum() / (output.sum() + 1e-30)
        share = multiple * term.real.sum() / np.sum(np.abs(e) ** 2 / spread) - 0.4 - 4 / len(e)
        belief = np.clip(3 * share, 0, 1) * (abs(multiple) < 30)

        if len(x) > channels:
            product = 0.85 * product + np.sum(x[:channels] * x[channels : 2 * channels].conj(), axis=0)
            power = 0.85 * power + np.sum(np.abs(x[: 2 * channels]) ** 2, axis=0) / 2
        new = 0.45 * np.clip(1.8 * (1 - np.abs(product / (power + 1e-300)) ** 2), 0.05, 1)
        gradient = x.conj() * e / spread
        change, votes = p * gradient, (gradient * np.conj(trend)).real
        p = np.exp(0.045 * agreement) * p * np.maximum(1 - new * p * np.abs(x) ** 2 / spread, 0.3)
        p += (f.process_noise + changed) * np.abs(w) ** 2
        agreement = votes.sum(axis=1, keepdims=True) / np.sqrt(np.sum(votes**2, axis=1, keepdims=True) + 1e-3)
        trend = 0.97 * trend + change
        return change, 1 + belief * np.clip(multiple, -2, 1)

    return update
