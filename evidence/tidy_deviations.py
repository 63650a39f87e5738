"""Finds where the project departs from clang-tidy's checks, and the reason given at each place."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

# Any other setting, or any other value of these, checks less.
_FULL_SETTINGS = {
    "WarningsAsErrors": "*",
    "HeaderFilterRegex": "(^|/)native/",
    "HeaderFileExtensions": ["h", "hpp", "cuh"],
    "ImplementationFileExtensions": ["cpp", "cu"],
}
_NOLINT = re.compile(r"NOLINT(?!END)[A-Z]*(?:\((?P<checks>[^)]*)\))?(?::(?P<reason>.*))?")


class Deviation(NamedTuple):
    file: Path
    line: int  # 0 for the file as a whole
    subject: str
    reason: str  # empty if none is given


def in_configuration(path: Path) -> Iterator[Deviation]:
    """Disabled checks and narrowing settings. The reason is the comment on the lines above."""
    text = path.read_text()
    lines, values = text.splitlines(), yaml.safe_load(text)

    def at(node: yaml.Node, subject: str) -> Deviation:
        above = map(str.strip, reversed(lines[: node.start_mark.line]))
        comment = list(itertools.takewhile(lambda line: line.startswith("#"), above))
        reason = " ".join(line.lstrip("# ") for line in reversed(comment)).strip()
        return Deviation(path, node.start_mark.line + 1, subject, reason)

    settings = yaml.compose(text)
    for key, node in settings.value if settings else ():
        if key.value == "Checks":
            for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
                globs = re.split(r"[,\s]+", item.value)
                yield from (at(item, f"{glob[1:]} is off") for glob in globs if glob[:1] == "-")
        elif key.value == "CheckOptions" and isinstance(node, yaml.MappingNode):
            yield from (at(name, f"{name.value} is {value.value}") for name, value in node.value)
        elif values[key.value] != _FULL_SETTINGS.get(key.value):
            yield at(key, f"{key.value} is {values[key.value]}")


def in_sources(paths: Iterable[Path]) -> Iterator[Deviation]:
    """Each `NOLINT(check): reason`. No reason can excuse one that does not name its checks."""
    for path in paths:
        for number, line in enumerate(path.read_text().splitlines(), 1):
            for found in _NOLINT.finditer(line):
                checks, reason = found["checks"] or "*", (found["reason"] or "").strip()
                yield Deviation(path, number, checks, "" if "*" in checks else reason)
