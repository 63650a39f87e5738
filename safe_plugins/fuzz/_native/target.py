"""Answers cases with this library's own plugins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from checkers import Checked, Spec, Weights, builtin_specs
from checkers.checking import check_against
from checkers.generation.arguments import INT32_MAX, integers
from checkers.tensors import TENSORRT_TYPES
from safe_plugins._runtime.native import NativeError, NativePlugin, declared_fields
from safe_plugins.fuzz._cases import Case, FuzzError, Kind
from safe_plugins.fuzz._native.kernels import run_kernels
from safe_plugins.fuzz._native.life_cycle import run_life_cycle
from safe_plugins.fuzz._targets import Answer


class NativeTarget:
    kinds: ClassVar[Sequence[Kind]] = tuple(Kind)
    not_covered: ClassVar[Sequence[str]] = ("the CUDA back end",)
    is_cheap: ClassVar[bool] = True

    def __init__(self, spec: Spec) -> None:
        if builtin_specs().find(spec.name, spec.version) is None:
            raise FuzzError(f"this library has no plugin {spec}; name yours with --library")
        self._spec, self._plugin = spec, NativePlugin()

    def skip_reason(self, checked: Checked) -> str:
        values = checked.call.attributes.values()
        numbers = [math.prod(of.shape) for of in values if isinstance(of, Weights)]
        numbers += [number for of in values for number in integers(of)]
        if any(not -INT32_MAX - 1 <= number <= INT32_MAX for number in numbers):
            return "a field does not fit 32 bits"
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
                    return Answer(fields=declared_fields(call.plugin, call.version))
                case Kind.KERNELS:
                    return run_kernels(case, check_against(self._spec, call))
                case Kind.LIFE_CYCLE:
                    return run_life_cycle(case, check_against(self._spec, call))
            return Answer(self._plugin.create(call).configure(call.inputs).outputs())
        except NativeError as error:
            return Answer(refusal=error.reason)
