"""Writes a spec's names, text and numbers as C++, where they can be nothing else."""

from __future__ import annotations

import math
import re

_INT64_MAX = 2**63 - 1


def string(text: str) -> str:
    """A literal. Every byte that could mean something is an octal escape."""
    plain = re.compile(rb"[\w !#-&(-/:->@\[\]^`{-~']")
    parts = (bytes([byte]) for byte in text.encode(errors="replace"))
    escaped = (part.decode() if plain.match(part) else f"\\{part[0]:03o}" for part in parts)
    return f'"{"".join(escaped)}"'


def one_line(text: str) -> str:
    """For a comment of any language, which no line break, escape or quote can then end."""
    return " ".join(re.sub(r'[^ -~]|[\\"]|\?\?', " ", text).split())


def literal(number: int | float) -> str:
    """Exact. An integer must fit 64 bits."""
    if isinstance(number, float):
        return number.hex()
    return "INT64_MIN" if number == -_INT64_MAX - 1 else str(int(number))


def value(constant: int | float | str) -> str:
    """As a Value of native/scaffold/value.hpp."""
    if isinstance(constant, str):
        return f"text({{{string(constant)}, {len(constant.encode(errors='replace'))}}})"
    if isinstance(constant, float):
        return f"real({literal(constant)})" if math.isfinite(constant) else "Value{}"
    if abs(constant) <= _INT64_MAX:
        return f"integer({literal(constant)})"
    if constant.bit_length() > 128:
        return "Value{}"
    high, low = divmod(constant, 2**32)
    return f"({value(high)} * {value(2**32)} + {value(low)})"
