"""The standard library has StrEnum only from Python 3.11."""

from enum import Enum


class StrEnum(str, Enum):  # noqa: UP042
    def __str__(self) -> str:
        return str(self.value)
