"""Answers cases with this library's own plugins, or with those of a user's project."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from checkers import Checked, Code, DType, Spec, Weights
from checkers.checking import check_against
from checkers.generation.arguments import integers
from checkers.tensors import TENSORRT_TYPES
from safe_plugins._runtime.native import NativeError, NativePlugin, declared_fields
from safe_plugins._runtime.project import Project, specs_of
from safe_plugins.fuzz._cases import Case, FuzzError, Kind
from safe_plugins.fuzz._native.kernels import run_kernels
from safe_plugins.fuzz._native.life_cycle import STEPS, run_life_cycle
from safe_plugins.fuzz._native.sanitizers import Sanitizers
from safe_plugins.fuzz._targets import Answer


class NativeTarget:
    kinds: ClassVar[Sequence[Kind]] = tuple(Kind)
    life_cycle_steps: ClassVar[Sequence[str]] = STEPS
    is_cheap: ClassVar[bool] = True

    def __init__(self, spec: Spec, project: Project | None = None) -> None:
        if specs_of(project).find(spec.name, spec.version) is None:
            fix = "name yours with --library or --project"
            raise FuzzError(f"this library has no plugin {spec}; {fix}")
        self._spec, self._project, self._plugin = spec, project, NativePlugin(project)
        self._sanitizers = Sanitizers(project) if project and project.runners else None
        self.not_covered: Sequence[str] = ("the CUDA back end",)
        if project is not None:
            is_run = self._sanitizers is not None and "cuda" in self._sanitizers.backends()
            self.not_covered = ("the CUDA kernel on a GPU" if is_run else "the CUDA kernel",)

    def skip_reason(self, checked: Checked) -> str:
        values = checked.call.attributes.values()
        wide = {of.name for of in self._spec.attributes if of.dtypes == (DType.INT64,)}
        for name, value in checked.call.attributes.items():
            is_weights = isinstance(value, Weights)
            bits = 64 if name in wide and not is_weights else 32
            numbers = [math.prod(value.shape)] if isinstance(value, Weights) else []
            if any(of >> bits - 1 not in (0, -1) for of in (*numbers, *integers(value))):
                return f"a field does not fit {bits} bits"
            if isinstance(value, tuple) and len(set(map(type, value))) > 1:
                return "a field has one type for all of its elements"
        if _needs_shapes_of_weights(checked):
            return "a plugin is given its weights flattened"
        if any(abs(extent) >= 2**63 for of in checked.call.inputs for extent in of.extents):
            return "an extent does not fit 64 bits"
        dtypes = [of.dtype for of in checked.call.inputs]
        dtypes += [of.dtype for of in values if isinstance(of, Weights)]
        return "" if set(dtypes) <= set(TENSORRT_TYPES) else "TensorRT has no such type"

    def answer(self, case: Case) -> Answer:
        call = case.call
        try:
            match case.kind:
                case Kind.FIELDS:
                    return Answer(fields=declared_fields(call.plugin, call.version, self._project))
                case Kind.KERNELS:
                    return run_kernels(
                        case, check_against(self._spec, call), self._project, self._sanitizers
                    )
                case Kind.LIFE_CYCLE:
                    return run_life_cycle(case, check_against(self._spec, call), self._project)
            return Answer(self._plugin.create(call).configure(call.inputs).outputs())
        except NativeError as error:
            return Answer(refusal=error.reason)


def _needs_shapes_of_weights(checked: Checked) -> bool:
    """Whether it takes more than their length to tell that some weights are of a wrong shape."""
    return any(
        finding.code is Code.ATTRIBUTE_SHAPE and len(value.shape) != 1
        for finding in checked.findings
        for name, value in checked.call.attributes.items()
        if name in finding.actual and isinstance(value, Weights)
    )
