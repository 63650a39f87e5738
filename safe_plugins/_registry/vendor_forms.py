"""How an operator says that it can stand in for another vendor's plugin."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

from checkers import Tensor


class VendorContext(Protocol):
    """The node that calls the vendor's plugin."""

    @property
    def inputs(self) -> Sequence[Tensor]: ...

    def decline(self, reason: str) -> NoReturn:
        """The node stays the vendor's, since our plugin would change its meaning."""


@dataclass(frozen=True)
class VendorForm:
    """Inputs and outputs carry over by position, and weights by name.

    A plugin with the name and version of a vendor's needs no form to serve it unchanged.
    """

    plugin: str
    versions: tuple[str, ...]
    fields: Callable[[Mapping[str, Any], VendorContext], Mapping[str, Any]] | None = None
    """Our fields from the vendor's, whose defaults are filled in. None leaves them as they are."""
    our_version: str = ""
    """If it is not the one that the array function calls."""
