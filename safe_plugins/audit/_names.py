"""From a linker's symbol to the name that a programmer knows."""

from __future__ import annotations

import re

import pycxxfilt

# A reference to an earlier part can double the text, so a short symbol could fill the memory.
_MOST_REFERENCES = 32
_LONGEST = 2000
_REFERENCE = re.compile(r"[ST][0-9A-Z]*_|Dp")

_TOKEN = re.compile(r"operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|\(anonymous namespace\)|.", re.S)
_LIBRARY_DETAIL = re.compile(r"\[abi:\w+\]|\b(?:__cxx11|__1|__ndk1|__fs|_V2)::")


def demangled(symbol: str) -> str:
    """The C++ declaration. Any other symbol, and one past the limits, stays as it is."""
    if len(symbol) > _LONGEST or len(_REFERENCE.findall(symbol)) > _MOST_REFERENCES:
        return symbol
    try:
        return (symbol.startswith("_Z") and pycxxfilt.demangle(symbol)) or symbol
    except ValueError:
        return symbol


def readable(symbol: str) -> str:
    """Such as `std::string::append`, whatever the overload and the C++ library."""
    declaration = demangled(symbol)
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
