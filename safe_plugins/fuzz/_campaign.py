"""One worker's share of a campaign: makes cases, counts them, and shrinks those that fail."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from typing import TypeAlias

from checkers import Call, Checked, Code, Format, Spec
from checkers.checking import check_against
from checkers.generation.generator import Generator
from checkers.generation.requirements import broken_by, met_by
from checkers.generation.shrinking import shrink
from checkers.generation.tensor_data import DATA_KINDS
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._comparison import Fault, judge
from safe_plugins.fuzz._native.kernels import is_runnable
from safe_plugins.fuzz._native.life_cycle import STEPS
from safe_plugins.fuzz._sandbox import Sandbox
from safe_plugins.fuzz._statistics import Settings, Statistics
from safe_plugins.fuzz._targets import Answer, Target

_Trial: TypeAlias = tuple[Case, Checked]

_LIMITS, _NEAR_MISSES = 2, 3  # in each round, from its one valid call
_BARE_LIMITS, _BARE_MISSES = 6, 14  # edits that are not mended, which cost much less to make
_LIFE_CYCLE_ROUNDS, _LIFE_CYCLE_STEPS = 8, 16
_TYPE_TURNS = 4
_MAX_FAULTS = 20
_MAX_SHRINKS = 300
_SHRINK_TIMEOUTS = 5  # the time that shrinking one fault may spend on hangs
_MAX_IDLE_ROUNDS = 200  # in a row, in which no case reaches the plugin
_LEAST_PATIENCE = 0.1


class Campaign:
    def __init__(self, spec: Spec, target: Target, settings: Settings, worker: int) -> None:
        self._spec, self._target, self._settings, self._worker = spec, target, settings, worker
        self._random = Random(f"{settings.seed} {worker} {spec}")
        self._generator = Generator(spec, self._random)
        # One requirement covers every wrong type of every input, so it gets more turns.
        rules = self._generator.requirements
        turns = [*rules, *(of for of in rules * _TYPE_TURNS if of.code is Code.INPUT_TYPE)]
        self._to_break = itertools.cycle(self._generator.sampler.shuffled(turns))
        self.sandbox = Sandbox(target)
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
            self._try([*shapes[: int(min(share - done, len(shapes)))], *others])
            idle = 0 if stats.cases[Kind.SHAPES] > done else idle + 1

    def replay(self, case: Case) -> None:
        checked = check_against(self._spec, case.call)
        if skip_reason := "" if case.kind is Kind.FIELDS else self._skip_reason(case, checked):
            self.stats.skipped[skip_reason] += 1
            return
        [answer] = self.sandbox.answers([case], self._settings.timeout)
        self._count(case, checked, answer)
        for key, finding in judge(case, checked, answer):
            self.stats.faults[key] = finding, case

    def _round(self, number: int) -> tuple[list[_Trial], list[_Trial]]:
        generator, random = self._generator, self._random
        walks = [list(generator.valid_call())]
        valid = walks[0][-1]
        if self._target.skip_reason(valid):  # most often its format
            inputs = tuple(replace(of, format=Format.LINEAR) for of in valid.call.inputs)
            walks = [list(generator.valid_call(replace(valid.call, inputs=inputs)))]
            valid = walks[0][-1]
        walks += [list(generator.boundary_call(valid.call)) for _ in range(_LIMITS)]
        for requirement in islice(self._to_break, _NEAR_MISSES):
            walks.append(list(generator.near_miss(valid.call, requirement)))
        if self._target.is_cheap:
            edits = [generator.boundary_call(valid.call) for _ in range(_BARE_LIMITS)]
            for requirement in random.choices(generator.requirements, k=_BARE_MISSES):
                edits.append(generator.near_miss(valid.call, requirement))
            calls = [*itertools.chain(*walks), *(of for edit in edits for of in islice(edit, 1))]
        else:
            calls = [of for walk in walks for of in walk[-1:] if len(broken_by(of)) <= 1]
        shapes = []
        for checked in {repr(of.call): of for of in calls}.values():
            case = Case(Kind.SHAPES, checked.call)
            if skip_reason := self._skip_reason(case, checked):
                self.stats.skipped[skip_reason] += 1
            else:
                shapes.append((case, checked))
        others = [Case(Kind.KERNELS, valid.call, random.getrandbits(32), random.choice(DATA_KINDS))]
        if number % _LIFE_CYCLE_ROUNDS == 0:
            steps = tuple(random.choices(STEPS, k=_LIFE_CYCLE_STEPS))
            others.append(Case(Kind.LIFE_CYCLE, valid.call, steps=steps))
        return shapes, [(case, valid) for case in others if not self._skip_reason(case, valid)]

    def _skip_reason(self, case: Case, checked: Checked) -> str:
        if case.kind not in self._target.kinds:
            return f"this implementation takes no {case.kind} case"
        if not checked.ok and not broken_by(checked):
            return "the spec cannot decide the call"
        if case.kind is not Kind.SHAPES and not is_runnable(checked):
            return "the call is not valid, or is too large to run"
        return self._target.skip_reason(checked)

    def _try(self, trials: Sequence[_Trial]) -> None:
        answers = list(self.sandbox.answers([case for case, _ in trials], self._patience()))
        for (case, checked), answer in zip(trials, answers, strict=True):
            self._count(case, checked, answer)
            for fault in judge(case, checked, answer):
                if fault.key not in self.stats.faults:
                    self._keep(fault, case)

    def _count(self, case: Case, checked: Checked, answer: Answer) -> None:
        stats = self.stats
        stats.runs += answer.runs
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

    def _patience(self) -> float:
        """Once the plugin is known to hang, waiting the whole timeout would use up the budget."""
        if (Code.HANG, "") not in self.stats.faults:
            return self._settings.timeout
        return min(max(3 * self.sandbox.slowest, _LEAST_PATIENCE), self._settings.timeout)

    def _keep(self, fault: Fault, case: Case) -> None:
        key, faults, attempts = fault.key, self.stats.faults, itertools.count()
        deadline = self.sandbox.waited + _SHRINK_TIMEOUTS * self._settings.timeout
        first = faults[key] = fault.finding, case

        def shows_fault(simpler: Case, checked: Checked, patience: float) -> bool:
            if self._skip_reason(simpler, checked):
                return False
            [answer] = self.sandbox.answers([simpler], patience)
            found = dict(judge(simpler, checked, answer))
            if key in found:
                faults[key] = found[key], simpler
            return key in found

        def attempt(checked: Checked, like: Case = case) -> bool:
            simpler = replace(like, call=checked.call)
            may_go_on = next(attempts) < _MAX_SHRINKS and self.sandbox.waited < deadline
            return may_go_on and shows_fault(simpler, checked, self._patience())

        smallest = check_against(self._spec, shrink(self._spec, case.call, attempt))
        if case.data_kind != DATA_KINDS[0]:
            attempt(smallest, replace(case, data_kind=DATA_KINDS[0]))
        for position in reversed(range(len(case.steps))):
            steps = faults[key][1].steps
            attempt(smallest, replace(case, steps=steps[:position] + steps[position + 1 :]))
        # Shrinking was impatient, so what it found must be shown to hang for the whole timeout.
        timeout = self._settings.timeout
        if key[0] is Code.HANG and not shows_fault(faults[key][1], smallest, timeout):
            faults[key] = first
