"""The cells of a CSV file: find its separator and its header, and check its rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from depthforest.errors import DepthforestError

MAX_BYTES = 100_000_000
MAX_COLUMNS = 5000
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
_INVISIBLE = re.compile("[\u200b\ufeff\ufffe\uffff]")
_SPACES = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|average):?", re.IGNORECASE)


class Sheet(NamedTuple):
    path: Path
    separator: str
    columns: dict[str, tuple[str, ...]]
    lines: list[int]
    """Where each row is in the file."""
    notes: list[str]
    """What was left out."""

    def name(self, wanted: str) -> str:
        """The column that the user means."""
        alike = [name for name in self.columns if name.casefold() == tidy(wanted).casefold()]
        if tidy(wanted) in alike or len(alike) == 1:
            return tidy(wanted) if tidy(wanted) in alike else alike[0]
        raise _no_such_column(self.path, wanted, list(self.columns))


def tidy(cell: str) -> str:
    """Text as it looks: without the differences that no one can see."""
    if cell.isascii() and cell.isprintable() and " " not in cell:
        return cell
    return _SPACES.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", cell))).strip()


def read_sheet(path: Path, target: str) -> Sheet:
    """The header is the fullest of the first rows that names `target`."""
    text = _read_text(path)
    separator, header_line, header = _find_header(path, text, tidy(target))
    named = [name for name in header if name]
    if len(header) > MAX_COLUMNS:
        raise DepthforestError(f"{path} has over {MAX_COLUMNS} columns; keep fewer")
    if twice := [name for name in named if named.count(name) > 1]:
        raise DepthforestError(f"{path} has two columns named {twice[0]!r}; rename one")

    width = max(index for index, name in enumerate(header) if name) + 1
    lines, rows, notes = [], [], []
    for line, row in _rows(path, text, separator, strict=True):
        if line <= header_line or row == header:
            continue
        if len(row) < width or any(row[len(header) :]):
            cure = (
                "complete or delete it" if len(row) < width else f"quote cells with {separator!r}"
            )
            raise DepthforestError(
                f"{path} line {line} has {len(row)} cells, and the header {width}; {cure}"
            )
        lines.append(line)
        rows.append(row + [""] * (len(header) - len(row)))
    if not rows:
        raise DepthforestError(f"{path} has a header and no rows; add the data")
    for cell, *above in zip(rows[-1], *rows[:-1], strict=False):
        if above and _TOTAL.fullmatch(cell) and cell not in above:
            notes.append(f"Line {lines.pop()} ({cell}) is left out as a row of totals.")
            rows.pop()
            break

    columns = {}
    for index, (name, cells) in enumerate(zip(header, zip(*rows, strict=False), strict=False)):
        if name:
            columns[name] = cells
        elif any(cells):
            notes.append(f"Column {index + 1} has no name and is left out.")
    return Sheet(path, separator, columns, lines, notes)


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DepthforestError(f"{path} is over 100 MB; study a sample of its rows")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DepthforestError(f"cannot read {path}: {error.strerror}; give a CSV file") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise DepthforestError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"')
    return text


def _rows(path: Path, text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, each with its first line."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for row in reader:
            if any(cells := list(map(tidy, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise DepthforestError(f"{path} line {line}: {error}; check its quotes") from error


def _find_header(path: Path, text: str, target: str) -> tuple[str, int, list[str]]:
    options = [
        (separator, line, row)
        for separator in SEPARATORS
        for line, row in islice(_rows(path, text[: 2**22], separator, strict=False), HEADER_WITHIN)
    ]
    options.sort(key=lambda option: -sum(map(bool, option[2])))
    if not options or sum(map(bool, options[0][2])) < 2:
        raise DepthforestError(
            f"{path} holds no table; separate its columns with commas, semicolons or tabs"
        )
    for option in options:
        if target and target.casefold() in map(str.casefold, option[2]):
            return option
    raise _no_such_column(path, target, options[0][2])


def _no_such_column(path: Path, wanted: str, names: list[str]) -> DepthforestError:
    shown = ", ".join(repr(name[:40]) for name in get_close_matches(wanted, names, 1) or names[:20])
    return DepthforestError(f"{path} has no column {wanted!r}; its header has {shown}")
