"""The standard library has StrEnum only from Python 3.11."""

from enum import Enum


class StrEnum(str, Enum):
    value: str  # also where a member is defined by a tuple

    def __str__(self) -> str:
        return self.value
