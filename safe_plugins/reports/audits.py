"""What an audit read and what it cannot see, for people and for JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.text import Text

from safe_plugins.audit._job import NOT_SEEN, Audit
from safe_plugins.reports.terminal import columns, styled

_SCOPE = (
    "These are the kernel libraries. The thread pool's and TensorRT's allocate at set-up, "
    "and are left out."
)


def lines(audits: Sequence[Audit], *, is_installation: bool) -> Iterator[Text]:
    for audit in audits:
        library = audit.library
        harmless = sorted({entry.name for entry in audit.imports if entry.group is None})
        facts = f": {library.machine}, {library.bits}-bit, {len(audit.imports)} imports"
        yield styled(library.path, "bold") + styled(facts)
        rows = {"needs": library.needs, "harmless": harmless}
        yield from columns(
            [[styled(key, "dim"), styled(", ".join(row) or "nothing")] for key, row in rows.items()]
        )
        yield Text()
    if is_installation:
        yield from (styled(_SCOPE), Text())
    yield styled("An audit reads a library's symbols. It cannot see:", "yellow")
    yield from (styled(f"  {gap}") for gap in NOT_SEEN)
    yield Text()


def facts(audits: Sequence[Audit]) -> dict[str, object]:
    return {"libraries": list(map(_library, audits)), "not_seen": NOT_SEEN}


def _library(audit: Audit) -> dict[str, object]:
    library = audit.library
    return {
        "file": str(library.path),
        "machine": library.machine,
        "bits": library.bits,
        "needs": library.needs,
        "imports": [
            {"symbol": entry.symbol, "name": entry.name, "code": entry.group and entry.group.code}
            for entry in audit.imports
        ],
    }
