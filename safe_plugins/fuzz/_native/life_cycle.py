"""Calls the life cycle in any order, and holds each status to a model of the plugin's state."""

from __future__ import annotations

from dataclasses import replace
from enum import IntEnum

from checkers import Checked, Code
from checkers.generation.tensor_data import call_data
from safe_plugins._runtime import serialization
from safe_plugins.fuzz._cases import Case, FuzzError
from safe_plugins.fuzz._native.interface import RawPlugin, core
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


def run_life_cycle(case: Case, checked: Checked) -> Answer:
    plugin = RawPlugin()
    if plugin.create(case.call) or plugin.configure(case.call.inputs):
        return Answer(refusal=plugin.refusal)
    machine = _Machine(case, checked, plugin)
    for position, step in enumerate(case.steps):
        before = machine.state.name.lower()
        if not machine.take(step, position):
            message = f"The step {step!r} goes wrong on a plugin that is {before}."
            return Answer(failure=Failure(Code.LIFE_CYCLE, f"{step} {before}", message))
    return Answer(plugin.outputs(), runs=machine.runs)


class _Machine:
    """Whatever came before, a plugin must behave as `fresh`, which was only just configured."""

    def __init__(self, case: Case, checked: Checked, fresh: RawPlugin) -> None:
        self._call, self._fresh, self._plugin = case.call, fresh, RawPlugin()
        self._data = call_data(checked, case.seed, "none")
        self._launcher = Launcher(checked, self._data, fresh.outputs())
        self._bits = self._launcher.run(fresh, at_end=True).bits()
        self._saved = fresh.serialize()[1]
        self._clones: list[RawPlugin] = []  # a clone reports to its original's recorder
        self.state, self.runs = _State.BLANK, 1

    def take(self, step: str, position: int) -> bool:
        """Whether the step does what the C header promises."""
        c, plugin, call, state = core(), self._plugin, self._call, self.state
        if_created = c.SP_OK if state else c.SP_CORRUPT_STATE
        match step:
            case "create" | "restore":
                self.state = _State.CREATED
                return not (
                    plugin.create(call) if step == "create" else plugin.restore(self._saved)
                )
            case "bad-create":
                self.state = _State.BLANK
                unknown = replace(call, attributes={**call.attributes, "": 0})
                return bool(plugin.create(unknown) == c.SP_BAD_FIELD)
            case "bad-restore":
                self.state, damaged = _State.BLANK, bytearray(self._saved)
                damaged[position * 7 % len(damaged)] ^= 1 << position % 8
                return bool(plugin.restore(bytes(damaged)) == c.SP_CORRUPT_STATE)
            case "configure":
                self.state = _State.CONFIGURED if state else state
                return bool(plugin.configure(call.inputs, threads=1 + position % 4) == if_created)
            case "bad-configure":
                self.state = min(state, _State.CREATED)
                return bool(plugin.configure(()) not in (c.SP_OK, c.SP_NOT_CONFIGURED))
            case "enqueue":
                outcome = self._launcher.run(plugin, at_end=position % 2 == 0)
                if state is not _State.CONFIGURED:
                    return bool(outcome.status == (if_created or c.SP_NOT_CONFIGURED))
                self.runs += 1
                return not (outcome.status or outcome.damage) and outcome.bits() == self._bits
            case "serialize":
                expected = if_created, self._saved if state else b""
                return plugin.serialize() == expected and self._python_state_round_trips()
            case "clone":
                self._clones.append(plugin)
                self._plugin, words = RawPlugin(), len(plugin.memory)
                self._plugin.memory[0:words] = plugin.memory
                plugin.memory[0:words] = [0] * words
                return True
            case "query":
                return plugin.outputs() == self._fresh.outputs() * (state is _State.CONFIGURED)
        raise FuzzError(f"there is no step {step!r}; choose from {', '.join(sorted(set(STEPS)))}")

    def _python_state_round_trips(self) -> bool:
        call, weights = serialization.decode(serialization.encode(self._call, self._data))
        is_kept = all(of.tobytes() == self._data[name].tobytes() for name, of in weights.items())
        return is_kept and call == replace(self._call, namespace="")
