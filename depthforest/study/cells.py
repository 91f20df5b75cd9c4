"""Numbers as spreadsheets write them: 1,234.5 or 1.234,5 or 1 234,5, with a currency or a unit."""

import re
from collections.abc import Iterable

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "?"])
MISSING_NUMBER = MISSING | {"none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"}
"""In a column of text, the further ones may well be categories."""
MARKS = {"point": ".", "comma": ","}


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    mark, grouping = re.escape(mark), re.escape(grouping + " '\N{RIGHT SINGLE QUOTATION MARK}")
    whole = rf"[1-9]\d{{0,2}}(?P<grouping>[{grouping}])(?:\d{{2,3}}(?P=grouping))*\d{{3}}|\d*"
    return re.compile(
        rf"(?P<sign>[-+]?)(?P<currency>[$€£¥]?) ?(?P<late_sign>-?)(?=(?:{mark})?\d)"
        rf"(?P<whole>{whole})(?:{mark}(?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?"
        r"(?P<unit> ?[%$€£¥]| [^\d ]+|)",
        re.ASCII,
    )


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}


def read_numbers(cells: Iterable[str], decimal: str) -> dict[str, tuple[float, str]]:
    """The value and the unit of each cell that is a number with this decimal mark."""
    numbers = {}
    for cell in cells:
        text = cell.replace("\N{MINUS SIGN}", "-")
        if text[:1] + text[-1:] == "()":  # an accountant's minus
            text = f"-{text[1:-1]}"
        if found := _PATTERNS[decimal].fullmatch(text):
            sign, currency, late_sign, whole, grouping, fraction, exponent, unit = found.groups("")
            value = float(f"0{whole.replace(grouping, '')}.{fraction}{exponent}")
            numbers[cell] = -value if "-" in sign + late_sign else value, currency + unit.strip()
    return numbers
