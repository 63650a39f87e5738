"""One worker's share of a campaign: makes cases, counts them, and shrinks those that fail."""

from __future__ import annotations

import itertools
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from typing import TypeAlias

from checkers import Call, Checked, Code, Finding, Spec
from checkers.checking import check_against
from checkers.generation.arguments import with_linear_inputs
from checkers.generation.generator import Generator
from checkers.generation.requirements import broken_by, met_by
from checkers.generation.shrinking import shrink
from checkers.generation.tensor_data import DATA_KINDS
from checkers.known_faults import known_fault
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._comparison import find_faults
from safe_plugins.fuzz._native.kernels import is_runnable
from safe_plugins.fuzz._settings import Settings
from safe_plugins.fuzz._statistics import Statistics
from safe_plugins.fuzz._targets import Answer, FaultKey, Runner, Target

_CheckedCase: TypeAlias = tuple[Case, Checked]

_BOUNDARY_CALLS, _NEAR_MISSES = 2, 3  # in each round, from its one valid call
_RAW_BOUNDARY_CALLS, _RAW_NEAR_MISSES = 6, 14  # not repaired, so much cheaper to make
_LIFE_CYCLE_ROUNDS, _LIFE_CYCLE_STEPS = 8, 16
_TYPE_TURNS = 4
_MAX_FAULTS = 20
_MAX_SHRINKS = 300
_SHRINK_TIMEOUTS = 5  # the time that shrinking one fault may spend on hangs
_MAX_IDLE_ROUNDS = 200  # in a row, in which no case reaches the plugin
_MIN_TIMEOUT = 0.1


class Campaign:
    def __init__(
        self, spec: Spec, target: Target, runner: Runner, settings: Settings, worker: int
    ) -> None:
        self._spec, self._target, self._settings, self._worker = spec, target, settings, worker
        self._random = Random(f"{settings.seed} {worker} {spec}")
        self._generator = Generator(spec, self._random)
        # One requirement covers every wrong type of every input, so it gets more turns.
        rules = self._generator.requirements
        turns = [*rules, *[rule for rule in rules if rule.code is Code.INPUT_TYPE] * _TYPE_TURNS]
        self._to_break = itertools.cycle(self._generator.sampler.shuffled(turns))
        self._runner = runner
        self.stats = Statistics(not_covered=tuple(target.not_covered))

    def run(self) -> Iterator[Statistics]:
        """Yields after each round."""
        settings, stats, start, idle = self._settings, self.stats, time.monotonic(), 0
        share = math.inf
        if settings.cases is not None:
            share = len(range(self._worker, settings.cases, settings.workers))
        self.replay(Case(Kind.FIELDS, Call(self._spec.name, self._spec.version, ())))
        for number in itertools.count():
            done, stats.seconds = stats.cases[Kind.SHAPES], time.monotonic() - start
            yield stats
            is_spent = done >= share or stats.seconds >= (settings.seconds or math.inf)
            if is_spent or len(stats.faults) >= _MAX_FAULTS or idle >= _MAX_IDLE_ROUNDS:
                return
            shapes, others = self._round(number)
            self._run_cases([*shapes[: int(min(share - done, len(shapes)))], *others])
            idle = 0 if stats.cases[Kind.SHAPES] > done else idle + 1

    def replay(self, case: Case) -> None:
        checked = check_against(self._spec, case.call)
        if skip_reason := "" if case.kind is Kind.FIELDS else self._skip_reason(case, checked):
            self.stats.skipped[skip_reason] += 1
            return
        [answer] = self._runner.answers([case], self._settings.timeout)
        self._count(case, checked, answer)
        for key, finding in self._new_faults(case, checked, answer, self.stats.known).items():
            self.stats.faults[key] = finding, case

    def _round(self, number: int) -> tuple[list[_CheckedCase], list[_CheckedCase]]:
        """The shape cases around one valid call, and the other cases that use it."""
        random, tried = self._random, list(self._generator.valid_call())
        if self._target.skip_reason(tried[-1]):  # most often its format
            tried = list(self._generator.valid_call(with_linear_inputs(tried[-1].call)))
        valid, shapes = tried[-1], []
        distinct = {repr(checked.call): checked for checked in self._calls_around(tried)}
        for checked in distinct.values():
            case = Case(Kind.SHAPES, checked.call)
            if skip_reason := self._skip_reason(case, checked):
                self.stats.skipped[skip_reason] += 1
            else:
                shapes.append((case, checked))
        others = [Case(Kind.KERNELS, valid.call, random.getrandbits(32), random.choice(DATA_KINDS))]
        if not self._target.life_cycle_steps:
            others.append(Case(Kind.LIFE_CYCLE, valid.call))
        elif number % _LIFE_CYCLE_ROUNDS == 0:
            steps = tuple(random.choices(self._target.life_cycle_steps, k=_LIFE_CYCLE_STEPS))
            others.append(Case(Kind.LIFE_CYCLE, valid.call, steps=steps))
        return shapes, [(case, valid) for case in others if not self._skip_reason(case, valid)]

    def _calls_around(self, tried: list[Checked]) -> list[Checked]:
        """The calls that led to a valid one, with its boundary calls and near misses."""
        generator, valid = self._generator, tried[-1].call
        searches = [tried, *(list(generator.boundary_call(valid)) for _ in range(_BOUNDARY_CALLS))]
        for requirement in islice(self._to_break, _NEAR_MISSES):
            searches.append(list(generator.near_miss(valid, requirement)))
        if not self._target.is_cheap:
            results = (search[-1] for search in searches if search)
            return [checked for checked in results if len(broken_by(checked)) <= 1]
        edits = [generator.boundary_call(valid) for _ in range(_RAW_BOUNDARY_CALLS)]
        for requirement in self._random.choices(generator.requirements, k=_RAW_NEAR_MISSES):
            edits.append(generator.near_miss(valid, requirement))
        return list(itertools.chain(*searches, *(islice(edit, 1) for edit in edits)))

    def _skip_reason(self, case: Case, checked: Checked) -> str:
        if case.kind not in self._target.kinds:
            return f"this implementation takes no {case.kind} case"
        if not checked.ok and not broken_by(checked):
            return "the spec cannot decide the call"
        if case.kind is not Kind.SHAPES and not is_runnable(checked):
            return "the call is not valid, or is too large to run"
        return self._target.skip_reason(checked)

    def _run_cases(self, cases: Sequence[_CheckedCase]) -> None:
        answers = list(self._runner.answers([case for case, _ in cases], self._timeout()))
        for (case, checked), answer in zip(cases, answers, strict=True):
            self._count(case, checked, answer)
            for key, finding in self._new_faults(case, checked, answer, self.stats.known).items():
                if key not in self.stats.faults:
                    self._record_and_shrink(key, finding, case)

    def _new_faults(
        self, case: Case, checked: Checked, answer: Answer, known: Counter[str]
    ) -> dict[FaultKey, Finding]:
        """Counts in `known` those that the spec lists, and gives the others."""
        faults = find_faults(case, checked, answer)
        for key in list(faults):
            if case.kind is Kind.FIELDS:  # it has no call to judge
                listed = (one for one in self._spec.known_faults if key[0] in one.codes)
                message = next((one.message for one in listed), "")
            else:
                message = known_fault(self._spec, case.call, key[0])
            if message:
                known[f"[{faults.pop(key).code}] {message}"] += 1
        return faults

    def _count(self, case: Case, checked: Checked, answer: Answer) -> None:
        stats = self.stats
        stats.runs += answer.runs
        stats.skipped.update(answer.notes)
        stats.suits_builder &= answer.suits_builder
        if answer.skip_reason:
            stats.skipped[answer.skip_reason] += 1
            return
        stats.cases[case.kind] += 1
        if case.kind is Kind.SHAPES and checked.ok:
            stats.valid += 1
            stats.met.update(met_by(checked, self._generator.requirements))
        elif case.kind is Kind.SHAPES:
            stats.broken.update(broken := broken_by(checked))
            stats.broken_alone.update(broken if len(broken) == 1 else ())

    def _timeout(self) -> float:
        """Once the plugin is known to hang, waiting the whole timeout would use up the budget."""
        if (Code.HANG, "") not in self.stats.faults:
            return self._settings.timeout
        return min(max(3 * self._runner.slowest, _MIN_TIMEOUT), self._settings.timeout)

    def _record_and_shrink(self, key: FaultKey, finding: Finding, case: Case) -> None:
        faults, attempts, timeout = self.stats.faults, itertools.count(), self._settings.timeout
        deadline = self._runner.seconds_hung + _SHRINK_TIMEOUTS * timeout
        first = faults[key] = finding, case

        def shows_fault(simpler: Case, checked: Checked, timeout: float) -> bool:
            if self._skip_reason(simpler, checked):
                return False
            if is_first_use_only:
                self._runner.close()
            [answer] = self._runner.answers([simpler], timeout)
            found = self._new_faults(simpler, checked, answer, Counter())
            if key in found:
                faults[key] = found[key], simpler
            return key in found

        def attempt(checked: Checked, like: Case = case) -> bool:
            simpler = replace(like, call=checked.call)
            may_go_on = next(attempts) < _MAX_SHRINKS and self._runner.seconds_hung < deadline
            return may_go_on and shows_fault(simpler, checked, self._timeout())

        # What a library does only once, such as a lazy allocation, needs a new process each time.
        is_first_use_only = False
        if key[0] is not Code.HANG:
            is_first_use_only = not shows_fault(case, check_against(self._spec, case.call), timeout)
        smallest = check_against(self._spec, shrink(self._spec, case.call, attempt))
        if case.data_kind != DATA_KINDS[0]:
            attempt(smallest, replace(case, data_kind=DATA_KINDS[0]))
        for position in reversed(range(len(case.steps))):
            steps = faults[key][1].steps
            attempt(smallest, replace(case, steps=steps[:position] + steps[position + 1 :]))
        # Shrinking used a short timeout, so its result must also hang for the full one.
        if key[0] is Code.HANG and not shows_fault(faults[key][1], smallest, timeout):
            faults[key] = first
