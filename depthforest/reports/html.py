"""A self-contained HTML page, which loads nothing and runs nothing. All text is escaped here."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2530; background: white;
  max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin: 2.5rem 0 0.3rem; font-size: 1.25rem }
h3 { margin: 1.8rem 0 0.3rem; font-size: 1.05rem }
h2, h3 { break-after: avoid }
img { max-width: 100%; display: block }
.table { overflow-x: auto; margin: 0.5rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: 0.2rem 1.2rem 0.2rem 0; border-bottom: 1px solid #dde1e6 }
th { vertical-align: bottom }
summary { cursor: pointer; color: #2467a8 }
</style>"""


def document(title: str, parts: Iterable[str]) -> str:
    """`parts` are results of the other functions here."""
    return "\n".join([_HEAD, _tag("title", title), heading(title, 1), *parts, "</html>\n"])


def heading(words: str, level: int = 2) -> str:
    return _tag(f"h{level}", words)


def paragraph(words: str) -> str:
    return _tag("p", words)


def picture(svg: bytes, description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'


def table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = ["".join(_tag("th", head) for head in heads)]
    lines += ["".join(_tag("td", text(cell)) for cell in row) for row in rows]
    body = "".join(f"<tr>{line}</tr>\n" for line in lines)
    return f'<div class="table"><table>\n{body}</table></div>'


def details(label: str, *parts: str) -> str:
    """Parts that stay folded until their label is clicked."""
    return f"<details>{_tag('summary', label)}{''.join(parts)}</details>"


def text(value: Any) -> str:
    return "none" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _tag(name: str, words: str) -> str:
    return f"<{name}>{escape(words)}</{name}>"
