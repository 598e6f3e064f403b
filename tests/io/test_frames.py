import numpy as np
import openpyxl
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sigsift import InputError
from sigsift.io import describe, read_table, write_table
from sigsift.io.equations import read_equations
from sigsift.io.images import read_image

CARS = (
    'Id,MPG,Power (hp),make\n1,18.5,130,ford\n2,15,?,"alfa, romeo"\n3,,150,None\n4,16,140,NA\n5,17,90,ford\n'
)


@pytest.fixture
def file(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return str(tmp_path / name)

    return write


def rows(line, count=30):
    return "".join(f"{line(i)}\n" for i in range(count))


@pytest.mark.parametrize(
    "text",
    [CARS, "Cars of 1970\n\n" + CARS + ",,,\n", CARS.replace(",", ";").replace("; ", ", ").replace(".", ",")],
)
def test_numbers_text_and_missing_values(text, file):
    table = read_table(file(text))
    assert table.names == ["Id", "MPG", "Power (hp)", "make"] and table.identifiers() == ["Id"]
    assert_array_equal(table["mpg"], [18.5, 15, np.nan, 16, 17])
    assert list(table[-1]) == ["ford", "alfa, romeo", "None", None, "ford"]
    assert table.complete().to_polars().rows() == [(1, 18.5, 130, "ford"), (5, 17, 90, "ford")]


def test_incomplete_rows_are_counted_with_their_cause(file):
    whole = read_table(file(CARS)).drop("make").complete()
    assert whole.n_dropped == 2 and list(whole.lines) == [2, 5, 6]
    assert (
        "2 of 5 rows" in whole.notes[0]
        and "1 in column MPG, 1 in column Power (hp) (lines 3, 4)" in whole.notes[0]
    )


def test_choosing_columns(file):
    table = read_table(file(CARS))
    assert (
        table.choose("POWER,0-1") == ["Power (hp)", "Id", "MPG"] == read_table(file(CARS) + ":2,id,1").names
    )
    assert table.drop(0).choose(1) == ["MPG"] and list(table.as_text("mpg").take([0, 1])[1]) == ["18.5", "15"]
    with pytest.raises(InputError, match=r"no column 'kw'; it has 0 \(Id\), 1 \(MPG\)"):
        table.select("kw")
    with pytest.raises(InputError, match="column make holds text such as 'ford'"):
        table.numbers()


@pytest.mark.parametrize("typo", ["1.o", "abc", "inf", "#DIV/0!"])
@pytest.mark.parametrize("row", [0, 5])
def test_a_typo_among_numbers_is_an_error_but_only_in_a_column_that_is_used(typo, row, file):
    table = read_table(file("a,b,c\n" + rows(lambda i: f"{i},{typo if i == row else i % 3},u")))
    assert len(table["a"]) == 30
    with pytest.raises(InputError, match=f"line {row + 2}, column 1 .*{typo}"):
        table.complete()


@pytest.mark.parametrize(
    ("header", "line", "first"),
    [
        ("cap,odor", lambda i: f"{'xyz'[i % 3]},{'ab'[i % 2]}", ("x", "a")),
        ("", lambda i: f"{'xyz'[i % 3]},{'ab'[i % 2]}", ("x", "a")),
        ("ok,x", lambda i: f"{'yn'[i % 2]},{i}", ("y", 0)),
        ("x,doors,c", lambda i: f"a,{['5more', 3, 4, 2][i % 4]},u", ("a", "5more", "u")),
        ("a,b,c", lambda i: f"{i or ''},{i or '-'},{'u' if i else 'x'}", (None, None, "x")),
        ("", lambda i: f"{i},7,{'' if i % 5 else 3}", (0, 7, 3)),
        ("label,400,410,420", lambda i: f"{'ab'[i % 2]},{i},5,2", ("a", 0, 5, 2)),
        ("0,1,2,target", lambda i: f"{i},7,5,{i % 2}", (0, 7, 5, 0)),
        ("share,price", lambda i: f'{i}%,"$1,20{i % 9}.50"', (0, 1200.5)),
        ("x,note", lambda i: f'{i},"two\nlines"', (0, "two lines")),
        ("x,name", lambda i: f"{i},cafe\u0301", (0, "café")),
    ],
)
def test_no_row_is_lost_and_no_header_is_taken_for_one(header, line, first, file):
    table = read_table(path := file(f"{header}\n{rows(line)}"))
    assert len(table) == 30 and table.to_polars().fill_nan(None).row(0) == first
    assert table.names == (header.split(",") if header else [str(i) for i in range(len(first))])
    assert describe(path)["kind"] == "table"


def test_a_summary_row_is_left_out_with_a_note(file):
    table = read_table(file("g,x\n" + rows(lambda i: f"{'ab'[i % 2]},{i}") + "Total,435\n"))
    assert len(table) == 30 and "line 32: 'Total'" in table.notes[0]


def test_identifiers(file):
    header = ",No,year,patient_id,group id,name,kind\n"
    table = read_table(file(header + rows(lambda i: f"{i},{i + 1},{1950 + i},{7 * i},{i % 3},n{i},k{i % 4}")))
    assert table.identifiers() == ["0", "No", "patient_id", "name"]


def test_a_matrix_keeps_its_orientation(file, tmp_path, rng):
    wide = rng.random((2, 300))
    np.save(tmp_path / "a.npy", wide)
    np.savez(tmp_path / "a.npz", x=wide, y=[1, 2])
    np.savetxt(tmp_path / "a.txt", wide)
    scipy.io.savemat(tmp_path / "a.mat", {"x": wide, "y": [1, 2]})
    for name in "a.npy", "a.npz:x", "a.txt", "a.mat:X":
        assert_array_equal(read_table(tmp_path / name).numbers(), wide)
    assert_array_equal(read_table(tmp_path / "a.mat:x:3-4").numbers(), wide[:, 3:5])
    with pytest.raises(InputError, match=r"name a numeric array.*x, y"):
        read_table(tmp_path / "a.mat")


def test_vectors_of_one_length_are_a_table(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"x": [1, 2, 3], "y": [4, 5, 6], "fs": 8})
    assert read_table(tmp_path / "a.mat").to_polars().to_dict(as_series=False) == {
        "x": [1, 2, 3],
        "y": [4, 5, 6],
    }


def test_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("Cars"):
        for row in [["x", "make"], [1.25, "a"], [None, "b"], [3, sheet.title]]:
            sheet.append(row)
    book.save(tmp_path / "b.xlsx")
    assert read_table(tmp_path / "b.xlsx:cars").complete().to_polars().rows() == [(1.25, "a"), (3, "Cars")]
    with pytest.raises(InputError, match="name a sheet"):
        read_table(tmp_path / "b.xlsx")


@pytest.mark.parametrize(
    ("name", "shape", "dropped", "last"),
    [
        ("tables/auto-mpg.data", (392, 9), 6, "car_name"),
        ("tables/wage1.csv", (526, 24), 0, "tenursq"),
        ("tables/winequality-red.csv", (1599, 12), 0, "quality"),
        ("tables/ENB2012_data.xlsx", (768, 10), 0, "Y2"),
        ("nist/NoInt2.dat", (3, 2), 0, "x"),
        ("nist/Longley.dat", (16, 7), 0, "x6"),
        ("uav/pub_dataset6.mat:data_tr", (7, 19), 0, "18"),
        ("uav/v73/pub_dataset6.mat:data_tr", (7, 19), 0, "18"),
    ],
)
def test_public_files(name, shape, dropped, last, data):
    table = read_table(data / name).complete()
    assert (table.to_polars().shape, table.n_dropped, table.names[-1]) == (shape, dropped, last)


def test_written_text_is_no_formula_and_reads_back(tmp_path):
    columns = {"=name": np.array(["=1+1", None, "@a", "-1"], object), "y": np.array([0.1, np.nan, -2, 1 / 3])}
    write_table(tmp_path / "t.csv", columns)
    assert (tmp_path / "t.csv").read_text().splitlines()[:4] == ["'=name,y", "'=1+1,0.1", "NA,NA", "'@a,-2.0"]
    table = read_table(tmp_path / "t.csv").as_text(0)
    for name, values in columns.items():
        assert_array_equal(table[name], values)
    write_table(tmp_path / "t.mat", columns)
    assert_array_equal(read_table(tmp_path / "t.mat:y")[0], columns["y"])
    with pytest.raises(InputError, match="only numbers"):
        write_table(tmp_path / "t.npy", columns)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.csv", "t.mat"]


def test_the_sides_of_an_equation_stay_in_step(file):
    given = read_equations(
        file("a,b\n1,2\nNA,4\n5,6\n7,8\n"), file("1,2,NaN,4\n", "y.csv"), None, file("1\n2\n3\n4\n", "c")
    )
    assert (given.A.tolist(), list(given.y), list(given.noise_cov[:, 0])) == (
        [[1, 2], [7, 8]],
        [1, 4],
        [1, 4],
    )
    with pytest.raises(InputError, match=r"t.csv, line 3: seems to be a missing value"):
        read_equations(file("a\n1\n\n3\n4\n5\n"), file("y\n1\n2\n3\n\n5\n", "y.csv"))
    with pytest.raises(InputError, match=r"has 3 rows, but .* has 2 rows and 3 columns"):
        read_equations(file("1,2,3\n4,5,6\n"), file("1\n2\n3\n", "y.csv"))


def test_y_is_no_column_of_a_unless_it_is_named(file, tmp_path, monkeypatch):
    path = file("x,w,y\n1,2,3\n4,5,7\n")
    monkeypatch.chdir(tmp_path)
    assert read_equations(path, "t.csv:y", "t.csv:w").names == ["x"]
    assert read_equations("t.csv:x,w", "t.csv:y", "t.csv:w").names == ["x", "w"]


@pytest.mark.parametrize("form", ["grey", "deep", "clear", "turned"])
def test_a_picture_is_read_upright_from_black_to_white(form, tmp_path):
    levels, exif = np.kron([[0, 1], [0.4, 1]], np.ones((4, 4))), Image.Exif()
    grey = (255 * levels).astype("u1")
    pixels = {
        "deep": (4000 * levels).astype("u2"),
        "clear": np.dstack([0 * grey, 255 - grey]),
        "turned": np.rot90(grey),
    }
    exif[0x0112] = 6 if form == "turned" else 1
    Image.fromarray(pixels.get(form, np.pad(grey, ((0, 0), (2, 2)), "edge"))).save(
        tmp_path / "p.png", exif=exif
    )
    assert_allclose(read_image(tmp_path / "p.png", 8), levels, atol=0.01)
