"""Where a model is going: whether through `rewrite`, and into which TensorRT."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from checkers.provenance import Release

# TensorRT-RTX numbers its releases differently, and has no plugin library.
_DISTRIBUTIONS = ("tensorrt", "tensorrt-cu13", "tensorrt-cu12")


@dataclass(frozen=True)
class Target:
    is_rewritten: bool = True
    """Whether our plugins take the nodes that they can serve from other vendors'."""
    named_release: Release | None = None
    is_safe: bool = False
    """Whether it is for the safety runtime."""

    @cached_property
    def release(self) -> Release | None:
        """The one that the user names, or else the one that is installed, which is not imported."""
        if self.named_release:
            return self.named_release
        from importlib import metadata

        for name in _DISTRIBUTIONS:
            with suppress(metadata.PackageNotFoundError, ValueError):
                return Release.parse(metadata.version(name))
        return None
