"""The compiled splitter, against Python's own string methods and `float`."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genarch._ext.fields import Labels, Numbers, Texts, first_rows, split, survey, unify_line_ends

MISSING = ["", "NA", "."]
CELLS = st.sampled_from(MISSING[1:]) | st.text("ACrs0189:-+.e", min_size=1, max_size=30)


def column_of(cells, kind=Numbers):
    return split("".join(f"{cell}\n" for cell in cells).encode(), "\t", 1, MISSING, [(0, kind)])[0]


def texts(rows, *buffers):
    array = pa.Array.from_buffers(pa.string_view(), rows, list(map(pa.py_buffer, buffers)))
    array.validate(full=True)
    return array.to_pylist()


@settings(max_examples=100)
@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=12),
    style=st.sampled_from(["{}\t{}\t{}", "{} ; {};{} ", '"{}",{},"{}"', "  {} \t{}    {} "]),
    copies=st.sampled_from([1, 700]),  # The second fills several tiles.
)
def test_fields_are_those_written(rows, style, copies):
    rows = rows * copies
    text = "".join(style.format(*row) + "\n" for row in rows).encode()
    separator = next((mark for mark in ";," if mark in style), " " if " " in style else "\t")
    assert survey(text) == (len(rows), False)
    for place, cells in enumerate(zip(*rows, strict=True)):
        views, (labels, codes) = split(
            text, separator, 3, MISSING, [(place, Texts), (place, Labels)]
        )
        assert texts(*views) == [None if cell in MISSING else cell for cell in cells]
        assert labels == list(dict.fromkeys(cells))
        assert [labels[code] for code in codes] == list(cells)


@pytest.mark.parametrize("form", ["{!r}", "{:.6g}", "{:+.4E}", "{:.14f}", "{:.0f}", "{:.25g}"])
def test_numbers_round_as_float_does(form):
    rng = np.random.default_rng(0)
    powers = np.append(rng.integers(-8, 17, 8000), rng.integers(-300, 300, 2000))
    cells = [form.format(x) for x in (rng.normal(size=10_000) * 10.0**powers).tolist()]
    cells += ["9007199254740993", "0e-999", ".5", "5.", "-0", "1e999", "0" * 30 + "1"]
    assert column_of(cells)[0].tolist() == [float(cell) for cell in cells]


@settings(max_examples=300)
@given(st.text("019.e-+x/:", max_size=5))
def test_only_numbers_are_read_as_numbers(cell):
    try:
        expected = np.nan if cell in MISSING else float(cell)
    except ValueError:
        expected = None
    found = column_of(["1" * 16, cell])
    np.testing.assert_equal(found and found[0][1], expected)
    assert not found or found[1] == (cell in MISSING)


def test_what_does_not_suit_a_type_is_left_as_text():
    assert column_of(["1e-400"]) is None
    assert column_of(range(20_000), Labels) is None


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize(
    "text", ["a\nb,c,d\n", "a,b,c\nd\n", "a,b\n\n", "#a,b\n", '"a,b"\n', "a,\xe9\n", "a,b", ""]
)
@pytest.mark.parametrize("tidy_rows", [0, 255, 256, 3000])
def test_untidy_text_is_declined(text, separator, tidy_rows):
    text = ("a,b\n" * tidy_rows * bool(text) + text).replace(",", separator)
    assert split(text.encode(), separator, 2, MISSING, [(1, Texts)]) is None


@given(st.binary(max_size=20), st.integers(0, 500))
def test_survey(text, line_feeds):
    text = b"\n" * line_feeds + text
    assert survey(text) == (text.count(b"\n"), b"\0" in text or b"\r" in text)


@given(st.text("a\r\n", max_size=12))
def test_line_ends_are_unified(text):
    data = bytearray(text.encode())
    assert data[: unify_line_ends(data)].decode() == text.replace("\r\n", "\n").replace("\r", "\n")


def test_first_rows():
    assert first_rows(np.array([7, -1, 7, 2, 2, 0], np.int32)).tolist() == [5, 3, 0]
