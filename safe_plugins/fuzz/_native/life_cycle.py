"""Calls the life cycle in any order, and compares each status with a model of its state."""

from __future__ import annotations

from dataclasses import replace
from enum import IntEnum

from checkers import Checked, Code
from checkers.generation.tensor_data import call_data
from safe_plugins._runtime import serialization
from safe_plugins._runtime.library import CORE, open_library
from safe_plugins._runtime.native import NativeError, NativePlugin
from safe_plugins._runtime.project import Project
from safe_plugins.fuzz._cases import Case, FuzzError
from safe_plugins.fuzz._native.launcher import Launcher
from safe_plugins.fuzz._targets import Answer, Failure

# The steps that make progress come more often, so that most sequences reach a kernel.
STEPS = (
    *("create", "restore", "configure", "configure", "enqueue") * 2,
    *("bad-create", "bad-restore", "bad-configure", "serialize", "clone", "query"),
)


class _State(IntEnum):
    BLANK = 0
    CREATED = 1
    CONFIGURED = 2


def run_life_cycle(case: Case, checked: Checked, project: Project | None = None) -> Answer:
    plugin = NativePlugin(project).create(case.call).configure(case.call.inputs)
    machine = _Machine(case, checked, plugin, project)
    for position, step in enumerate(case.steps):
        before = machine.state.name.lower()
        if not machine.take(step, position):
            message = f"The step {step!r} goes wrong on a plugin that is {before}."
            return Answer(failure=Failure(Code.LIFE_CYCLE, f"{step} {before}", message))
    return Answer(plugin.outputs(), runs=machine.runs)


def _promise(step: str, state: _State) -> tuple[tuple[int, ...], _State]:
    """The statuses with which a step must be refused, if it must, and the state after it."""
    c = open_library(CORE)
    if_blank = () if state else (c.SP_CORRUPT_STATE,)
    if_unconfigured = if_blank or (() if state is _State.CONFIGURED else (c.SP_NOT_CONFIGURED,))
    bad_inputs = if_blank or (c.SP_BAD_ARGUMENT, c.SP_BAD_TENSOR)
    promises: dict[str, tuple[tuple[int, ...], _State]] = {
        "create": ((), _State.CREATED),
        "restore": ((), _State.CREATED),
        "bad-create": ((c.SP_BAD_FIELD,), _State.BLANK),
        "bad-restore": ((c.SP_CORRUPT_STATE,), _State.BLANK),
        "configure": (if_blank, _State.CONFIGURED if state else state),
        "bad-configure": (bad_inputs, min(state, _State.CREATED)),
        "enqueue": (if_unconfigured, state),
        "query": (if_unconfigured, state),
        "serialize": (if_blank, state),
        "clone": ((), state),
    }
    if step not in promises:
        raise FuzzError(f"there is no step {step!r}; choose from {', '.join(sorted(promises))}")
    return promises[step]


class _Machine:
    """Whatever came before, a plugin must behave as `fresh`, which was only just configured."""

    def __init__(
        self, case: Case, checked: Checked, fresh: NativePlugin, project: Project | None
    ) -> None:
        self._project = project
        self._call, self._fresh, self._plugin = case.call, fresh, NativePlugin(project)
        self._data = call_data(checked, case.seed, "none")
        self._launcher = Launcher(checked, self._data, fresh.outputs(), project)
        self._bits = self._launcher.run(fresh, fresh.workspace_size(), at_end=True).bits()
        self._saved = fresh.serialize()
        self.state, self.runs = _State.BLANK, 1

    def take(self, step: str, position: int) -> bool:
        """Whether the step does what the C header promises."""
        statuses, self.state = _promise(step, self.state)
        try:
            return self._perform(step, position) and not statuses
        except NativeError as error:
            return error.status in statuses

    def _perform(self, step: str, position: int) -> bool:
        """Whether the step's results are right."""
        plugin, call = self._plugin, self._call
        match step:
            case "create":
                plugin.create(call)
            case "restore":
                plugin.restore(self._saved)
            case "bad-create":
                plugin.create(replace(call, attributes={**call.attributes, "": 0}))
            case "bad-restore":
                damaged = bytearray(self._saved)
                damaged[position * 7 % len(damaged)] ^= 1 << position % 8
                plugin.restore(bytes(damaged))
            case "configure":
                plugin.configure(call.inputs, threads=1 + position % 4)
            case "bad-configure":
                plugin.configure(())
            case "enqueue":
                size = plugin.workspace_size() if self.state is _State.CONFIGURED else 0
                outcome = self._launcher.run(plugin, size, at_end=position % 2 == 0)
                self.runs += 1
                return not outcome.damage and outcome.bits() == self._bits
            case "serialize":
                return plugin.serialize() == self._saved and self._python_state_round_trips()
            case "clone":
                self._plugin, words = NativePlugin(self._project), len(plugin.memory)
                self._plugin.memory[0:words] = plugin.memory
                plugin.memory[0:words] = [0] * words
            case "query":
                return plugin.outputs() == self._fresh.outputs()
        return True

    def _python_state_round_trips(self) -> bool:
        call, weights = serialization.decode(serialization.encode(self._call, self._data))
        is_kept = all(of.tobytes() == self._data[name].tobytes() for name, of in weights.items())
        return is_kept and call == replace(self._call, namespace="")
