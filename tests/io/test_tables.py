import gzip

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError
from sigsift.filters import cancel
from sigsift.io import describe, open_signals, read_signal, read_table

VALUES = [1.5, -2.25, 1234.5, 0.0]
CLEAN = "time,Lead I,b\n0.0,1.5,7\n0.004,-2.25,8\n0.008,1234.5,9\n0.012,0,10\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("Lead I", '"Lead I"').replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Recording 12 of 2024\n\n" + CLEAN,
    "padded title": "Recording,,\n,,\n" + CLEAN,
    "metadata": "sep=,\nDevice,ABC\nGain,1000\n" + CLEAN,
    "comments": "# gain 3\n# " + CLEAN + "# end\n",
    "units row": CLEAN.replace("b\n", "b\ns,mV,mV\n"),
    "units in names": CLEAN.replace("Lead I", "Lead I (µV)").replace("time", "Time [s]"),
    "milliseconds": CLEAN.replace("time", "time_ms").replace("0.00", "").replace("0.012", "12"),
    "group row": ",Leads,\n" + CLEAN,
    "empty rows": CLEAN.replace("7\n", "7\n\n  \n,,\n") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "letter case": CLEAN.replace("Lead I", "LEAD I "),
    "typographic minus": CLEAN.replace("-", "−"),
    "fortran exponent": CLEAN.replace("1234.5", "1.2345D+03"),
    "single quotes": CLEAN.replace("time,Lead I,b", "'Elapsed time','Lead I','b'\n'seconds','mV','mV'"),
    "camel case": CLEAN.replace("time", "timeMs").replace("0.00", "").replace("0.012", "12"),
    "epoch milliseconds": CLEAN.replace("\n0.0,", "\n0.000,").replace("\n0.0", "\n17000000000"),
    "dates": CLEAN.replace("time", "when").replace("\n0.", "\n2024-01-02T10:00:00."),
    "labview": CLEAN.replace("time", "X_Value"),
    "a wider block above": "Segment,Trigger,Since,Note\n" + CLEAN,
    "summary rows": CLEAN + "\nMean,3.5,8\nN,4,4\nEnd of file\n",
    "a spoilt time": CLEAN.replace("0.004", "n/a"),
    "both decimal marks": GERMAN.replace("1,5", "1.5"),
    "a longer column": CLEAN + "0.016,,11\n",
    "currency": CLEAN.replace(",1", ",$1").replace("$10", "10").replace("-2", "-$2").replace("2,0,", "2,$0,"),
    "units in cells": "time,Lead I\n0 ms,1.5 V\n4 ms,-2.25 V\n8 ms,1234.5 V\n12 ms,0 V\n",
    "an accountant's minus": CLEAN.replace("-2.25", "(2.25)"),
    "a trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "times of day": CLEAN.replace("\n0.0,", "\n23:59:59.996,")
    .replace("0.004", "0:00:00.000")
    .replace("0.008", "0:00:00.004")
    .replace("0.012", "0:00:00.008"),
    "minutes and seconds": CLEAN.replace("\n0.", "\n0:00."),
    "day-first dates": GERMAN.replace("\n0,", "\n02.01.2024 10:00:00,"),
    "newest first": "\n".join(
        ["when,Lead I,b", *CLEAN.replace("\n0.", "\n1/2/2024 9:00:00.").splitlines()[:0:-1]]
    ),
    "a line a cell": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "a line a cell, padded": CLEAN.replace("\n", ";;\n"),
    "semicolons in text": CLEAN.replace("\n", ",a;b\n").replace("b,a;b", "b,tags"),
    "a repeated header": CLEAN.replace("8\n", "8\ntime,Lead I,b\n"),
    "a typed header": CLEAN.replace(",", "\t").replace("time\tLead I\tb", "time, Lead I, b"),
    "names of two words": CLEAN.replace(",", "   "),
    "arff": "@relation r\n@attribute time real\n@attribute 'Lead I' real\n@attribute b real\n@data"
    + CLEAN[13:],
    "footnotes": CLEAN + "(4 rows)\n* provisional\n",
    "padding": CLEAN + "\x1a\0\0\0",
    "a text column": CLEAN.replace(",7", ',"a, ""b"""').replace(",8", ",x").replace(",9", ","),
}


@pytest.fixture
def table(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return str(tmp_path / "t.csv")

    return write


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("column", ["lead i", "1"])
def test_every_form_gives_the_same_signal(form, column, table):
    values, rate = read_signal(f"{table(FORMS[form])}:{column}")
    assert_array_equal(values, VALUES)
    assert rate == 250


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, table):
    path = table(FORMS["units in names"], encoding)
    assert_array_equal(read_signal(f"{path}:Lead I (µV)")[0], VALUES)
    assert read_signal(f"{path}:time")[0][1] == 0.004


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5\n-2\n3e1\n", [1.5, -2, 30]),
        ("lead II\n1.5\n\n-2\n", [1.5, -2]),
        ("x\n1,5\n-2,25\n", [1.5, -2.25]),
        ("1,5\n-0,25\n3,05\n", [1.5, -0.25, 3.05]),
        ("1.5,-2,3,4,5\n", [1.5, -2, 3, 4, 5]),
        ("0 5\n0.5 -1\n1 7\n", [5, -1, 7]),
        (",0\n0,1.5\n1,2.5\n2,0.5\n", [1.5, 2.5, 0.5]),
        ('"x"\n"1" 4.5\n"2" 2.5\n"3" 0.5\n', [4.5, 2.5, 0.5]),
        ("when,x\n2024-01-02 10:00:00,4\n2024-01-02 10:00:01,5\n", [4, 5]),
        ("Year,x\n1990,$4\n1991,$3\n1992,$5\n", [4, 3, 5]),
        ("Month,x\n2024-03,5%\n2024-02,3%\n2024-01,4%\n", [4, 3, 5]),
        (",Date,x\n0,13/01/2024,5\n1,12/01/2024,3\n2,11/01/2024,4\n", [4, 3, 5]),
        ("z\n1+2i\n-0.5-1e-1i\n3\n", [1 + 2j, -0.5 - 0.1j, 3]),
    ],
)
def test_a_file_with_one_signal_needs_no_name(text, expected, table):
    assert_array_equal(read_signal(table(text))[0], expected)


def test_several_columns_become_channels(table):
    assert_array_equal(read_signal(table(CLEAN) + ":b,1")[0][1], [8, -2.25])


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "", "is empty"),
        ("a,b\n", ":a", "no row of numbers"),
        (CLEAN, "", r"name a column.*1 \(Lead I\), 2 \(b\)"),
        (CLEAN, ":3", "has no column '3'"),
        (CLEAN.replace(",b", ",lead i"), ":LEAD I", "alike"),
        (CLEAN.replace("-2.25", ""), ":1", "line 3, column 1 .*empty"),
        (CLEAN.replace("-2.25", "NaN"), ":1", "line 3.*'NaN'"),
        (CLEAN.replace("1.5", "n/a"), ":1", "line 2.*'n/a'"),
        (CLEAN.replace("1.5", "about 1.5"), ":1", "line 2"),
        (CLEAN.replace("0.0,", "#N/A,"), ":0", "line 2"),
        (CLEAN.replace("1234.5", "1,234.5"), ":1", "line 4 does not have the 3 columns"),
        ("NaN\n1\n2\n", "", "line 1"),
        ("x\nabout 1.5\n2.5\n3.5\n", "", "line 2"),
        ("date,x\n2024-01-01,about 1\n2024-01-02,2\n2024-01-03,3\n", "", "line 2"),
        ("time,x\n0,1 V\n0.5,900 mV\n1,2 V\n", "", "line 2"),
        ("x\n1\n?\n2\n", "", "line 3"),
        ("1 2 3\n4 6\n7 8 9\n1 2 3\n", ":1", "line 2 does not have"),
        ("a\tb\n1,234\t5\n2,500\t6\n", ":a", "decimal comma or a thousands mark"),
        ("Starting logger\n" + "857,574\n527,609\n" * 30 + "51", "", "name a column"),
        ("512,498\n510,505\n513,490\n", "", "name a column"),
    ],
)
def test_doubtful_files_are_refused_with_the_place(text, name, message, table):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read_signal(table(text) + name)


def test_rows_that_are_no_samples_and_samples_that_are_missing(table):
    rows = [f"{i / 500},{i % 7}\n" for i in range(100)]
    assert len(read_signal(table("sec,CH1\n,100\n" + "".join(rows)))[0]) == 100
    (signal,) = open_signals([table("sec,CH1\n" + "".join(rows[:50] + rows[70:]))])
    assert signal.rate == 500 and "missing before line 52" in signal.notes[0]
    assert read_signal(table("Time (min),x\n0,5\n0.5,6\n1,5\n"))[1] == pytest.approx(1 / 30, rel=1e-5)
    assert list(read_signal(table(",0,1\n0,1.5,3\n1,2.5,4\n") + ":0")[0]) == [1.5, 2.5]
    assert list(read_signal(table('"x" "y"\n"101" 4.5 1\n"107" 2.5 1\n') + ":x")[0]) == [4.5, 2.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [('x\n1.5\n""\n2.5\n3\n', "line 3: seems to be a missing"), ("0\n1.5\n2\n2.5\n3\n", "line 1: .*header")],
)
def test_a_doubtful_row_is_refused_when_the_other_signal_shows_it_up(text, message, table):
    with pytest.raises(InputError, match=message):
        cancel(np.arange(4.0), open_signals([table(text)]), n_taps=1)


def test_the_last_row_of_a_file_that_was_cut_off_is_left_out(table):
    (signal,) = open_signals([table("a,b\n" + "1.5e-6,2\n" * 9 + "1.5") + ":a"])
    assert list(signal.read()[:, 0]) == [1.5e-6] * 9 and "line 11: cut off" in signal.notes[0]


def test_other_wrappings(table, tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "t.xls").write_text(FORMS["tabs"])
    np.savetxt(tmp_path / "t.mat", np.column_stack([range(4), VALUES]))
    for path in table(CLEAN.replace("b", "Напряжение"), "cp1251"), *tmp_path.glob("t.*"):
        assert_array_equal(read_signal(f"{path}:1")[0], VALUES)
    rows = "".join(name + f",{value}" * 40 + "\n" for name, value in (("x", 1.5), ("y", 2)))
    assert list(read_signal(table(rows) + ":y")[0]) == [2] * 40


@pytest.mark.parametrize("separator", [",", ";", "\t", "  "])
@pytest.mark.parametrize("text_first", [False, True])
def test_a_long_table_reads_as_it_would_in_one_block(separator, text_first, table, monkeypatch, rng):
    rows = [[f"{rng.normal():.5f}", f"{i % 9:02}", f"w{i % 3}"] for i in range(700)]
    rows[450][0], rows[500][0], rows[550][2], rows[560][2] = "NA", "NaN", '"a b"', '5"'
    rows = [row[:: -1 if text_first else 1] for row in [["x", "code", "word"], *rows]]
    rows[600:600] = [[], ["#remark"], rows[0]]
    path = table("".join(separator.join(row) + "\n" for row in rows))
    monkeypatch.setattr("sigsift.io.text._BLOCK", 500)
    fast = read_table(path)
    monkeypatch.setattr("sigsift.io.tables.SAMPLE_ROWS", 1000)
    slow = read_table(path)
    assert len(fast) == 700 and fast.notes == slow.notes and list(fast.lines) == list(slow.lines)
    for name in slow.names:
        assert_array_equal(fast[name], slow[name])
        assert_array_equal(fast.as_text(name)[name], slow.as_text(name)[name])


@pytest.mark.parametrize("cell", ["", "nan", "inf", "1.o", "1,5"])
def test_a_fault_far_down_is_refused_with_its_line(cell, table):
    with pytest.raises(InputError, match="line 502"):
        read_signal(table("a,b\n" + "1.5,2\n" * 500 + f"{cell},2\n3,4\n") + ":a")


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "b.xlsx"
    book.active.append(["Only notes"])
    for name, factor in ("Rest", 1), ("Walk", 2):
        sheet = book.create_sheet(name)
        for row in [
            [],
            ["A title"],
            [],
            ["time", f"x{factor}"],
            *([i / 4, v * factor] for i, v in enumerate(VALUES)),
        ]:
            sheet.append(row)
    book.save(path)
    for name in ("x2", "walk", "Walk:1"):
        values, rate = read_signal(f"{path}:{name}")
        assert_allclose(values / 2, VALUES)
        assert rate == 4
    with pytest.raises(InputError, match=r"name a sheet.*Rest, Walk"):
        read_signal(f"{path}:1")


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("tables/Concrete_Data.xls", [1030, 9]),
        ("tables/Concrete_Data.csv", [1030, 9]),
        ("tables/ENB2012_data.xlsx", [768, 10]),
        ("tables/auto-mpg.data", [398, 9]),
        ("tables/yacht_hydrodynamics.data", [308, 7]),
        ("ecg/FOETAL_ECG.dat", [2500, 9]),
        ("nist/Norris.dat", [36, 2]),
    ],
)
def test_public_tables(name, shape, data):
    assert describe(data / name)["contents"][0]["shape"] == shape
