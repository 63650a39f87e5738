"""YAML as a tree of raw text with line numbers.

Scalars stay text until a key asks for a number, so `1e-4`, `1.10`, `no` and every style of
quoting mean what they say.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import yaml

from checkers.enums import StrEnum
from checkers.findings import Code, Finding, Place, SpecError, suggest

MAX_FILE_BYTES = 256 * 1024
MAX_NESTING = 16
MAX_NODES = 20_000  # with every alias expanded
MAX_FINDINGS = 200

_NULLS = ("", "~", "null")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_PLAIN_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map|merge)")

_SYNTAX_FIX = (
    "Indent with spaces and not tabs, put a plain space after each colon, and quote text that "
    "starts with a symbol."
)

Choice = TypeVar("Choice", bound=StrEnum)


class Log(list[Finding]):
    """The findings of one file. A malformed entry is skipped, and reading goes on."""

    def append(self, finding: Finding) -> None:
        if len(self) >= MAX_FINDINGS:
            message = f"Reading stopped after {MAX_FINDINGS} findings. The first: {self[0].message}"
            raise SpecError(Finding(Code.SPEC_LIMIT, message, fix=self[0].fix, place=self[0].place))
        super().append(finding)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        try:
            yield
        except SpecError as error:
            self.append(error.finding)


@dataclass(frozen=True, slots=True)
class Node:
    """A scalar, list or mapping. A mapping's values are placed at their keys."""

    value: str | tuple[Node, ...] | dict[str, Node]
    place: Place

    def finding(self, code: Code, message: str, fix: str = "") -> Finding:
        return Finding(code, message, fix=fix, place=self.place)

    def malformed(self, expected: str, fix: str = "") -> SpecError:
        kinds = {tuple: "a list", dict: "a mapping"}
        found = repr(self.value[:60]) if isinstance(self.value, str) else kinds[type(self.value)]
        message = f"Expected {expected}, but found {found}."
        return SpecError(self.finding(Code.SPEC_STRUCTURE, message, fix))

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.malformed("a single value")
        return self.value.strip()

    def number(self) -> int | float:
        if _INTEGER.fullmatch(self.text()):
            return int(self.text())
        if _DECIMAL.fullmatch(self.text()):
            return float(self.text())
        raise self.malformed("a number")

    def integer(self, low: int = -(2**63), high: int = 2**63 - 1) -> int:
        if not _INTEGER.fullmatch(self.text()):
            raise self.malformed("an integer")
        if not low <= int(self.text()) <= high:
            raise self.malformed(f"an integer from {low} to {high}")
        return int(self.text())

    def flag(self) -> bool:
        if self.text().lower() not in ("true", "false"):
            raise self.malformed("true or false")
        return self.text().lower() == "true"

    def choice(self, kind: type[Choice], noun: str) -> Choice:
        try:
            return kind(self.text())
        except ValueError:
            raise self.malformed(noun, suggest(self.text(), map(str, kind))) from None

    def items(self) -> tuple[Node, ...]:
        if self.value in _NULLS:
            return ()
        if not isinstance(self.value, tuple):
            raise self.malformed("a list")
        return self.value

    def parts(self) -> tuple[Node, ...]:
        """The items of a list, or of comma-separated text."""
        if isinstance(self.value, tuple):
            return self.value
        return tuple(Node(part, self.place) for part in self.text().split(","))

    def table(self) -> dict[str, Node]:
        """A mapping, which NVIDIA's files also spell as a list of one-key mappings."""
        if isinstance(self.value, dict):
            return self.value
        if isinstance(self.value, str) and self.value not in _NULLS:
            raise self.malformed("a mapping")
        merged: dict[str, Node] = {}
        for item in self.items():
            if not isinstance(item.value, dict):
                raise item.malformed("a mapping")
            for key, node in item.value.items():
                if merged.setdefault(key, node) is not node:
                    raise SpecError(_duplicate(key, node, merged[key]))
        return merged

    def record(self, keys: Collection[str], log: Log) -> dict[str, Node]:
        """A mapping whose keys belong to the dialect."""
        table = self.table()
        for key, node in table.items():
            if key not in keys:
                message = f"There is no key {key!r} here."
                log.append(node.finding(Code.UNKNOWN_KEY, message, suggest(key, keys)))
        return table

    def required(self, key: str) -> Node:
        if key not in self.table():
            raise SpecError(self.finding(Code.SPEC_STRUCTURE, f"The key {key!r} is missing."))
        return self.table()[key]


def _duplicate(key: str, node: Node, first: Node) -> Finding:
    message = f"The key {key!r} is already given on line {first.place.line}."
    return node.finding(Code.DUPLICATE_KEY, message, "Keep one of the two.")


def read_document(path: Path, log: Log) -> Node:
    """Raises OSError if the file cannot be opened, and SpecError if it is no YAML document."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    composer = _Composer(str(path), log)
    if len(data) > MAX_FILE_BYTES:
        raise composer.error(Code.SPEC_LIMIT, 1, f"The file is over {MAX_FILE_BYTES} bytes long.")
    try:
        return composer.document(yaml.parse(data, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        context = f" {error.context}{start}" if error.context else ""
        message = f"Not valid YAML: {error.problem}{context}."
        raise composer.error(Code.SPEC_UNREADABLE, line, message, _SYNTAX_FIX) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        message = f"Not UTF-8 text: {error.reason}."
        raise composer.error(Code.SPEC_UNREADABLE, line, message) from None


class _Composer:
    """Builds nodes from the parser's events, and stops at the first one that exceeds a limit."""

    def __init__(self, file: str, log: Log) -> None:
        self._file, self._log = file, log
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._count = 0

    def error(self, code: Code, line: int, message: str, fix: str = "") -> SpecError:
        return SpecError(Finding(code, message, fix=fix, place=Place(file=self._file, line=line)))

    def document(self, events: Iterator[yaml.Event]) -> Node:
        roots: list[Node] = []
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                roots.append(self._node(event, events, depth=0))
                if len(roots) > 1 and roots.pop().value != "":
                    message = "The file holds more than one YAML document."
                    raise self.error(Code.SPEC_UNREADABLE, _line(event), message)
        if not roots:
            raise self.error(Code.SPEC_UNREADABLE, 1, "The file is empty.")
        return roots[0]

    def _node(self, event: yaml.NodeEvent, events: Iterator[yaml.Event], depth: int) -> Node:
        line, count_before = _line(event), self._count
        if depth > MAX_NESTING:
            raise self.error(Code.SPEC_LIMIT, line, f"Nesting is deeper than {MAX_NESTING}.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"The alias *{event.anchor} has no complete anchor before it."
                raise self.error(Code.SPEC_UNREADABLE, line, message)
            node, size = self._anchors[event.anchor]
            self._grow(size, line)
            return node
        if not _PLAIN_TAG.fullmatch(tag := getattr(event, "tag", None) or "!"):
            raise self.error(Code.SPEC_UNREADABLE, line, f"The tag {tag!r} is not supported.")
        place = Place(file=self._file, line=line)
        if isinstance(event, yaml.ScalarEvent):
            self._grow(1 + len(event.value) // 100, line)
            node = Node(event.value, place)
        else:
            self._grow(1, line)
            children = []
            while isinstance(child := next(events), yaml.NodeEvent):
                children.append(self._node(child, events, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(tuple(children) if is_list else self._mapping(children), place)
        if event.anchor is not None:
            self._anchors[event.anchor] = node, self._count - count_before
        return node

    def _grow(self, size: int, line: int) -> None:
        self._count += size
        if self._count > MAX_NODES:
            message = f"With its aliases expanded, the file has more than {MAX_NODES} values."
            raise self.error(Code.SPEC_LIMIT, line, message)

    def _mapping(self, children: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            node = replace(value, place=key.place)
            if own.setdefault(key.text(), node) is not node:
                self._log.append(_duplicate(key.text(), node, own[key.text()]))
        return own.pop("<<").table() | own if "<<" in own else own


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
