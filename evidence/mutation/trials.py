"""Puts each mutant into a running interpreter, and sees whether a test notices.

A function's mutant replaces its code where it stands, which takes no import. Any other mutant is
imported afresh, and so are the tests.
"""

import gc
import importlib
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType
from unittest import mock

import pytest

from evidence.mutation.forks import Verdict, in_forks
from evidence.mutation.mutants import Mutant
from evidence.mutation.session import Session
from evidence.mutation.survey import Survey

_GRACE = 1.0  # a test may take this many seconds of processor time,
_SLOWDOWN = 10  # and this many times what it took before
_IMPORT_LIMIT = 3.0
_STALL = 0.05  # seconds without a processor, which may trip a time limit inside a library


class Trials:
    """Works in the current folder, which holds the package and its tests."""

    def __init__(self, package: str, workers: int) -> None:
        self._package, self._workers = package, workers
        self.verdicts: dict[Mutant, Verdict] = {}

    def judge(self, mutants: Sequence[Mutant]) -> None:
        sys.meta_path.insert(0, PathFinder)  # an editable install would lead past the copy
        sys.dont_write_bytecode = False  # or each fresh import would compile every file
        # Time limits in the code under test then run on processor time too.
        with mock.patch.object(time, "monotonic", time.process_time):
            Session.open(lambda session: self._judge_in_place(session, mutants))
            for name in list(sys.modules):
                if name.partition(".")[0] in (self._package, "tests"):
                    del sys.modules[name]
            left = list(filter(self.survey.runs_on_import, mutants))
            Session.open(lambda session: self._judge_afresh(session, left))

    def _judge_in_place(self, session: Session, mutants: Sequence[Mutant]) -> None:
        survey, items = Survey.take(session, self._package)
        self.survey = survey
        functions = {
            (of.__code__.co_filename, of.__code__.co_qualname): of
            for of in gc.get_objects()
            if isinstance(of, FunctionType)
        }

        def trial(mutant: Mutant, folder: Path) -> Verdict:
            session.folder = folder
            if (module := _compile(mutant)) is None:
                return Verdict.INVALID
            if chosen := survey.choose(mutant, survey.reaching(mutant)):
                [code] = (of for of in _nested(module) if of.co_qualname == mutant.function)
                functions[code.co_filename, code.co_qualname].__code__ = code
            return self._run(session, (items[name] for name in chosen))

        self._record([of for of in mutants if not survey.runs_on_import(of)], trial)

    def _judge_afresh(self, session: Session, mutants: Sequence[Mutant]) -> None:
        def trial(mutant: Mutant, folder: Path) -> Verdict:
            session.folder = folder
            if (code := _compile(mutant)) is None:
                return Verdict.INVALID
            _import_instead(code)
            chosen = self.survey.choose(mutant, self.survey.near(mutant))
            try:
                signal.setitimer(signal.ITIMER_PROF, _IMPORT_LIMIT)
                importlib.import_module(mutant.file.removesuffix(".py").replace("/", "."))
                return self._run(session, _collected(session, chosen))
            except Exception:  # with the controls alive, only the mutant can have broken an import
                return Verdict.KILLED

        self._record(mutants, trial)

    def _record(self, mutants: Sequence[Mutant], trial: Callable[[Mutant, Path], Verdict]) -> None:
        """Each file's trials start with a control, which changes nothing and must survive."""
        controls = {of.file: replace(of, after=of.before) for of in mutants}.values()
        for mutant, verdict in in_forks([*controls, *mutants], trial, self._workers):
            if mutant.after != mutant.before:
                self.verdicts[mutant] = verdict
            elif verdict is not Verdict.SURVIVED:
                raise RuntimeError(f"the tests fail on the unchanged {mutant.file}: {verdict!r}")

    def _run(self, session: Session, items: Iterable[pytest.Item]) -> Verdict:
        for item in items:
            limit = _GRACE + _SLOWDOWN * self.survey.seconds[item.nodeid]
            run = session.run(item, limit)
            if run.failure is not None and run.waited > _STALL:
                run = session.run(item, limit)
            if run.failure is not None:
                return Verdict.KILLED
        return Verdict.SURVIVED


def _compile(mutant: Mutant) -> CodeType | None:
    path = Path(mutant.file).resolve()
    try:
        return compile(mutant.applied_to(path.read_text()), path, "exec", dont_inherit=True)
    except SyntaxError:
        return None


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


def _collected(session: Session, names: list[str]) -> Iterator[pytest.Item]:
    """A file at a time, so that an early failure spares the import of the rest."""
    files: dict[str, list[str]] = {}
    for name in names:
        files.setdefault(name.partition("::")[0], []).append(name)
    for file, wanted in files.items():
        signal.setitimer(signal.ITIMER_PROF, _IMPORT_LIMIT)
        items = session.collect(file)
        yield from (items[name] for name in wanted if name in items)
