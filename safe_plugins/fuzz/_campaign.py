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
from checkers.generation.data import TROUBLES
from checkers.generation.requirements import broken_by, met_by
from checkers.generation.shrinking import shrink
from checkers.generation.walks import Walker
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._judging import Fault, judge
from safe_plugins.fuzz._native.kernels import is_runnable
from safe_plugins.fuzz._native.life_cycle import STEPS
from safe_plugins.fuzz._results import Settings, Tally
from safe_plugins.fuzz._sandbox import Sandbox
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
        self._walker = Walker(spec, self._random)
        # One requirement covers every wrong type of every input, so it gets more turns.
        rules = self._walker.requirements
        turns = [*rules, *(of for of in rules * _TYPE_TURNS if of.code is Code.INPUT_TYPE)]
        self._to_break = itertools.cycle(self._walker.drafter.shuffled(turns))
        self.sandbox = Sandbox(target)
        self.tally = Tally(blind_spots=tuple(target.blind_spots))

    def run(self) -> Iterator[Tally]:
        """Yields after each round."""
        settings, tally, start, idle = self._settings, self.tally, time.monotonic(), 0
        share = math.inf
        if settings.cases is not None:
            share = len(range(self._worker, settings.cases, settings.workers))
        self.replay(Case(Kind.FIELDS, Call(self._spec.name, self._spec.version, ())))
        for number in itertools.count():
            done, tally.seconds = tally.cases[Kind.SHAPES], time.monotonic() - start
            yield tally
            is_spent = done >= share or tally.seconds >= (settings.seconds or math.inf)
            if is_spent or len(tally.faults) >= _MAX_FAULTS or idle >= _MAX_IDLE_ROUNDS:
                return
            shapes, others = self._round(number)
            self._try([*shapes[: int(min(share - done, len(shapes)))], *others])
            idle = 0 if tally.cases[Kind.SHAPES] > done else idle + 1

    def replay(self, case: Case) -> None:
        checked = check_against(self._spec, case.call)
        if obstacle := "" if case.kind is Kind.FIELDS else self._obstacle(case, checked):
            self.tally.obstacles[obstacle] += 1
            return
        [answer] = self.sandbox.answers([case], self._settings.timeout)
        self._count(case, checked, answer)
        for key, finding in judge(case, checked, answer):
            self.tally.faults[key] = finding, case

    def _round(self, number: int) -> tuple[list[_Trial], list[_Trial]]:
        walker, random = self._walker, self._random
        walks = [list(walker.to_valid())]
        valid = walks[0][-1]
        if self._target.obstacle(valid):  # most often its format
            inputs = tuple(replace(of, format=Format.LINEAR) for of in valid.call.inputs)
            walks = [list(walker.to_valid(replace(valid.call, inputs=inputs)))]
            valid = walks[0][-1]
        walks += [list(walker.to_limit(valid.call)) for _ in range(_LIMITS)]
        for requirement in islice(self._to_break, _NEAR_MISSES):
            walks.append(list(walker.to_near_miss(valid.call, requirement)))
        if self._target.is_cheap:
            edits = [walker.to_limit(valid.call) for _ in range(_BARE_LIMITS)]
            for requirement in random.choices(walker.requirements, k=_BARE_MISSES):
                edits.append(walker.to_near_miss(valid.call, requirement))
            calls = [*itertools.chain(*walks), *(of for edit in edits for of in islice(edit, 1))]
        else:
            calls = [of for walk in walks for of in walk[-1:] if len(broken_by(of)) <= 1]
        shapes = []
        for checked in {repr(of.call): of for of in calls}.values():
            case = Case(Kind.SHAPES, checked.call)
            if obstacle := self._obstacle(case, checked):
                self.tally.obstacles[obstacle] += 1
            else:
                shapes.append((case, checked))
        others = [Case(Kind.KERNELS, valid.call, random.getrandbits(32), random.choice(TROUBLES))]
        if number % _LIFE_CYCLE_ROUNDS == 0:
            steps = tuple(random.choices(STEPS, k=_LIFE_CYCLE_STEPS))
            others.append(Case(Kind.LIFE_CYCLE, valid.call, steps=steps))
        return shapes, [(case, valid) for case in others if not self._obstacle(case, valid)]

    def _obstacle(self, case: Case, checked: Checked) -> str:
        if case.kind not in self._target.kinds:
            return f"this implementation takes no {case.kind} case"
        if not checked.ok and not broken_by(checked):
            return "the spec cannot decide the call"
        if case.kind is not Kind.SHAPES and not is_runnable(checked):
            return "the call is not valid, or is too large to run"
        return self._target.obstacle(checked)

    def _try(self, trials: Sequence[_Trial]) -> None:
        answers = list(self.sandbox.answers([case for case, _ in trials], self._patience()))
        for (case, checked), answer in zip(trials, answers, strict=True):
            self._count(case, checked, answer)
            for fault in judge(case, checked, answer):
                if fault.key not in self.tally.faults:
                    self._keep(fault, case)

    def _count(self, case: Case, checked: Checked, answer: Answer) -> None:
        tally = self.tally
        tally.runs += answer.runs
        if answer.obstacle:
            tally.obstacles[answer.obstacle] += 1
            return
        tally.cases[case.kind] += 1
        if case.kind is Kind.SHAPES and checked.ok:
            tally.valid += 1
            tally.met.update(met_by(checked, self._walker.requirements))
        elif case.kind is Kind.SHAPES:
            tally.broken.update(broken := broken_by(checked))
            tally.broken_alone.update(broken if len(broken) == 1 else ())

    def _patience(self) -> float:
        """Once the plugin is known to hang, waiting the whole timeout would use up the budget."""
        if (Code.HANG, "") not in self.tally.faults:
            return self._settings.timeout
        return min(max(3 * self.sandbox.slowest, _LEAST_PATIENCE), self._settings.timeout)

    def _keep(self, fault: Fault, case: Case) -> None:
        key, faults, attempts = fault.key, self.tally.faults, itertools.count()
        deadline = self.sandbox.waited + _SHRINK_TIMEOUTS * self._settings.timeout
        first = faults[key] = fault.finding, case

        def shows_fault(simpler: Case, checked: Checked, patience: float) -> bool:
            if self._obstacle(simpler, checked):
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
        if case.trouble != TROUBLES[0]:
            attempt(smallest, replace(case, trouble=TROUBLES[0]))
        for position in reversed(range(len(case.steps))):
            steps = faults[key][1].steps
            attempt(smallest, replace(case, steps=steps[:position] + steps[position + 1 :]))
        # Shrinking was impatient, so what it found must be shown to hang for the whole timeout.
        timeout = self._settings.timeout
        if key[0] is Code.HANG and not shows_fault(faults[key][1], smallest, timeout):
            faults[key] = first
