from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sigsift import load
from sigsift.io import read_table
from sigsift.regression.regressing import regress
from sigsift.study.demo_regress import smoothing

pytestmark = pytest.mark.xdist_group("KernelRegression")


@pytest.fixture
def sigsift(command, rng):
    """Run a command in a folder that holds t.csv, whose row 3 lacks x."""
    x, other, size = rng.uniform(0, 1, 200), rng.uniform(0, 1, 200), rng.integers(3, size=200)
    y = np.sin(6 * x) + size + 0.05 * rng.standard_normal(200)
    rows = [
        f"{i},{'?' if i == 3 else x[i]},{other[i]},{'SML'[size[i]]},{y[i]},{x[i] ** 2}" for i in range(200)
    ]
    Path("t.csv").write_text("\n".join(["id,x,$other^$,size,y,z", *rows]))
    return command


def test_fit_plot_save_inspect_and_predict(sigsift):
    result = sigsift("regress t.csv --target Y --drop z --ordered size=S,M,L --plot p.svg --save m --json")
    assert result["columns"] == ["x", "$other^$", "size"] and result["kinds"][2] == "ordered"
    assert result["test_r2"] > 0.99 and result["degree"] > 0 and len(result["bandwidth"]) == 3
    assert result["n_dropped"] == 1 and "1 in column x (line 5)" in result["notes"][0]
    assert result["n_rows"] == {"stored": 119, "validation": 40, "test": 40}
    assert "$other^$" in Path("p.svg").read_text()
    assert sigsift("info m --json")["bandwidth"] == result["bandwidth"]
    sigsift("predict m t.csv -o out.csv")
    errors = read_table("out.csv")["y"] - read_table("t.csv")["y"]
    assert np.isnan(errors[3]) and np.nanstd(errors) < 0.1


def test_several_targets_and_named_parts(sigsift):
    text = sigsift("regress t.csv --target y --target z --columns x --split fit=2,a=1,b=1 --plot p.png")
    assert "R² of y" in text and [line.split()[0] for line in text.splitlines()[-4:-1]] == ["fit", "a", "b"]
    assert sigsift("regress t.csv --columns x --split 100 --json")["test_r2"] is None


def test_options_reach_the_model(sigsift):
    options = "--kernel Cosine --bandwidth 0.2 --degree 1 --product --unscaled --powers 1,2 --reduce 19"
    result = sigsift(f"regress t.csv --columns x --weight 2 {options} --save m --json")
    model = load("m")
    assert (model.product, model.scaled, model.powers, result["n_stored"]) == (True, False, [1, 2], 100)
    assert_allclose(result["bandwidth"], 0.2)
    options = "--bandwidth validation --bandwidth-type neighbors --degree 0"
    assert sigsift(f"regress t.csv --columns x {options} --json")["n_neighbors"] < 10


def test_only_the_stored_part_is_learnt_from(sigsift):
    result = regress("t.csv", "y", inputs="x", degree=0)
    stored = result.parts["stored"].rows
    assert_allclose(result.model.x_mean_, result.inputs["x"][stored].mean())
    assert_allclose(result.model.y_scale_, result.outputs["y"][stored].std(ddof=0))


def test_copies_do_not_leak_into_the_test_part(sigsift):
    lines = Path("t.csv").read_text().splitlines()
    Path("twice.csv").write_text("\n".join(lines + lines[1:]))
    result = regress("twice.csv", "y", inputs="x", degree=0)
    stored, _, test = (set(result.inputs["x"][part.rows]) for part in result.parts.values())
    assert not stored & test and "199 rows are copies" in result.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target q", "has no column 'q'"),
        ("--target size", "holds text"),
        ("--target x --columns x", "only one of"),
        ("--drop 1-4", "no column is left"),
        ("--ordered size", "order must be given"),
        ("--weight y", "cannot be negative"),
        ("--split 60/a", "cannot read the split"),
        ("--split 1000/1", "too few"),
        ("--bandwidth 1;2", "write a number"),
        ("--kernel box", "kernel must be one of"),
        ("--plot t.csv", "would be overwritten"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(options, message, sigsift):
    assert message in sigsift(f"regress t.csv --save m {options}", status=2)
    assert not Path("m").exists()


def test_the_demo(rng):
    one, each = smoothing(rng).figures.values()
    assert each < one < 0.003
