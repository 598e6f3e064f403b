from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.base import clone

import sigsift
from sigsift import InputError
from sigsift.classify import classify, leaking_columns, shared_rows
from sigsift.classify.inputs import gather

QUICK = "ridge,hinge"


def blobs(rng, counts, width=4, gap=2.0):
    """Sorted by class."""
    y = np.repeat(np.arange(len(counts)), counts)
    return rng.standard_normal((len(y), width)) + gap * np.eye(len(counts), width)[y], y


def write(path, header, rows):
    Path(path).write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))


@pytest.fixture
def run(command, rng):
    """Run a command beside t.csv, which is sorted by a class that follows from a number and a word."""
    x, is_red = rng.standard_normal(200).round(3), rng.random(200) < 0.5
    labels = np.where(x + np.where(is_red, 1, -1) > 0, "=yes $a$", "none")
    rows = sorted(zip(labels, x, np.where(is_red, "red", "Blue"), strict=True))
    write("t.csv", ["id", "kind", "x", "colour"], [(i, *row) for i, row in enumerate(rows)])
    return command


def test_the_best_is_kept_whatever_the_test_rows_and_the_threads(rng):
    X = rng.standard_normal((500, 2))
    y = np.where(np.hypot(*X.T) > 1.2, "out", "in")
    train, test = (X[:300], y[:300]), (X[300:], y[300:])
    result = classify(train, test, jobs=1, width=16)
    assert result.best.name == "network"
    assert_allclose(result.test_error, 1 - result.model.score(*test))
    assert result.test_error < 0.1 < 0.3 < min(score.test_error for score in result.scores[:-1])
    mistakes = result.confusion.sum() - result.confusion.trace()
    assert_allclose(result.best.interval, binomtest(mistakes, 200).proportion_ci())
    other = classify(train, (1e3 * test[0][:50], test[1][50:100]), jobs=2, width=16)
    assert [score.cv_error for score in other.scores] == [score.cv_error for score in result.scores]
    assert_array_equal(other.model.decision_function(X), result.model.decision_function(X))


def test_the_kept_model_can_be_saved_and_fitted_again(rng, tmp_path):
    X, y = blobs(rng, [30, 30])
    sigsift.save(classify((X, y), models="ridge", alphas=3.0).model, tmp_path / "m")
    sigsift.save(refitted := clone(sigsift.load(tmp_path / "m")).fit(X, y), tmp_path / "m")
    assert refitted.classifier_.alpha_ == 3


def test_sorted_labels_with_rare_classes(rng):
    result = classify(blobs(rng, [100, 100, 4, 1], gap=5), width=8)
    assert result.confusion.sum(axis=1).tolist() == [25, 25, 1, 0]
    assert result.test_error < 0.05
    assert "too few to learn or to validate: 2, 3" in result.notes[0]


@pytest.mark.parametrize("counts", [[1, 1], [1, 6], [10, 10]])
def test_fewer_rows_than_columns(counts, rng):
    result = classify(blobs(rng, counts, 300, gap=0), holdout=0, width=4)
    assert (result.test_error, result.leaks, result.confusion.sum()) == (None, [], sum(counts))


def test_noise_is_not_learnt_from_copies_of_rows(rng):
    X, y = blobs(rng, [60, 60], 150, gap=0)
    result = classify((np.tile(X, (3, 1)), np.tile(y, 3)), models=QUICK)
    assert min(result.test_error, result.best.cv_error) > 0.25
    assert not result.leaks


def test_rows_that_are_equal_by_chance_are_not_kept_together(rng):
    X = rng.integers(0, 2, (400, 2))
    assert classify((X, X[:, 0] & X[:, 1]), models=QUICK).test_error == 0


def test_one_wild_value_does_not_outvote_the_other_columns(rng):
    X, y = blobs(rng, [200, 200], gap=6)
    wild = X.copy()
    wild[:, 3] = rng.choice([-1e6, 1e6], 400)
    assert classify((X, y), (wild, y), models="ridge").test_error < 0.01


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, u: 1.7e9 + y + u / 2,
        lambda y, u: np.array([5, -2, 9])[y],
        lambda y, u: (y + (u < 0.01)) % 3,
        lambda y, u: np.where((y == 0) & (u < 0.5), 3, y) + u,
        lambda y, u: y + 3 * np.floor(5 * u),
    ],
)
def test_the_audit_names_a_leaking_column(leak, rng):
    X, y = blobs(rng, [300, 100, 200])
    assert leaking_columns(X, y) == []
    X[:, 2] = leak(y, rng.random(600))
    assert [found.column for found in leaking_columns(X, y)] == [2]


def test_the_audit_is_not_fooled_by_imbalance_ties_or_chance(rng):
    assert leaking_columns(*blobs(rng, [995, 5], gap=1)) == []
    assert leaking_columns(np.zeros((100, 1)), np.arange(100) // 50) == []
    assert not any(leaking_columns(*blobs(rng, [4, 4], 200, gap=0)) for _ in range(5))
    words = np.array([["a", "b", "c", "d"] * 25], object).T
    assert leaking_columns(words, np.arange(100) % 2)[0].accuracy == 1


def test_the_audit_names_shared_rows(rng):
    X, y = blobs(rng, [50, 50])
    assert shared_rows([[0.0, 1], [2, 3]], [[2, 3], [-0.0, 1], [0, 3]]).tolist() == [1, 0, -1]
    (leak,) = classify((X[:70], y[:70]), (X[67:], y[67:]), models=QUICK).leaks
    assert (leak["kind"], leak["test_rows"], leak["training_rows"]) == (
        "shared rows",
        [1, 2, 3],
        [68, 69, 70],
    )


def test_a_table_with_text_from_file_to_prediction(run):
    facts = run("classify t.csv --target KIND --width 8 --save m --plot p.svg --json")
    assert (facts["classes"], facts["leaks"]) == (["=yes $a$", "none"], [])
    assert facts["test_error"] < 0.05
    assert "column id only names the rows" in facts["notes"][0]
    assert "classes: =yes $a$, none" in run("info m")
    write("new.csv", ["colour", "x"], [("BLUE", 0.2), ("red", 0.2), ("green", 2)])
    run("predict m new.csv -o out.csv")
    assert Path("out.csv").read_text().splitlines() == ["kind", "none", "'=yes $a$", "'=yes $a$"]


def test_a_test_table_in_another_order_and_spelling(run):
    write(
        "u.csv",
        ["Colour", "kind", "x"],
        [("blue", "NONE.", 0.21), ("red", "other", 0.22), ("red", "none", "")],
    )
    out = run("classify t.csv --target kind --test u.csv --model svm")
    for words in "2 test rows", "50.00%", "read 'NONE.' as 'none'", "test classes other", "missing values":
        assert words in out


def test_words_among_numeric_labels(run, rng):
    X, y = blobs(rng, [20, 20, 20], 3)
    labels = np.array(["none", "1", "2"], object)[y]
    write("u.csv", "abck", np.column_stack([X, labels]))
    assert run("classify u.csv --model ridge --json")["classes"] == ["1", "2", "none"]
    labels[:20], labels[30] = "0", "1o"
    write("u.csv", "abck", np.column_stack([X, labels]))
    assert "line 32, column 3 (k): '1o'" in run("classify u.csv --model ridge", 2)


def test_measurements_in_the_last_column_are_not_taken_for_classes(run):
    write("u.csv", "kab", [(i % 2, i % 7, i % 15 / 10) for i in range(90)])
    assert "column b has 15 different values" in run("classify u.csv", 2)
    assert "15 classes in column b" in run("classify u.csv --target b --model ridge")


def test_numbers_with_units_are_not_taken_for_categories(run):
    write("u.csv", "abk", [(f"{i % 15 / 10} cm", i % 7, i % 2) for i in range(90)])
    rows = gather("u.csv", None, None, None)
    assert not rows.text and list(rows.X[:3, 0]) == [0, 0.1, 0.2]


def test_many_whole_numbers_are_classes_only_if_they_look_like_codes(run):
    write("u.csv", ["x", "age"], [(i % 7, 20 + i % 30) for i in range(90)])
    assert "column age has 30 different values" in run("classify u.csv", 2)
    write("u.csv", "xy", [(i % 7, 1 + i % 30) for i in range(90)])
    assert len(set(gather("u.csv", None, None, None).y)) == 30


def test_a_column_of_rare_remarks_costs_no_rows(run, rng):
    X, y = blobs(rng, [20, 20], 2)
    write("u.csv", ["a", "b", "remark", "k"], zip(*X.T, ["odd", *[""] * 9] * 4, y, strict=True))
    facts = run("classify u.csv --model ridge --json")
    assert facts["n_train"] + facts["n_test"] == 40
    assert "column remark is missing in most rows" in facts["notes"][0]


def test_tables_without_headers_must_have_the_same_columns(run, rng):
    rows = np.column_stack(blobs(rng, [20, 20], 2))
    np.savetxt("u.txt", rows)
    np.savetxt("v.txt", rows[:, [0, 1, 2, 2]])
    assert "v.txt: has 4 columns, but u.txt has 3" in run("classify u.txt --test v.txt", 2)


def test_a_tie_on_a_class_of_one_row_keeps_a_model_that_finds_it(rng):
    result = classify(blobs(rng, [8, 1], gap=9), blobs(rng, [20, 20], gap=9), models="svm,ridge,hinge")
    assert (result.best.name, result.ties, result.test_error) == ("hinge", ["svm", "ridge"], 0)


def test_labels_that_are_python_numbers_stay_numbers(rng):
    X, y = blobs(rng, [9, 9], gap=9)
    assert classify((X, y.astype(object)), models="ridge").model.score(X, y) == 1


def test_the_command_resumes_and_extends_a_checkpoint(run):
    words = "classify t.csv --target kind --model network,svm --width 4 --json"
    assert "not converged" in run(f"{words} --checkpoint c --steps 5")["notes"][-1]
    more = f"{words} --steps 9000 --restarts 2"
    assert run(f"{more} --checkpoint c") == run(more)
    assert "other data" in run(f"{more} --checkpoint c --holdout 0.5", 2)
    assert "other settings" in run(f"{more} --checkpoint c --cost 3", 2)
    assert "also an input" in run(f"{more} --checkpoint t.csv", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target x", "too many for classes"),
        ("--target size", "has no column 'size'"),
        ("--model forest", "choose from"),
        ("--model ridge --rank 2", "rank is not a setting of ridge"),
        ("--model ridge --lambda -1", "positive"),
        ("--holdout 1", "holdout must be"),
        ("--drop x,kind", "no column to learn from"),
        ("--drop colour", "column colour is the target"),
    ],
)
def test_bad_options(options, message, run):
    assert message in run(f"classify t.csv {options} --save m", 2)
    assert not Path("m").exists()


def test_bad_arrays(rng):
    X, y = blobs(rng, [9, 9])
    cases = {"in every row": [(X, 0 * y)], "no column varies": [(0 * X, y)], "NaN": [(X * np.nan, y)]}
    cases["not a ndarray"] = [X]
    for message, arguments in (cases | {"not the training labels": [(X, y), (X, y + 5)]}).items():
        with pytest.raises(InputError, match=message):
            classify(*arguments)


@pytest.mark.parametrize(
    ("number", "column", "study"),
    [
        (3, 52, [1.78, 2.62, 2.34, 2.22, 4.56]),
        (4, 16, [3.25, 3.52, 7.76, 6.7, 4.41]),
        (5, 16, [8.61, 9.97, 13.93, 13.93, 4.68]),
    ],
)
def test_the_public_drone_tables(number, column, study, data):
    result = classify(*(f"{data}/uav/pub_dataset{number}.mat:data_{part}" for part in ("tr", "te")))
    errors = {score.name: 100 * score.test_error for score in result.scores}
    assert result.test_error <= 0.001
    assert np.less_equal(
        [errors[name] for name in ("least-squares", "ridge", "hinge", "svm", "network")], study
    ).all()
    assert column in [leak.get("column") for leak in result.leaks]
