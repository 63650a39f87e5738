"""Makes the mutants of a source file, each as one edit to its text."""

import textwrap
from dataclasses import dataclass
from itertools import pairwise, takewhile

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, WhitespaceInclusivePositionProvider
from mutmut.mutation.mutators import mutation_operators

# These two change the same strings as `string.wrap` does, and so would count each three times.
_REPEATS = ("string.lower", "string.upper")


@dataclass(frozen=True)
class Mutant:
    file: str
    operator: str
    start: int
    before: str
    after: str
    lines: range  # of `before`
    statement: int  # the first line of the statement around it
    # The name and first line of the outermost function. None if it runs on import, or is cached.
    function: tuple[str, int] | None

    def applied_to(self, source: str) -> str:
        return source[: self.start] + self.after + source[self.start + len(self.before) :]

    def change(self, source: str) -> tuple[str, str]:
        """The lines that it touches, without it and with it."""
        first, end = source.rfind("\n", 0, self.start) + 1, self.start + len(self.before)
        head, tail = source[first : self.start], source[end:].partition("\n")[0]
        before, after = (head + text + tail for text in (self.before, self.after))
        return " ".join(before.split()), " ".join(after.split())


def make_mutants(file: str, source: str) -> list[Mutant]:
    mutator = _Mutator(file, source)
    MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True).visit(mutator)
    return mutator.mutants


class _Mutator(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (WhitespaceInclusivePositionProvider,)

    def __init__(self, file: str, source: str) -> None:
        self.mutants: list[Mutant] = []
        self._file, self._source, self._lines = file, source, source.splitlines(keepends=True)
        self._path: list[cst.CSTNode] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        self._path.append(node)
        if isinstance(node, cst.Annotation):
            return False
        for kind, name, operator in mutation_operators:
            if isinstance(node, kind) and name not in _REPEATS:
                self.mutants += (self._mutant(name, node, changed) for changed in operator(node))
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self._path.pop()

    def _mutant(self, operator: str, node: cst.CSTNode, changed: cst.CSTNode) -> Mutant:
        span = self.get_metadata(WhitespaceInclusivePositionProvider, node)
        start = self._offset(span.start)
        before = self._source[start : self._offset(span.end)]
        after = cst.Module([]).code_for_node(changed)
        if isinstance(node, cst.Match):
            first = before.lstrip("\n")
            after = textwrap.indent(after, first.removesuffix(first.lstrip()))
        # What the two have in common is left out, a whole line at a time.
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
        head = _common_lines(old, new)
        old, new, start = old[head:], new[head:], start + len("".join(old[:head]))
        tail = _common_lines(old[::-1], new[::-1])
        old, new = old[: len(old) - tail], new[: len(new) - tail]
        lines = range(span.start.line + head, span.start.line + head + len(old))
        statements = [
            outer for outer in self._path if isinstance(outer, cst.BaseStatement | cst.MatchCase)
        ]
        place = lines, self._first_line(statements[-1]), self._function()
        return Mutant(self._file, operator, start, "".join(old), "".join(new), *place)

    def _offset(self, position: CodePosition) -> int:
        return sum(map(len, self._lines[: position.line - 1])) + position.column

    def _first_line(self, statement: cst.CSTNode) -> int:
        span = self.get_metadata(WhitespaceInclusivePositionProvider, statement)
        return span.start.line + len(getattr(statement, "leading_lines", ()))

    def _function(self) -> tuple[str, int] | None:
        for node, child in pairwise(self._path):
            if isinstance(node, cst.FunctionDef):
                decorators = "".join(map(cst.Module([]).code_for_node, node.decorators))
                is_replaceable = child is node.body and "cache" not in decorators
                return (node.name.value, self._first_line(node)) if is_replaceable else None
        return None


def _common_lines(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))
