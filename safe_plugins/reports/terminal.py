"""The console. Everything reaches it as `Text`, so nothing is ever read as markup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from safe_plugins.reports.messages import printable


def styled(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style)


def columns(rows: Sequence[Sequence[Text]], indent: int = 2) -> Iterator[Text]:
    """Aligned rows. Unlike a table's, no cell is ever cut short or wrapped."""
    widths: dict[int, int] = {}
    for row in rows:
        for index, cell in enumerate(row[:-1]):
            widths[index] = max(widths.get(index, 0), cell_len(cell.plain))
    for row in rows:
        line = Text(" " * indent)
        for index, cell in enumerate(row):
            line.append_text(cell)
            if widths.get(index):
                line.append(" " * (widths[index] - cell_len(cell.plain) + 2))
        line.rstrip()
        yield line


def show(lines: Iterable[Text], *, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(Text("\n").join(lines))
