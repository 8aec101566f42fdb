"""The one reader of tables: numbers as people write them, and ids and labels as written."""

import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from montecontrol.core import InputError
from montecontrol.support.tabular import parsing
from montecontrol.support.tabular.columns import factorize, factorize_rows
from montecontrol.support.tabular.csv_files import SAMPLE_ROWS
from montecontrol.support.tabular.matrices import read_matrix
from montecontrol.support.tabular.reader import open_table


def column(source, kind, **others):
    """Column x of a CSV file with this text, or of another source."""
    if isinstance(source, str):
        Path("table.csv").write_text(source, "utf-8")
        source = "table.csv"
    return open_table(source, ["x", "y"]).read({"x": kind} | others)["x"]


def labels(source, kind="label", **others):
    codes, values = column(source, kind, **others).labels()
    return values[codes].tolist()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1/3", "-3/4"], [1 / 3, -0.75]),
        (["1 000", "12\N{NARROW NO-BREAK SPACE}500", "1'000"], [1000, 12500, 1000]),
        (["1.250", "0,5"], [1250, 0.5]),
        (["1.250", "0.5"], [1.25, 0.5]),
        (["1,250", "2,000,000"], [1250, 2e6]),
        (["12,5 %", "\N{MINUS SIGN}2e3"], [0.125, -2000]),
        (["TRUE", "no"], [1, 0]),
    ],
)
def test_columns_and_matrices_agree_on_numbers(cells, numbers):
    rows = "".join(f"{cell};0\n" for cell in cells)
    assert column(f"x;y\n{rows}", "number").numbers().tolist() == numbers
    Path("matrix.csv").write_text(rows, "utf-8")
    assert read_matrix(Path("matrix.csv"))[:, 0].tolist() == numbers


@pytest.mark.parametrize("cell", ["1.250", "1,250"])
def test_an_ambiguous_number_is_refused_until_its_mark_is_declared(cell):
    text = f"x;y\n800;1\n{cell};2\n"
    for read in (lambda: column(text, "number").numbers(), lambda: read_matrix(Path("table.csv"))):
        with pytest.raises(InputError, match=rf"row 3, .*'{cell}'.*decimal=,"):
            read()
    for mark in ".,":
        value = 1.25 if mark in cell else 1250
        assert column(f"decimal={mark}\n{text}", "number").numbers()[1] == value
        assert read_matrix(Path("table.csv"))[1, 0] == value


def test_a_label_does_not_show_the_decimal_mark():
    with pytest.raises(InputError, match="decimal="):
        column("x;y\n1.250;7.1\n", "number", y="label").numbers()
    assert labels("x;y\n7.1;2,5\n", y="number") == ["7.1"]


@pytest.mark.parametrize("cell", ["1_0", "1,00,0", "1.2.3", "1/0", "%", "-", "1e", "0x10"])
def test_what_is_no_number(cell):
    with pytest.raises(InputError, match="row 3, column 'x': a finite number"):
        column(f"x;y\n0.5;0\n{cell};0\n", "number").numbers()


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([",", " ", "'", ""]))
def test_any_float_comes_back(number, thousands):
    text = f"{number:,}".replace(",", thousands)
    assert parsing.parse_number(text) == number
    assert parsing.parse_number(text.translate(str.maketrans(".,", ",.")), ",") == number


@given(st.text("a =+-@'"))
def test_escaped_text_comes_back(text):
    assert parsing.clean_text(parsing.escape_text(text)) == text.strip()
    assert not parsing.escape_text(text).lstrip().startswith(tuple("=+-@"))


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-(2**62), 2**62)), min_size=1))
def test_factorizing_is_numpys_unique(rows):
    parts = [factorize(values) for values in np.array(rows).T]
    codes, distinct = factorize_rows([part.codes for part in parts], len(rows))
    values = np.transpose([part.values[it] for part, it in zip(parts, distinct.T, strict=True)])
    assert np.array_equal(values, np.unique(rows, axis=0)) and np.array_equal(values[codes], rows)


@pytest.mark.parametrize("written", [["3.1", "3.10", "3.9"], ["7", "007"], ["250.0", "250.00"]])
def test_labels_that_would_merge_stay_as_written(written):
    text = "x\n" + "\n".join(written)
    with pytest.warns(UserWarning, match=r"types=.*kept as text"):
        assert labels(text) == written
    assert labels(text, "text") == written
    assert labels(text, "number") == list(map(float, written))
    assert len(set(column(text, "text").ids())) == len(written)


def test_what_labels_are():
    assert labels("x\n4\n4.0\n-0.0\n0.0\n4.5") == [4, 4, 0, 0, 4.5]
    assert labels('x,y\n"1,1",0\n"2,3",0') == ["1,1", "2,3"]
    assert labels("x;y\n1,1;0\n2,3;0") == [1.1, 2.3]
    assert labels("x\n3/4\n1/2\n1\nno") == ["3/4", "1/2", "1", "no"]
    assert len(set(column("x\ntrue\nyes\n1\n1e0", "text").ids())) == 4
    assert labels("x\nTrue\nFALSE") == [True, False]
    with pytest.raises(InputError, match=r"row 42, .*one number but two labels"):
        labels("x\n" + "".join(f"{n}.5\n" for n in range(40)) + "3.50")
    with pytest.raises(InputError, match=r"row 4, .*a number is needed, not '2\.5 kg'.*types="):
        labels("x\n1.5\n3\n2.5 kg")


def test_long_ids_do_not_merge():
    ids = [2**62 + 1, 2**62, 2**62 + 1]
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(pa.table({"x": [*ids, None]}), "gap.parquet")
    parquet.write_table(pa.table({"x": list(map(Decimal, ids))}), "decimal.parquet")
    text = "x\n" + "\n".join(map(str, ids))
    for source in (text, Path("gap.parquet"), Path("decimal.parquet"), pd.DataFrame({"x": ids})):
        assert factorize(column(source, "text").ids()).codes.tolist() == [1, 0, 1]
        assert list(map(int, labels(source))) == ids
    with pytest.raises(InputError, match="too long for a float"):
        column(pd.DataFrame({"x": np.array(ids, float)}), "text").ids()


def test_ids_have_one_order_whichever_comes_first():
    for written in (["x", "10", "9"], ["10", "9", "x"]):
        ids = column("x\n" + "\n".join(written), "text").ids()
        assert [written[row] for row in ids.argsort()] == ["9", "10", "x"]


ROWS = SAMPLE_ROWS + 10


@pytest.mark.parametrize(
    "last", ["12", "012", "-12", "12.10", "a", str(2**63 - 1), str(2**63), "9" * 25]
)
def test_an_id_below_the_first_rows_is_still_as_written(last):
    written = [*map(str, range(ROWS)), last]
    codes, texts = column("x,y\n" + ",0\n".join(written) + ",0\n,\n", "text").texts()
    assert texts[codes].tolist() == written


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(("last", "value"), [("7", 7), ("1/4", 0.25), ("1 000", 1000)])
def test_measurements_below_the_first_rows(mark, last, value):
    numbers = [n / 8 - 100 for n in range(ROWS)]
    text = "x;y\n" + "".join(f"{number};0\n" for number in numbers).replace(".", mark)
    assert column(f"{text}{last};0\n\n", "number").numbers().tolist() == [*numbers, value]
    assert labels(text) == numbers


@pytest.mark.parametrize(
    ("last", "message"),
    [("1.250;0", "decimal="), (";0", "not a blank"), ("1;2;3", "more entries than its header")],
)
def test_a_fault_below_the_first_rows(last, message):
    text = "x;y\n" + "".join(f"{number};0\n" for number in range(ROWS))
    with pytest.raises(InputError, match=message):
        column(text + last, "number", y="label").numbers()


def test_long_files_are_read_exactly_and_strictly():
    """Older versions of pandas round, and do not count the cells of a chunk's first row."""
    numbers = np.random.default_rng(3).normal(size=ROWS).tolist()
    assert column("x\n" + "\n".join(map(str, numbers)), "number").numbers().tolist() == numbers
    with pytest.raises(InputError, match="more entries than its header"):
        column("x,y,z,w\n" + "1,2,3,4\n" * 2**17 + "1,2,3,4,5\n1,2,3,4\n", "number")


def test_a_matrix_does_not_lose_an_empty_column():
    Path("matrix.csv").write_text("state,wait,cut\n0,1,\n1,2,\n")
    with pytest.raises(InputError, match=r"matrix.csv, row 2, column 3: .* not a blank"):
        read_matrix(Path("matrix.csv"))


def test_parquet_names_its_extra(monkeypatch):
    Path("table.parquet").touch()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="parquet extra"):
        column(Path("table.parquet"), "text")
