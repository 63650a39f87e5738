"""Puts each mutant into a running interpreter, and sees whether a test notices.

A function's mutant replaces the function's code object, which needs no import. Any other mutant is
imported again, and so are the tests.
"""

import gc
import importlib
import signal
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.machinery import PathFinder, SourceFileLoader
from itertools import filterfalse
from pathlib import Path
from types import CodeType, FunctionType
from unittest import mock

import pytest

from evidence.mutation.baseline import Baseline
from evidence.mutation.forks import MutantStatus, MutantTest, in_forks
from evidence.mutation.mutants import Mutant
from evidence.mutation.pytest_session import PytestSession

_GRACE = 1.0  # a test may take this many seconds of processor time,
_SLOWDOWN = 10  # and this many times what it took before
_IMPORT_LIMIT = 3.0
_STALL = 0.05  # seconds without a processor, which may trip a time limit inside a library


class MutantRunner:
    """Works in the current folder, which holds the package and its tests."""

    def __init__(self, package: str) -> None:
        self._package = package
        self.statuses: dict[Mutant, MutantStatus] = {}

    def run(self, mutants: Sequence[Mutant]) -> None:
        sys.meta_path.insert(0, PathFinder)  # an editable install would lead past the copy
        sys.dont_write_bytecode = False  # or each fresh import would compile every file
        # Time limits in the code under test then run on processor time too.
        with mock.patch.object(time, "monotonic", time.process_time):
            PytestSession.open(lambda session: self._run_in_place(session, mutants))
            for name in list(sys.modules):
                if name.partition(".")[0] in (self._package, "tests"):
                    del sys.modules[name]
            left = list(filter(self.baseline.runs_on_import, mutants))
            PytestSession.open(lambda session: self._run_reimported(session, left))

    def _run_in_place(self, session: PytestSession, mutants: Sequence[Mutant]) -> None:
        baseline, items = Baseline.measure(session, self._package)
        self.baseline = baseline
        functions = {
            _identity(function.__code__): function
            for function in gc.get_objects()
            if isinstance(function, FunctionType)
        }

        def test(mutant: Mutant, folder: Path) -> MutantStatus:
            session.folder = folder
            if (module := _compile(mutant)) is None:
                return MutantStatus.INVALID
            if chosen := baseline.choose(mutant, baseline.covering_tests(mutant)):
                [code] = (code for code in _nested(module) if _identity(code)[1] == mutant.function)
                functions[_identity(code)].__code__ = code
            return self._run_tests(session, (items[name] for name in chosen))

        self._record(list(filterfalse(baseline.runs_on_import, mutants)), test)

    def _run_reimported(self, session: PytestSession, mutants: Sequence[Mutant]) -> None:
        def test(mutant: Mutant, folder: Path) -> MutantStatus:
            session.folder = folder
            if (code := _compile(mutant)) is None:
                return MutantStatus.INVALID
            _import_instead(code)
            chosen = self.baseline.choose(mutant, self.baseline.related_tests(mutant))
            try:
                signal.setitimer(signal.ITIMER_PROF, _IMPORT_LIMIT)
                importlib.import_module(mutant.file.removesuffix(".py").replace("/", "."))
                return self._run_tests(session, _collected(session, chosen))
            except (
                Exception
            ):  # since the controls survive, only the mutant can have broken an import
                return MutantStatus.KILLED

        self._record(mutants, test)

    def _record(self, mutants: Sequence[Mutant], test: MutantTest) -> None:
        """Each file's mutants start with a control, which changes nothing and must survive."""
        controls = {mutant.file: replace(mutant, after=mutant.before) for mutant in mutants}
        for mutant, status in in_forks([*controls.values(), *mutants], test):
            if mutant.after != mutant.before:
                self.statuses[mutant] = status
            elif status is not MutantStatus.SURVIVED:
                raise RuntimeError(f"the tests fail on the unchanged {mutant.file}: {status!r}")

    def _run_tests(self, session: PytestSession, items: Iterable[pytest.Item]) -> MutantStatus:
        for item in items:
            limit = _GRACE + _SLOWDOWN * self.baseline.seconds[item.nodeid]
            run = session.run(item, limit)
            if run.failure is not None and run.waited > _STALL:
                run = session.run(item, limit)
            if run.failure is not None:
                return MutantStatus.KILLED
        return MutantStatus.SURVIVED


def _compile(mutant: Mutant) -> CodeType | None:
    path = Path(mutant.file).resolve()
    try:
        return compile(mutant.applied_to(path.read_text()), path, "exec", dont_inherit=True)
    except SyntaxError:
        return None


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
