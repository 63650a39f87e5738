"""From a linker's symbol to the name that a programmer knows."""

from __future__ import annotations

import re

import pydemumble

_LONGEST = 2000  # of a symbol or a declaration, in characters
_MOST_GROWTH = 10**7
_REFERENCE = re.compile(r"[ST][0-9A-Z]*_")

_TOKEN = re.compile(r"operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|\(anonymous namespace\)|.", re.S)
_LIBRARY_DETAIL = re.compile(r"\[abi:\w+\]|\b(?:__cxx11|__1|__ndk1|__fs|_V2)::")


def _demangled(symbol: str) -> str:
    """The C++ declaration. Any other symbol, and one past the limits, stays as it is."""
    if not symbol.startswith("_Z") or len(symbol) > _LONGEST or _may_explode(symbol):
        return symbol
    declaration: str = pydemumble.demangle(symbol) or symbol
    return declaration if len(declaration) <= _LONGEST else symbol


def _may_explode(symbol: str) -> bool:
    """Packs and references to earlier parts multiply the text, so a line could fill the memory."""
    packs, references = symbol.count("Dp"), len(_REFERENCE.findall(symbol))
    return bool(len(symbol) ** (1 + packs) * 3 ** (references // 3) > _MOST_GROWTH)


def readable(symbol: str) -> str:
    """Such as `std::string::append`, whatever the overload and the C++ library."""
    declaration = _demangled(symbol)
    if declaration == symbol:
        return symbol
    name, depth, previous = "", 0, ""
    for token in _TOKEN.findall(declaration):
        if token == "(" and depth == 0:
            if previous == ">" and "operator " not in name:  # a template states its return type
                name = name.rpartition(" ")[2]
            break
        depth += token in ("<", "(")
        name += "" if depth else token
        depth -= depth > 0 and token in (">", ")")
        previous = token
    if name.isidentifier() or not name:  # so that log(char const*) is not taken for C's log
        return declaration
    return _LIBRARY_DETAIL.sub("", name).replace("std::basic_", "std::")
