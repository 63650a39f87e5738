"""Reads what a spec says of the plugin itself: its source, releases, hazards and known faults."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import pairwise
from typing import TypeVar

from checkers.dialect.document import Node
from checkers.dialect.formulas import Names
from checkers.dialect.version_block import Block
from checkers.findings import CALL_CODES, FUZZING_CODES, Code, suggest
from checkers.provenance import Release, Releases, Source
from checkers.spec import Hazard, KnownFault

T = TypeVar("T")

SOURCE_KEYS = ("library", "release", "files", "fuzzed")
RELEASE_KEYS = ("added", "deprecated", "removed", "replacement")
WARNING_KEYS = ("kind", "when", "message", "fix")
FAULT_KEYS = ("finding", "breaks", "when", "message")
WARNING_KINDS = {
    "allocates": Code.ENQUEUE_ALLOCATES,
    "waits": Code.ENQUEUE_WAITS,
    "not-repeatable": Code.NOT_REPEATABLE,
    "drops-candidates": Code.DROPS_CANDIDATES,
    "wrong-result": Code.KNOWN_WRONG_RESULT,
}


def read_source(header: Block, block: Block) -> Source | None:
    def read(node: Node) -> Source:
        entry = Block(node, block.log, SOURCE_KEYS)
        return Source(
            node.required("library").text(),
            node.required("release").text(),
            entry.get("files", lambda files: tuple(file.text() for file in files.parts()), ()),
            entry.get("fuzzed", Node.flag, False),
        )

    return _read_merged(header, block, "source", read)


def read_releases(header: Block, block: Block) -> Releases:
    def read(node: Node) -> Releases:
        entry = Block(node, block.log, RELEASE_KEYS)
        added, deprecated, removed = (entry.get(key, _release, None) for key in RELEASE_KEYS[:3])
        if any(
            first > then for first, then in pairwise(filter(None, (added, deprecated, removed)))
        ):
            raise node.malformed("releases in the order added, deprecated, removed")
        return Releases(added, deprecated, removed, entry.get("replacement", Node.text, ""))

    return _read_merged(header, block, "releases", read) or Releases()


def _read_merged(header: Block, block: Block, key: str, read: Callable[[Node], T]) -> T | None:
    """A version's entries override those at the top of the file, one by one."""
    if entries := header.table(key) | block.table(key):
        with block.log.recovering():
            return read(Node(entries, next(iter(entries.values())).place))
    return None


def _release(node: Node) -> Release:
    try:
        return Release.parse(node.text())
    except ValueError:
        raise node.malformed("a release of TensorRT, such as 10.3") from None


def read_hazards(block: Block, names: Names) -> Iterator[Hazard]:
    for node in block.items("warnings"):
        with block.log.recovering():
            entry = Block(node, block.log, WARNING_KEYS)
            yield Hazard(
                _choose(node.required("kind"), WARNING_KINDS, "a kind of warning"),
                node.required("message").text(),
                entry.get("fix", Node.text, ""),
                entry.get("when", names.warning_condition, None),
                node.place,
            )


def read_known_faults(block: Block, names: Names) -> Iterator[KnownFault]:
    for node in block.items("known_faults"):
        with block.log.recovering():
            entries = node.record(FAULT_KEYS, block.log)
            # An entry with a part that cannot be read is dropped, or it would cover too much.
            yield KnownFault(
                _codes(node.required("finding"), FUZZING_CODES, "a code that fuzz reports"),
                node.required("message").text(),
                _codes(entries["breaks"], CALL_CODES, "a code for an invalid call")
                if "breaks" in entries
                else (),
                names.formula(entries["when"]) if "when" in entries else None,
            )


def _codes(node: Node, allowed: Collection[Code], noun: str) -> tuple[Code, ...]:
    by_name = {code.value: code for code in allowed}
    return tuple(_choose(part, by_name, noun) for part in node.parts())


def _choose(node: Node, codes: Mapping[str, Code], noun: str) -> Code:
    if node.text() not in codes:
        raise node.malformed(noun, suggest(node.text(), codes))
    return codes[node.text()]
