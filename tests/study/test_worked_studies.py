"""Each worked study shows what it says, on its built-in data and on the user's."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sigsift import InputError
from sigsift.plot.report import Section, Table, write_report
from sigsift.study.classifiers import study_classifiers
from sigsift.study.conditioning import study_conditioning
from sigsift.study.error_surface import study_error_surface
from sigsift.study.iir import study_iir
from sigsift.study.kernel_regression import study_kernel_regression
from sigsift.study.klms import study_klms
from sigsift.study.noise import study_noise
from sigsift.study.step_size import study_step_size
from sigsift.study.taps import study_taps
from sigsift.study.tracking import study_tracking
from tests.helpers import noise, through


def columns(section, number=0):
    rows = section.tables[number].rows
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def by_name(section, column, number=0):
    return {next(iter(row.values())): row[column] for row in section.tables[number].rows}


def pair(data, name):
    return (f"{data}/filters/{name}.mat:{part}" for part in ("X", "D_"))


def test_too_few_taps_leave_the_wiener_minimum_and_spare_ones_go_to_zero():
    learning, spare = study_taps()
    table = columns(learning)
    assert table["taps"].tolist() == [1, 2, 5, 8] and table["RLS"][1] > table["RLS"][2] + 25
    assert_allclose(table["RLS"], table["Wiener minimum"], atol=0.05)
    assert_allclose(table["LMS"] - table["Wiener minimum"], 0.2, atol=0.1)
    assert max(spare.figures.values()) < 0.005


def test_noise_sets_the_floor_and_scatters_the_weights_as_theory_says():
    (section,) = study_noise(n_trials=40)
    errors, shifts = columns(section), columns(section, 1)
    assert_allclose(errors["noise variance"], [0.001, 0.1, 1, 10])
    assert_allclose(errors["RLS"], errors["least possible"], atol=0.1)
    for name in "LMS", "RLS":
        assert (abs(shifts[name] - shifts[f"{name} in theory"]) < 3 * shifts[f"± for {name}"]).all()
    assert (shifts["LMS"] > 50 * shifts["RLS"]).all()


def test_misadjustment_grows_with_the_step_until_lms_diverges():
    trade, stability = study_step_size()
    table, steps = columns(trade), stability.figures
    assert_allclose(table["measured"][:-1], table["Gaussian theory"][:-1], rtol=0.1, atol=0.003)
    assert steps["2 / (3·taps·power)"] < steps["smallest step that diverges"] < steps["2 / (taps·power)"]


def test_taps_leave_the_tail_of_a_recursive_system_and_feedback_does_not():
    alone, fed_back = study_iir()
    response = (15 * 0.75 ** np.arange(200) - 4 * 0.2 ** np.arange(200)) / 11  # of its two poles
    tails = np.cumsum(response[::-1] ** 2)[::-1]
    assert_allclose(columns(alone)["RLS"], 10 * np.log10((tails[1:16] + 1e-4) / tails[0]), atol=0.4)
    assert_allclose(columns(fed_back)["weight of d[n − 1 − k]"], [0.95, -0.15], atol=0.01)


def test_forgetting_buys_speed_with_excess_error():
    fir, by_length, iir, _ = study_tracking()
    for section in fir, iir:
        table = columns(section)
        assert abs(section.figures["sample of the change"] - 5000) <= 2
        assert_allclose(table["half way after"][:3], table["half way after, in theory"][:3], rtol=0.35)
        assert_allclose(table["MSE before (dB)"][:3], table["MSE before, in theory (dB)"][:3], atol=0.3)
        assert (np.diff(table["MSE before (dB)"]) > 0).all() and (np.diff(table["half way after"]) < 0).all()
    assert_allclose(columns(by_length)["RLS"], columns(by_length)["Wiener minimum"], atol=0.25)


def test_the_surface_is_the_mse_and_lms_ends_near_its_bottom():
    table = columns(*study_error_surface())
    assert_allclose(table["MSE by the formula"], table["MSE measured"])
    start, least, _, large_step, small_step = table["MSE measured"]
    assert least < small_step < large_step < 1.1 * least < start / 50


def test_colour_slows_lms_but_not_rls(rng):
    speed, digits = study_conditioning(1e4 * through([1, 0.6], noise(rng, 3000)), n_trials=100)
    table, fits = columns(speed), columns(digits)
    assert table["input"][-1] == "your input" and table["LMS"][4] > 10 * table["LMS"][0]
    assert_allclose(table["LMS"], table["LMS in theory"], rtol=0.15)
    assert_allclose(table["RLS"], 19, atol=3)
    assert (fits["sigsift's estimate"] > 13).all() and fits["inverting AᵀA"][-1] < 2


def test_kernels_beat_linear_filters_on_chaos():
    grid, baselines, online = study_klms()
    errors = by_name(baselines, "10 lags")
    assert len(grid.tables[0].rows) == 24 and baselines.text.endswith("KLMS is beaten by: kernel ridge.")
    assert errors["kernel ridge"] < errors["KLMS"] < errors["linear least squares"] / 3
    assert columns(online)["MSE (dB)"].argmax() == 0


@pytest.mark.xdist_group("KernelRegression")
def test_the_bandwidth_matters_more_than_the_kernel():
    fit, bandwidth, choices, reduction = study_kernel_regression(jobs=1)
    scores, kept = columns(fit), columns(reduction)
    assert_allclose(scores["test R²"], scores["test R² of the true function"], atol=0.03)
    assert by_name(fit, "adds nothing", 1) == {"x1": "no", "x2": "no", "x3": "yes"}
    assert list(bandwidth.figures.values()) == [0.125, 1, 1]
    efficiencies, tested = by_name(choices, "efficiency in theory"), by_name(choices, "test R²")
    assert_allclose(
        [efficiencies[k] for k in ("gaussian", "uniform", "epanechnikov1")], [0.951, 0.93, 1], 1e-3
    )
    assert tested.pop("cauchy") < 0.85 and np.ptp(list(tested.values())) < 0.015
    assert (kept["least useful dropped"] > kept["random ones dropped"])[1:].all()


def test_only_a_leak_beats_the_bayes_error():
    families, ranks, descent, leaks = study_classifiers(jobs=1)
    assert "below 6.68%" in families.text and "column gain alone gets 100%" in leaks.text
    assert by_name(leaks, "with")["network"] < 1 and min(by_name(leaks, "without").values()) > 5
    assert by_name(leaks, "without")["least-squares"] == pytest.approx(6.68, abs=2)
    assert columns(ranks)["standardised"][0] > 3 * columns(ranks)["standardised"][-1]
    assert_allclose(columns(descent)["by descent"], columns(descent)["solved directly"], atol=1.5)


def test_the_users_signals_may_be_complex_and_in_any_units(rng):
    x = noise(rng, 1000, "complex128")
    d = through([1, 0.5j], x) + noise(rng, 1000, "complex128") / 10
    plain, scaled = (study_tracking(a * x, b * d)[0] for a, b in [(1, 1), (3e4, 1e-6)])
    assert_allclose(columns(plain)["MSE before (dB)"], columns(scaled)["MSE before (dB)"], atol=1e-6)
    assert plain.figures["taps"] == 2 and plain.figures["gain of two fixed filters over one (dB)"] < 0.2
    with pytest.raises(InputError, match="needs real signals"):
        study_error_surface(x, d)


def test_the_command_reports_a_diverged_step_as_none(command, rng):
    x = noise(rng, 3000) * np.repeat([1, 10, 1], [1400, 200, 1400])
    np.savez("burst.npz", x=x, d=through([1, 0.5], x))
    result = command("study step-size burst.npz:x burst.npz:d --taps 4 -o b.html --json")
    assert result["tables"]["Misadjustment"][-1]["measured"] is None
    assert "<td>-</td>" in (page := Path("b.html").read_text("utf-8")) and page.count("<img") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("taps s.npz:x", "give both"),
        ("iir s.npz:x s.npz:flat", "s.npz:flat: is constant"),
        ("noise s.npz:x s.npz:short", "s.npz:short: 99 samples are too few"),
        ("tracking s.npz:x s.npz:two", "2 channels"),
        ("taps s.npz:x s.npz:x --taps 11", "from 1 to 10"),
        ("klms s.npz:short", "too few"),
        ("klms --test s.npz:x", "needs a series"),
        ("noise s.npz:x s.npz:x --checkpoint s.npz", "is also an input"),
    ],
)
def test_bad_input_is_named(words, message, command, rng, tmp_path):
    np.savez("s.npz", x=noise(rng, 500), flat=np.ones(500), short=noise(rng, 99), two=noise(rng, (500, 2)))
    assert message in command(f"study {words}", 2)
    assert [path.name for path in tmp_path.iterdir()] == ["s.npz"]


def test_text_in_a_report_stays_text(tmp_path):
    table = Table("<i>", [{"<i>": "<i>", "count": np.int64(12345)}])
    write_report(tmp_path / "r.html", "<i>", [Section("<i>", "<i>", {"<i>": "<i>"}, tables=[table])])
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<i>" not in page and page.count("&lt;i&gt;") == 9 and "12,345" in page


def test_the_public_systems(data):
    assert study_step_size(*pair(data, "System_FIR3"))[1].figures["2 / (taps·power)"] == pytest.approx(
        0.39551, 1e-4
    )
    assert_allclose(
        columns(study_iir(*pair(data, "System_IIR3"))[1])["weight of d[n − 1 − k]"], [0.82, -0.03], 1e-6
    )
    for kind, slack in ("FIR", 0), ("IIR", 2):  # taps only approximate the second
        figures = study_tracking(*pair(data, f"Systemwechsel_{kind}3"))[0].figures
        assert abs(figures["sample of the change"] - 5000) <= slack


def test_on_the_public_series_the_last_sample_beats_klms(data):
    grid, baselines, _ = study_klms(data / "filters/Training.mat", data / "filters/Test.mat")
    assert grid.tables[0].rows[6]["test MSE"] == pytest.approx(0.004743557)
    assert_allclose(columns(baselines)["5 lags"][1:4], [0.008394, 0.001080, 3.24e-6], rtol=2e-3)
    assert "repeating the last sample, linear least squares" in baselines.text
