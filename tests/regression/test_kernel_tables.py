"""Kernel regression on tables as people keep them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from sigsift import load, save
from sigsift.errors import InputError
from sigsift.io import predict_table
from sigsift.plot.regress import plot_regression
from sigsift.regression import KernelRegression
from sigsift.regression.parts import parse_parts
from sigsift.regression.regressing import regress

pytestmark = pytest.mark.xdist_group("KernelRegression")

X = np.random.default_rng(0).uniform(0, 1, 100)
Y = np.sin(6 * X) + 0.1 * np.random.default_rng(1).standard_normal(100)
MINUTES = (1440 * (19_700 + 90 * X)).astype(int)
STAMPS = pl.Series(MINUTES.astype("datetime64[m]").astype("datetime64[us]"))


@pytest.fixture
def table(tmp_path):
    def write(**columns):
        pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize("form", ["%FT%TZ", "%d.%m.%Y %H:%M", "%-m/%-d/%y %I:%M %p", "%b %d, %Y %T%.3f"])
def test_time_stamps_are_days(form, table, tmp_path):
    expected = regress(table(when=MINUTES / 1440, y=Y), degree=0).model
    result = regress(path := table(when=STAMPS.dt.strftime(form), y=Y), degree=0)
    assert_allclose(result.model.bandwidth_, expected.bandwidth_, 1e-4)
    save(result.model, tmp_path / "m")
    fits = expected.predict(pl.DataFrame({"when": MINUTES / 1440}))
    assert_allclose(predict_table(load(tmp_path / "m"), path).columns["y"], fits, atol=1e-4)


def test_dates_of_a_data_frame_and_times_of_day(table):
    model = KernelRegression().fit(pl.DataFrame({"when": STAMPS}), Y)
    assert_allclose(model.bandwidth_, KernelRegression().fit(MINUTES[:, None] / 1440, Y).bandwidth_, 1e-4)
    assert model.describe()[0]["kinds"] == ["date"]
    for same in [[stamp] for stamp in STAMPS], pl.DataFrame({"since": STAMPS - STAMPS[0]}):
        assert_allclose(KernelRegression().fit(same, Y).bandwidth_, model.bandwidth_, 1e-4)
    result = regress(table(t=[f"{int(24 * x)}:{int(1440 * x) % 60:02}" for x in X], y=Y), degree=0)
    assert result.test_r2 > 0.9 and 0.9 < plot_regression(result).axes[0].get_xlim()[1] < 1.1


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{1 + i % 12}/{1 + i % 11}/2024" for i in range(100)], "in more than one order"),
        ([f"24-03-{1 + i % 28:02}" for i in range(100)], "in more than one order"),
        ([*STAMPS.dt.strftime("%F")[1:], "2024-02-31"], "'2024-02-31' is no date"),
    ],
)
def test_unclear_text_is_refused(cells, message, table):
    with pytest.raises(InputError, match=message):
        regress(table(x=cells, y=Y))


def test_spellings_of_a_word_are_one_category():
    words = np.where(X > 0.5, "north", "south").astype(object)[:, None]
    typed = words.copy()
    typed[::4, 0] = [f"{word.title()}." for word in typed[::4, 0]]
    model = KernelRegression().fit(typed, Y)
    assert model.levels_[0].tolist() == ["north", "south"]
    assert_allclose(model.predict([["NORTH"]]), KernelRegression().fit(words, Y).predict([["north"]]))


def test_remarks_cost_no_rows_and_are_no_target(table):
    result = regress(table(x=X, y=Y, remark=["check"] * 12 + [None] * 88), degree=0)
    assert (result.inputs.columns, result.outputs.columns, result.n_dropped) == (["x"], ["y"], 0)
    assert "remark is missing in most rows" in result.notes[0]


def test_a_dropped_column_the_weight_or_an_id_is_no_target(table):
    path = table(x=X, y=Y, z=Y + X, w=1 + X, id=range(100))
    assert regress(path, drop="z", weight="w", degree=0).outputs.columns == ["y"]
    with pytest.raises(InputError, match="both dropped and a target"):
        regress(path, "z", drop="z")


@pytest.mark.parametrize("text", ["80", "0.8"])
def test_one_share_is_not_taken_for_the_whole(text):
    with pytest.raises(InputError, match="80/20"):
        parse_parts(text)


@pytest.mark.parametrize("mark", [2.0**32, -9.9e37])
def test_an_overflow_mark_leaves_the_bandwidth_alone(mark):
    clean = KernelRegression().fit(X[:, None], Y)
    model = KernelRegression().fit(np.append(X, mark)[:, None], np.append(Y, 0))
    assert_allclose(model.predict(X[:, None]), clean.predict(X[:, None]), atol=0.01)


def test_validation_rows_have_their_weights():
    x, model = X[:, None], KernelRegression(bandwidth="validation")
    expected = model.fit(x[:60], Y[:60], None, x[60:80], Y[60:80]).bandwidth_
    spoilt, weights = np.append(Y[60:80], -Y[80:]), np.arange(40) < 20
    assert_allclose(model.fit(x[:60], Y[:60], None, x[60:], spoilt, weights).bandwidth_, expected, 1e-3)


@pytest.mark.parametrize("kind", ["shared", "neighbors"])
def test_a_constant_column_is_reported(kind):
    model = KernelRegression(bandwidth_type=kind).fit(np.c_[X, np.ones(100)], Y)
    assert model.irrelevant_.tolist() == [False, True]
