"""Tables for the manual's pages."""

from __future__ import annotations

from collections.abc import Iterable


def table(heading: list[str], lines: Iterable[list[str]], text_columns: int) -> str:
    """The columns after the first `text_columns` hold figures, and are aligned right."""
    rule = ["---" if column < text_columns else "--:" for column in range(len(heading))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *lines))
