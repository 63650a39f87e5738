"""`python -m evidence.mutation.runner PACKAGE RESULTS.json`, in a copy of it and its tests.

A function's mutant replaces the function's code object, which needs no import. Any other mutant is
imported again, and so are the tests.
"""

import gc
import importlib
import json
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.machinery import PathFinder, SourceFileLoader
from itertools import filterfalse
from pathlib import Path
from types import CodeType, FunctionType
from unittest import mock

import pytest

from evidence.mutation.baseline import Baseline
from evidence.mutation.forks import MutantStatus, in_forks
from evidence.mutation.mutants import Mutant, make_mutants
from evidence.mutation.pytest_session import PytestSession

_GRACE = 1.0  # a test may take this many seconds of processor time,
_SLOWDOWN = 10  # and this many times what it took before
_IMPORT_LIMIT = 3.0
_STALL = 0.05  # seconds without a processor, which may trip a time limit inside a library


class MutantRunner:
    def __init__(self, package: str, mutants: Sequence[Mutant]) -> None:
        self._package, self._mutants = package, mutants
        self._statuses: dict[Mutant, MutantStatus] = {}

    def run(self) -> dict[Mutant, MutantStatus]:
        sys.meta_path.insert(0, PathFinder)  # an editable install would lead past the copy
        sys.dont_write_bytecode = False  # or each fresh import would compile every file
        # Time limits in the code under test then run on processor time too.
        with mock.patch.object(time, "monotonic", time.process_time):
            PytestSession.open(self._run_in_place)
            for name in list(sys.modules):
                if name.partition(".")[0] in (self._package, "tests"):
                    del sys.modules[name]
            PytestSession.open(self._run_reimported)
        return self._statuses

    def _run_in_place(self, session: PytestSession) -> None:
        baseline, items = Baseline.measure(session, self._package)
        self._baseline = baseline
        functions = {
            _identity(function.__code__): function
            for function in gc.get_objects()
            if isinstance(function, FunctionType)
        }

        def test(mutant: Mutant, module: CodeType) -> MutantStatus:
            if chosen := baseline.choose(mutant, baseline.covering_tests(mutant)):
                [code] = (code for code in _nested(module) if _identity(code)[1] == mutant.function)
                functions[_identity(code)].__code__ = code
            return self._run_tests(session, (items[name] for name in chosen))

        self._record(list(filterfalse(baseline.runs_on_import, self._mutants)), test)

    def _run_reimported(self, session: PytestSession) -> None:
        def test(mutant: Mutant, module: CodeType) -> MutantStatus:
            _import_instead(module)
            chosen = self._baseline.choose(mutant, self._baseline.related_tests(mutant))
            try:
                signal.setitimer(signal.ITIMER_PROF, _IMPORT_LIMIT)
                importlib.import_module(mutant.file.removesuffix(".py").replace("/", "."))
                return self._run_tests(session, _collected(session, chosen))
            except Exception:  # the controls survive, so only the mutant can have broken an import
                return MutantStatus.KILLED

        self._record(list(filter(self._baseline.runs_on_import, self._mutants)), test)

    def _record(
        self, mutants: Sequence[Mutant], test: Callable[[Mutant, CodeType], MutantStatus]
    ) -> None:
        """Each file's mutants start with a control, which changes nothing and must survive."""

        def compile_and_test(mutant: Mutant) -> MutantStatus:
            path = Path(mutant.file).resolve()
            try:
                code = compile(mutant.applied_to(path.read_text()), path, "exec", dont_inherit=True)
            except SyntaxError:
                return MutantStatus.INVALID
            return test(mutant, code)

        controls = {mutant.file: replace(mutant, after=mutant.before) for mutant in mutants}
        for mutant, status in in_forks([*controls.values(), *mutants], compile_and_test):
            if mutant.after != mutant.before:
                self._statuses[mutant] = status
            elif status is not MutantStatus.SURVIVED:
                raise RuntimeError(f"the tests fail on the unchanged {mutant.file}: {status!r}")

    def _run_tests(self, session: PytestSession, items: Iterable[pytest.Item]) -> MutantStatus:
        for item in items:
            limit = _GRACE + _SLOWDOWN * self._baseline.seconds[item.nodeid]
            run = session.run(item, limit)
            if run.failure is not None and run.waited > _STALL:
                run = session.run(item, limit)
            if run.failure is not None:
                return MutantStatus.KILLED
        return MutantStatus.SURVIVED


def _identity(code: CodeType) -> tuple[str, tuple[str, int]]:
    return code.co_filename, (code.co_name, code.co_firstlineno)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _import_instead(code: CodeType) -> None:
    """From now on, importing the file that `code` was compiled from runs `code`."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        return code if loader.path == code.co_filename else usual(loader, name)

    mock.patch.object(SourceFileLoader, "get_code", get_code).start()


def _collected(session: PytestSession, names: list[str]) -> Iterator[pytest.Item]:
    """A file at a time, so that an early failure spares the import of the rest."""
    files: dict[str, list[str]] = {}
    for name in names:
        files.setdefault(name.partition("::")[0], []).append(name)
    for file, wanted in files.items():
        signal.setitimer(signal.ITIMER_PROF, _IMPORT_LIMIT)
        items = session.collect(file)
        yield from (items[name] for name in wanted if name in items)


def main(package: str, results: str) -> None:
    sources = {str(path): path.read_text() for path in sorted(Path(package).rglob("*.py"))}
    mutants = [mutant for file, source in sources.items() for mutant in make_mutants(file, source)]
    statuses = MutantRunner(package, mutants).run()
    rows = [
        {
            "file": mutant.file,
            "line": mutant.lines.start,
            "operator": mutant.operator,
            "change": mutant.change(sources[mutant.file]),
            "status": statuses[mutant].name,
        }
        for mutant in mutants
    ]
    Path(results).write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
