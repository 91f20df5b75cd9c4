"""Text and numbers as spreadsheets write them, read a column at a time with Apache Arrow.

A number may be 1,234.5 or 1.234,5 or 1 234,5, with a currency or a unit.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "?")
MISSING_NUMBER = (*MISSING, "none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}")
"""In a column of text, these further spellings may well be categories."""
MARKS = {"point": ".", "comma": ","}
_VISIBLE_ASCII = bytes(range(ord("!"), ord("~") + 1))
_EXPONENT = r"(?:[eE][-+]?\d+)?"


def raw_bytes(cells: pa.Array) -> bytes:
    """The cells' text end to end, which is far quicker to search than cell by cell.

    For a slice it holds the cells around it too.
    """
    return bytes(cells.buffers()[2] or b"")


def tidy(cells: pa.Array) -> pa.Array:
    """Remove the differences that no one can see: spacing, control codes and Unicode forms."""
    if not raw_bytes(cells).translate(None, _VISIBLE_ASCII):
        return cells
    cells = pc.ascii_trim_whitespace(cells)
    if not raw_bytes(cells).translate(None, _VISIBLE_ASCII + b" ") and b"  " not in raw_bytes(
        cells
    ):
        return cells
    distinct = cells.dictionary_encode()
    text = pc.utf8_normalize(distinct.dictionary, "NFC")
    text = pc.replace_substring_regex(text, "[\u200b\ufeff\ufffe\uffff]", "")
    text = pc.replace_substring_regex(text, r"[\pZ\p{Cc}]+", " ")
    return pc.ascii_trim_whitespace(text).take(distinct.indices)


def tidy_texts(texts: list[str]) -> list[str]:
    return tidy(
        pa.array([text.encode(errors="replace") for text in texts], pa.string())
    ).to_pylist()


def mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def is_one_of(cells: pa.Array, spellings: tuple[str, ...]) -> np.ndarray:
    """(N,) bool, in any letter case."""
    return mask(pc.is_in(pc.ascii_lower(cells), pa.array(spellings)))


def _number_pattern(decimal: str) -> str:
    mark, other = ("[.]", ",") if decimal == "point" else (",", "[.]")
    separators = (other, " ", "['\N{RIGHT SINGLE QUOTATION MARK}]")
    grouped = "|".join(rf"[1-9]\d{{0,2}}{each}(?:\d{{2,3}}{each})*\d{{3}}" for each in separators)
    sign = "[-+\N{MINUS SIGN}]?"
    letter = r"[^ -#&-@\[-`{-~]"  # Also %, $ and all beyond ASCII.
    return (
        rf"^(?P<prefix>\(?{sign}[$€£¥]? ?{sign})"
        rf"(?P<digits>(?:(?:{grouped}|\d+)(?:{mark}\d*)?|{mark}\d+){_EXPONENT})"
        rf"(?P<suffix>(?: ?(?:{letter}[^\d ]*(?:m[23])?|m[23]))?\)?)$"
    )


def count_numbers(cells: pa.Array, decimal: str) -> int:
    """How many cells have the form of a number with this decimal mark."""
    if (values := _plain_numbers(cells, decimal)) is not None:
        return int(np.count_nonzero(~np.isnan(values)))
    texts, counts = cells.value_counts().flatten()
    is_number = pc.match_substring_regex(texts, _number_pattern(decimal))
    return int(counts.to_numpy()[mask(is_number)].sum())


def _plain_numbers(cells: pa.Array, decimal: str) -> np.ndarray | None:
    """The values, if each cell is missing or a bare number: Arrow reads those ten times faster."""
    mark = MARKS[decimal]
    allowed = f"0123456789eE+-{mark}".encode()
    if raw_bytes(cells).translate(None, allowed) or pc.min(pc.binary_length(cells)).as_py() == 0:
        cells = pc.if_else(is_one_of(cells, MISSING_NUMBER), None, cells)
        if raw_bytes(cells).translate(None, allowed):
            return None
    try:
        return _to_floats(cells, mark)
    except pa.ArrowInvalid:
        return None


def read_numbers(cells: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Each cell's value (NaN if it is no number) and the index of its unit, and the units."""
    mark = MARKS[decimal]
    if (values := _plain_numbers(cells, decimal)) is not None:
        return values, np.zeros(len(cells), np.int32), [""]
    distinct = cells.dictionary_encode()
    parts = pc.extract_regex(distinct.dictionary, _number_pattern(decimal))
    prefix, digits, suffix = parts.flatten()
    for separator in ".,' \N{RIGHT SINGLE QUOTATION MARK}".replace(mark, ""):
        digits = pc.replace_substring(digits, separator, "")
    values = _to_floats(digits, mark)
    around = pc.binary_join_element_wise(prefix, suffix, "").fill_null("").dictionary_encode()
    signs, units = zip(*map(_sign_and_unit, around.dictionary.to_pylist()), strict=True)
    rows, affixes = distinct.indices.to_numpy(), around.indices.to_numpy()
    return (values * np.array(signs)[affixes])[rows], affixes[rows], list(units)


def _to_floats(digits: pa.Array, mark: str) -> np.ndarray:
    digits = digits if mark == "." else pc.replace_substring(digits, mark, ".")
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _sign_and_unit(text: str) -> tuple[float, str]:
    """From what stands before and after a number's digits. Brackets are an accountant's minus."""
    if text.count("(") != text.count(")"):
        return np.nan, ""
    if text.startswith("("):
        text = f"-{text[1:-1]}"
    negative = re.match("[^\\w]*[-\N{MINUS SIGN}]", text)
    unit = re.sub("^([-+\N{MINUS SIGN}]?)([$€£¥]?) ?[-+\N{MINUS SIGN}]?", r"\2", text)
    return -1.0 if negative else 1.0, unit.strip()


def unit_key(unit: str) -> str:
    """The same for spellings of one unit: kg, Kg, kgs and "kg.", but not mW and MW or Mb and MB."""
    key = unit.casefold().removesuffix(".")
    key = key.removesuffix("s") if len(key) > 2 and key[-2].isalpha() else key
    if re.fullmatch("m(w|v|j|pa|hz|wh|ω)|[kmgt]i?b", key):
        return unit[0].replace("K", "k") + key[1:-1] + unit[len(key) - 1]
    return key
