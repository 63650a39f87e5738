"""One case in the host: builds the call, runs it, and collects what goes wrong."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from checkers import Checked, Code, DType, Format, Tensor, Weights
from checkers.generation.tensor_data import Values, draw
from safe_plugins._host import (
    Crashed,
    Creator,
    CudaCall,
    Engine,
    Field,
    Host,
    Hung,
    Interface,
    NegativeExtent,
    Plugin,
    Refused,
    StepError,
    Unsupported,
    build,
    encode_fields,
)
from safe_plugins._host._building import formats_for
from safe_plugins._host._calls import CallKind
from safe_plugins.fuzz._cases import Case
from safe_plugins.fuzz._hosted.enqueue_rules import broken_rules, reads_back, unanswered
from safe_plugins.fuzz._targets import Answer, Failure, without_values

_MAX_RUN_BYTES = 1 << 34
_IMPOSSIBLE_BYTES = 1 << 48
_STEPS = {
    "create": "createPlugin",
    "restore": "deserialisation",
    "output_types": "its output types",
    "output_shapes": "its output shapes",
    "supports": "supportsFormatCombination",
    "configure": "configurePlugin",
    "workspace_size": "getWorkspaceSize",
    "tactics": "getValidTactics",
    "serialize": "serialisation",
    "initialize": "initialisation",
    "attach": "attaching to a context",
    "set_tactic": "setTactic",
    "change_shapes": "a change of shapes",
    "destroy": "destruction",
}


class FirstRun(NamedTuple):
    engine: Engine
    work: Sequence[CudaCall]


class Trial:
    def __init__(
        self, host: Host, creator: Creator, case: Case, checked: Checked, *, gpu: bool
    ) -> None:
        assert checked.spec is not None
        self.host, self.creator, self.case = host, creator, case
        self.checked, self.spec = checked, checked.spec
        self.failures: list[Failure] = []
        self.notes: list[str] = []
        self.uncompared: list[Failure] = []
        self.runs = 0
        self.outputs: tuple[Tensor, ...] | None = None
        self._refusal = self._skip_reason = self._setting = ""
        self._suits_builder = creator.interface is Interface.V3
        self._calls = host.process.calls
        self._is_blind = bool(host.process.imports.static_runtimes) and not gpu
        # A runtime that is linked in fails once, and then remembers it.
        self._calls[:] = self._unanswered()[:1] if self._is_blind else ()
        host.output()

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """Weights have test values, so that a plugin which loses them shows it."""
        checked, random = self.checked, np.random.default_rng(self.case.seed)
        weights: dict[str, Values] = {
            name: draw(random, value.dtype, value.shape, checked.value_ranges(name))
            for name, value in checked.call.attributes.items()
            if isinstance(value, Weights) and checked.ok
        }
        dtypes = {one.name: one.dtypes[0] for one in self.spec.attributes if one.dtypes}
        return encode_fields(checked.call.attributes, weights, dtypes)

    @cached_property
    def positions(self) -> list[int]:
        """Those of the call's inputs that are not shape inputs."""
        shapes = {at for at, described in enumerate(self.spec.inputs) if described.is_shape}
        return [at for at in range(len(self.checked.call.inputs)) if at not in shapes]

    @cached_property
    def shape_inputs(self) -> list[tuple[int, ...]]:
        call = self.checked.call
        others = sorted(set(range(len(call.inputs))) - set(self.positions))
        if not all(at in call.values for at in others):
            raise Unsupported("create", "a shape input has no values")
        return [Tensor(DType.INT64, call.values[at]).extents for at in others]

    def inputs(self, checked: Checked | None = None) -> list[Tensor]:
        return [(checked or self.checked).call.inputs[at] for at in self.positions]

    def choices(self, position: int, tensors: Sequence[Tensor]) -> Sequence[Format]:
        """Where the spec names no formats, TensorRT may convert to any that the plugin wants."""
        tensor, index = tensors[position], position - len(self.positions)
        if index < 0:
            at = self.positions[position]
            is_stated = at < len(self.spec.inputs) and self.spec.inputs[at].formats is not None
            return [tensor.format] if is_stated else formats_for(tensor)
        expected = [output.format for output in self.checked.outputs[index : index + 1]]
        return sorted(formats_for(tensor), key=lambda format: format not in expected)

    def build(self, largest: Checked | None = None) -> Engine:
        return build(
            self.creator,
            self.fields,
            self.inputs(),
            largest=self.inputs(largest),
            shape_inputs=self.shape_inputs,
            choices=self.choices,
        )

    def run_once(self) -> FirstRun | None:
        """The path of a deployed engine. Gives None unless it ended with a kernel run."""
        earlier = len(self._calls)
        try:
            engine = self.build()
        finally:
            # The builder has no stand-in for CUDA, and its models have no shape inputs.
            self._suits_builder &= len(self._calls) == earlier and not self.checked.call.values
        self.outputs = self.comparable_outputs(engine)
        if engine.workspace >= _IMPOSSIBLE_BYTES:
            raise Refused("workspace_size", f"it asks for {engine.workspace} bytes of workspace")
        with self.restored(engine) as context:
            work = self.enqueue(context, engine)
        return None if work is None else FirstRun(engine, work)

    def comparable_outputs(self, engine: Engine) -> tuple[Tensor, ...]:
        """Their formats mean nothing to the spec if it left those of the inputs open."""
        inputs = (self.spec.inputs[at] for at in self.positions if at < len(self.spec.inputs))
        if all(described.formats is not None for described in inputs):
            return engine.outputs
        named = self.spec.named_inputs(self.checked.call)
        formats = [named[o.like].format if o.like in named else "linear" for o in self.spec.outputs]
        formats += ["linear"] * len(engine.outputs)
        pairs = zip(engine.outputs, formats, strict=False)
        return tuple(replace(output, format=Format(format)) for output, format in pairs)

    @contextmanager
    def restored(self, engine: Engine) -> Iterator[Plugin]:
        with self.creator.restore(engine.state) as plugin, plugin.attach() as context:
            yield context

    def enqueue(
        self, context: Plugin, engine: Engine, tactic: int | None = None, *, largest: bool = False
    ) -> list[CudaCall] | None:
        """Gives what it puts on streams, or None if it was not run."""
        inputs, outputs = engine.inputs, engine.outputs
        if largest:
            inputs, outputs = engine.largest_inputs, engine.largest_outputs
        context.set_tactic(next(iter(engine.tactics), 0) if tactic is None else tactic)
        context.change_shapes(inputs, outputs)
        if self._is_blind and self.checked.ok:  # it may yet refuse an invalid call
            return None
        if engine.workspace + sum(one.nbytes for one in (*inputs, *outputs)) > _MAX_RUN_BYTES:
            self._leave_out("enqueue was not run, as its buffers pass 16 GiB")
            return None
        run = context.enqueue(inputs, outputs, engine.workspace)
        self.runs += 1
        self._inspect(run.calls, run.stream)
        for place in run.damage if self.checked.ok else ():
            self.fail(Failure(Code.STRAY_WRITE, place, f"Enqueue writes {place}."))
        return [call for call in run.calls if call.kind is CallKind.WORK]

    def fail(self, failure: Failure) -> None:
        self.failures.append(failure._replace(message=failure.message + self._setting))

    def cannot_compare(self, subject: str, reason: str, remedy: str = "") -> None:
        message = f"Lost state could go unseen, as {reason}.{self._setting}"
        fix = f"{remedy}. Or run" if remedy else "Run"
        fix += " this with a GPU, where the outputs are compared."
        self.uncompared.append(Failure(Code.UNSEEN_CALLS, subject, message, fix=fix))

    @contextmanager
    def setting(self, description: str) -> Iterator[None]:
        """Findings meanwhile say what was different from the case as it is printed."""
        self._setting = f" It was {description}."
        try:
            yield
        except (Refused, Unsupported) as error:
            if self.host.process.is_closed:
                raise
            self.record(error)
        self._setting = ""

    def record(self, error: StepError) -> None:
        """Takes the error that ended a run."""
        calls = error.calls if error.step == "enqueue" else ()
        found = self._inspect(calls, None)
        where = _STEPS.get(error.step, error.step)
        if self._unanswered():
            return  # which may be the cause
        if isinstance(error, Unsupported):
            self._leave_out(error.reason)
        elif reads_back(calls):
            self._leave_out("enqueue failed after it read results that no kernel had written")
        elif found & {Code.INVALID_LAUNCH, Code.OUT_OF_BOUNDS}:
            return  # which is the cause
        elif isinstance(error, Hung):
            self.fail(Failure(Code.HANG, "", f"The plugin does not return from {where}."))
        elif isinstance(error, Crashed):
            message = f"The plugin ends the process in {where}: {error.reason}."
            message += error.output and f" Last output: {error.output}"
            self.fail(Failure(Code.CRASH, without_values(f"{where} {error}"), message))
        elif isinstance(error, NegativeExtent) and self.checked.ok and not self._setting:
            self.outputs = error.outputs
        elif self._setting:
            message = f"The plugin refuses a valid call: {error}."
            self.fail(Failure(Code.WRONGLY_REFUSED, without_values(str(error)), message))
        else:
            self.outputs, self._refusal = None, str(error)

    def answer(self) -> Answer:
        if self._unanswered():
            self._leave_out("it makes CUDA calls that the host cannot answer")
            self.failures += () if self._is_blind else unanswered(self._calls)
        if not self.checked.ok and not self._refusal and self.failures:
            self.outputs = None  # it crashed, and accepted nothing
        return Answer(
            self.outputs,
            self._refusal,
            failures=tuple(self.failures),
            skip_reason=self._skip_reason,
            notes=tuple(dict.fromkeys(self.notes)),
            runs=self.runs,
            suits_builder=self._suits_builder,
        )

    def _leave_out(self, reason: str) -> None:
        if self.outputs is not None and self.checked.ok:
            self.notes.append(reason)
        else:
            self._skip_reason = reason

    def _unanswered(self) -> list[CudaCall]:
        return [call for call in self._calls if call.kind is CallKind.UNANSWERED]

    def _inspect(self, calls: Sequence[CudaCall], stream: int | None) -> set[Code]:
        """An invalid call is at fault for reaching enqueue, not for what it does there."""
        failures = list(broken_rules(calls, stream)) if self.checked.ok else []
        for failure in failures:
            self.fail(failure)
        return {failure.code for failure in failures}
