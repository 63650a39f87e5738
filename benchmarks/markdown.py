"""Tables for the manual's pages."""

from __future__ import annotations

from collections.abc import Iterable


def table(heading: list[str], lines: Iterable[list[str]], text_columns: int) -> str:
    """The columns after the first `text_columns` hold figures, and are aligned right."""
    rule = ["---" if column < text_columns else "--:" for column in range(len(heading))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *lines))


def with_section(page: str, begin: str, end: str, section: str) -> str:
    """The page, with `section` between the markers."""
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"the page needs the lines {begin} and {end}")
    return f"{before}{begin}\n\n{section}\n\n{end}{after}"
