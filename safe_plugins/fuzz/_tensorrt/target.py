"""Answers cases by building an engine that holds the plugin. Importing this opens TensorRT."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from checkers import Call, Checked, DType, Spec, Tensor
from checkers.checking import check_against
from checkers.tensors import TENSORRT_TYPES
from safe_plugins.fuzz._cases import Case, FuzzError, Kind
from safe_plugins.fuzz._sandbox import output_tail
from safe_plugins.fuzz._targets import Answer
from safe_plugins.fuzz._tensorrt.control_plugin import ControlCreator
from safe_plugins.fuzz._tensorrt.creators import load_creator, register
from safe_plugins.fuzz._tensorrt.models import model_of, why_unwritable
from safe_plugins.tensorrt.bindings import trt, typed_network

_FIELD_TYPES = {"BF16": DType.BFLOAT16, "FP8": DType.FP8, "FP4": DType.FP4}
_STANDARD_ERROR = 2
# Past these, TensorRT itself takes seconds and gigabytes, or finds no tactic for the workspace.
_MAX_EXTENT, _MAX_ELEMENTS = 2**20 + 1, 2**31 - 1


class _Logger(trt.ILogger):
    def __init__(self) -> None:
        trt.ILogger.__init__(self)
        self.errors: list[str] = []

    def log(self, severity: trt.ILogger.Severity, message: str) -> None:
        if int(severity) <= int(trt.ILogger.ERROR):
            self.errors.append(message)


class BuilderTarget:
    kinds: ClassVar[Sequence[Kind]] = (Kind.FIELDS, Kind.SHAPES)
    not_covered: Sequence[str] = (
        "enqueue, on_shape_change and deserialisation, which the builder does not reach",
        "dynamic shapes, and formats other than linear",
    )
    life_cycle_steps: ClassVar[Sequence[str]] = ()
    is_cheap: ClassVar[bool] = False

    def __init__(self, spec: Spec, library: Path, namespaces: Sequence[str]) -> None:
        self._spec, self._logger = spec, _Logger()
        self._builder = trt.Builder(self._logger)
        self._creator, self._namespace = load_creator(spec, library, namespaces)
        declared = self._creator.field_names or trt.PluginFieldCollection([])
        self._fields = {
            field.name: _FIELD_TYPES.get(field.type.name, field.type.name.lower())
            for field in (declared[index] for index in range(len(declared)))
        }
        self._control = ControlCreator(declared)
        register(self._control)
        # This first build is slow, and every forked child inherits what it sets up.
        scalar = Tensor(DType.FLOAT32, (1,))
        if not self._reaches_control(Call("", "", (scalar,)), (scalar,)):
            raise FuzzError(f"TensorRT cannot build a plugin here: {' '.join(self._logger.errors)}")

    def skip_reason(self, checked: Checked) -> str:
        call = checked.call
        if call.attributes.keys() - self._fields.keys():
            return "the parser drops an attribute that the creator does not declare"
        if any(described.is_shape for described in self._spec.inputs):
            return "the builder's models have no shape inputs"
        outputs = (Tensor(DType.INT8, shape) for shape in checked.output_shapes if shape)
        return why_unwritable(call) or "a tensor is too large for the builder" * any(
            max(shape, default=0) > _MAX_EXTENT or math.prod(shape) > _MAX_ELEMENTS
            for shape in (tensor.extents for tensor in (*call.inputs, *outputs))
        )

    def answer(self, case: Case) -> Answer:
        if case.kind is Kind.FIELDS:
            return Answer(fields=self._fields)
        call, checked = case.call, check_against(self._spec, case.call)
        count = len(checked.output_shapes or self._spec.outputs)
        answer = self._build(replace(call, namespace=self._namespace), count)
        if (answer.outputs is not None) == checked.ok:
            return answer
        # They disagree, but the plugin is at fault only if TensorRT itself takes the call.
        if self._reaches_control(call, answer.outputs or self._expected(checked)):
            return answer
        action = "refuses" if checked.ok else "skips"
        return Answer(skip_reason=f"TensorRT itself {action} the call")

    def _expected(self, checked: Checked) -> tuple[Tensor, ...]:
        """Where the spec is silent, an output is a vector of one, of the first input's type."""
        inputs = self._spec.named_inputs(checked.call)
        dtype = checked.call.inputs[0].dtype if inputs else DType.FLOAT32
        shapes = [(1,) if shape is None else shape for shape in checked.output_shapes]
        return (
            checked.outputs
            or tuple(
                output.tensor(inputs, shape) or Tensor(dtype, shape)
                for output, shape in zip(self._spec.outputs, shapes, strict=False)
            )
            or (Tensor(dtype, (1,)),)
        )

    def _reaches_control(self, call: Call, outputs: tuple[Tensor, ...]) -> bool:
        control = self._control
        control.outputs, control.was_configured = outputs, False
        identity = control.name, control.plugin_version
        stand_in = Call(*identity, call.inputs, call.attributes, control.plugin_namespace)
        return self._build(stand_in, len(outputs)).outputs is not None and control.was_configured

    def _build(self, call: Call, output_count: int) -> Answer:
        self._logger.errors.clear()
        network = typed_network(self._builder)
        parser = trt.OnnxParser(network, self._logger)
        if not parser.parse(model_of(call, max(output_count, 1))):
            return self._refusal("parser")
        layer = network.get_layer(network.num_layers - 1)
        tensors = list(map(layer.get_output, range(layer.num_outputs)))
        for tensor in tensors:
            network.mark_output(tensor)
        config = self._builder.create_builder_config()
        if self._builder.build_serialized_network(network, config) is None:
            return self._refusal("builder")
        return Answer(tuple(Tensor(TENSORRT_TYPES[int(t.dtype)], tuple(t.shape)) for t in tensors))

    def _refusal(self, stage: str) -> Answer:
        """The plugin's own message says more than TensorRT's."""
        reason = output_tail(_STANDARD_ERROR) or next(
            iter(self._logger.errors), "it gave no reason"
        )
        reason = re.sub(r"^.*(Error Code \d+|Exception thrown from \w+\(\)): ", "", reason)
        return Answer(refusal=f"in the {stage}: {reason[:300]}")
