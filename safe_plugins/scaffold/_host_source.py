"""Rewrites the two parts of CUDA's syntax that are not C++, for the host executor.

It takes preprocessed source, so macros and headers are covered. Every line keeps its number.
"""

from __future__ import annotations

import re

_LITERAL = r"""
    R"(?P<tag>[^(\s]{0,16})\((?s:.*?)\)(?P=tag)" | "(?:\\.|[^"\\\n])*" | (?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])+'
"""  # noqa: E501
_MARKERS = r"(?:\s|^\#.*$)*"  # the preprocessor puts these between any two tokens
_TOKENS = re.compile(
    rf"""{_LITERAL} | operator\s*<<<
    | (?P<open><<<) | (?P<close>>>>(?={_MARKERS}\())
    | extern{_MARKERS}(?P<before>(?:__attribute__\(\(aligned\([^;]*?\)\)\)\s*)?)
      __attribute__\(\(abi_tag\("shared"\)\)\)\s*static\s(?P<type>[^;]*?)(?P<name>\w+)\s*\[\s*\]""",
    re.VERBOSE | re.MULTILINE,
)
_NAME = re.compile(r"(?:::)?(?:\w+::)*\w+\s*\Z")
_LONGEST_NAME = 500


def for_host(source: str) -> str:
    done, end, is_launching = "", 0, False
    for token in _TOKENS.finditer(source):
        if not (token["open"] or token["name"] or (token["close"] and is_launching)):
            continue
        done += source[end : token.start()]
        end = token.end()
        if token["open"]:
            start = _kernel_start(done)
            kernel = f"[&](auto&... sp_arguments) {{ {done[start:]}(sp_arguments...); }}"
            done, is_launching = f"{done[:start]} ::executor::Launch{{}}.of({kernel})(", True
        elif token["close"]:
            done, is_launching = done + ")", False
        else:
            element = re.sub(r"alignas\(.*\)|__attribute__\(\(.*\)\)", "", token["type"]).split()
            pointer = f"{' '.join(element)}* const&"
            done += f"{pointer} {token['name']} = ({pointer})::executor::block_memory"
            done += "\n" * token[0].count("\n")
    return done + source[end:]


def _kernel_start(before: str) -> int:
    """Where the expression that ends `before` starts: a name, a template-id or parentheses."""
    end, depth = len(before.rstrip()), 0
    closer = before[end - 1]
    if closer in ">)":
        opener = "<" if closer == ">" else "("
        while end and (depth := depth + (before[end - 1] == closer) - (before[end - 1] == opener)):
            end -= 1
        end -= 1
    name = None if closer == ")" else _NAME.search(before, max(end - _LONGEST_NAME, 0), end)
    return name.start() if name else max(end, 0)
