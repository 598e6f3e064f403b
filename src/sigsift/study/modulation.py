"""A worked study: naming a modulation by its cumulants, and with three networks."""

import importlib.util
from typing import Any

import numpy as np

from sigsift import radio
from sigsift.plot import plot_evaluation
from sigsift.plot.report import Section, Table
from sigsift.plot.study import Panel, plot_panels
from sigsift.radio.cumulants import cumulants
from sigsift.radio.modulators import CONSTELLATIONS

N_SYMBOLS, SNRS = 100_000, np.arange(-4, 21, 4)
VARIANTS: dict[str, dict[str, Any]] = {
    "32 filters": {"filters": 32},
    "64 filters": {"filters": 64},
    "32, three layers": {"filters": 32, "depth": 3},
    "32, batch norm": {"filters": 32, "batch_norm": True},
    "32, batch norm, no dropout": {"filters": 32, "batch_norm": True, "dropout": 0},
}


def study_modulation(
    data: Any = None, n_frames: int = 7700, epochs: int = 4, seed: int = 0, jobs: int | None = None
) -> list[Section]:
    """`data` is whatever `radio.open_dataset` takes. Without PyTorch, only the cumulants are tried."""
    frames = radio.open_dataset(radio.generate(n_frames, snr_db=SNRS, seed=seed) if data is None else data)
    frames.require_labels()
    frames = frames.subset(np.flatnonzero(frames.places() < n_frames / len(frames)))
    origin = f"The {len(frames):,} frames are " + ("generated." if data is None else f"from {frames.x.name}.")
    theory = _cumulants(np.random.default_rng(seed))
    if not importlib.util.find_spec("torch"):
        text = f"{origin} To see networks beside this baseline: pip install 'sigsift[train]'."
        return [
            theory,
            _compared(
                "Cumulants alone, since networks need the extra `train`",
                text,
                radio.evaluate({}, frames, jobs),
            ),
        ]

    def trained(name: str, settings: dict[str, Any] | None = None) -> Any:
        return radio.train(frames, name, settings, seed=seed, epochs=epochs, batch_size=64, jobs=jobs)

    networks = {name: trained(name) for name in ("CompactNet", "CNN", "CLDNN")}
    text = (
        f"{origin} Each network had {epochs} passes over 70% of them, and is tested on another 20%. The CNN"
        " and the CLDNN must learn that a frame's phase means nothing, which takes far more frames than"
        " these. CompactNet and the cumulants ignore it by design."
    )
    comparison = _compared("Three networks and the cumulants", text, radio.evaluate(networks, frames, jobs))
    variants = radio.evaluate({name: trained("CNN", own) for name, own in VARIANTS.items()}, frames, jobs)
    text = (
        "The CNN with other numbers of filters, a third convolution, and batch normalisation. Nearly all of"
        " its parameters lie in the first dense layer, so depth costs few. Gaps of under three standard"
        " errors may be chance."
    )
    return [theory, comparison, Section("Variants of the CNN", text, {}, tables=[_summary(variants, -1)])]


def _cumulants(rng: np.random.Generator) -> Section:
    measured, theory, rows = {}, {}, []
    for name in "BPSK", "PAM4", "QPSK", "QAM16", "QAM64":
        points = CONSTELLATIONS[name]
        sent = np.tile(rng.choice(points, N_SYMBOLS), (len(SNRS), 1))
        clean = cumulants(points[None].astype(complex))[0, 3]
        measured[name] = SNRS, cumulants(radio.Channel(snr_db=SNRS[:, None]).add_noise(sent, rng))[:, 3]
        theory[name] = SNRS, clean / (1 + 10 ** (-SNRS / 10)) ** 2
        at_8 = {"at 8 dB": measured[name][1][3], "in theory": theory[name][1][3]}
        rows.append({"modulation": name, "without noise": clean} | at_8)
    return Section(
        "Cumulants",
        "The fourth-order cumulant C42 of unit-power symbols is a number for each constellation. That of"
        " Gaussian noise is zero, so noise shrinks it by (1 + 1/SNR)². QAM16 and QAM64 lie so close that"
        " the few symbols of one frame seldom tell them apart.",
        {"symbols a point": N_SYMBOLS},
        plot_panels(Panel("", "SNR (dB)", "C42", measured, theory)),
        [Table("C42", rows)],
    )


def _compared(title: str, text: str, result: Any) -> Section:
    tables = [Table(f"Accuracy {name}, in %", rows) for name, rows in result.tables().items()]
    figures = {"frames tested": result.n_frames, "chance (%)": 100 / len(result.scores[0].by_class)}
    return Section(title, text, figures, plot_evaluation(result), [_summary(result), *tables])


def _summary(result: Any, stop: int | None = None) -> Table:
    rows = [
        {"model": s.name, "accuracy (%)": 100 * s.accuracy, "standard error": 100 * s.standard_error}
        | {"parameters": s.n_parameters, "frames a second": round(s.frames_per_second)}
        for s in result.scores[:stop]
    ]
    return Table("The variants" if stop else "The models", rows)
