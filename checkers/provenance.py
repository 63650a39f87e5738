"""Where a contract was read from, and which releases of TensorRT have its plugin."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from checkers.findings import Code, Finding


class Release(NamedTuple):
    """A release of TensorRT. Plugins come and go only with these two numbers."""

    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> Release:
        """Takes "10.3" or "10.3.0.26". Raises ValueError for other text."""
        match = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:\.[\w.+-]*)?", text.strip())
        if match is None:
            raise ValueError(f"{text[:40]!r} is not a release of TensorRT, such as 10.3")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


@dataclass(frozen=True, slots=True)
class Source:
    library: str
    release: str
    files: tuple[str, ...] = ()
    is_fuzzed: bool = False
    """Whether the contract was tested against that code, and not only read from it."""

    def __str__(self) -> str:
        verb = "Fuzzed against" if self.is_fuzzed else "Only read, not fuzzed, from"
        files = f": {', '.join(self.files)}" if self.files else ""
        return f"{verb} {self.library} {self.release}{files}."


@dataclass(frozen=True, slots=True)
class Releases:
    added: Release | None = None
    deprecated: Release | None = None
    removed: Release | None = None
    """The first release without the plugin."""
    replacement: str = ""

    def __str__(self) -> str:
        events = {"added": self.added, "deprecated": self.deprecated, "removed": self.removed}
        return ", ".join(f"{event} in {release}" for event, release in events.items() if release)

    def includes(self, release: Release) -> bool:
        is_early = self.added is not None and release < self.added
        return not is_early and (self.removed is None or release < self.removed)

    def findings(self, plugin: str, release: Release | None) -> Iterator[Finding]:
        """With no release to go by, a plugin that is on its way out still gets a warning."""
        if release is not None and not self.includes(release):
            fix = f"{self.replacement} If you deploy on another release, name it with --tensorrt."
            message = f"TensorRT {release} does not have {plugin}: it was {self}."
            yield Finding(Code.PLUGIN_ABSENT, message, fix=fix.strip())
        elif (since := self.deprecated or self.removed) and (release is None or since <= release):
            state = "is deprecated since" if self.deprecated else "was removed in"
            gone = (
                f", and was removed in {self.removed}" if self.deprecated and self.removed else ""
            )
            message = f"{plugin} {state} TensorRT {since}{gone}."
            yield Finding(Code.PLUGIN_DEPRECATED, message, fix=self.replacement)
