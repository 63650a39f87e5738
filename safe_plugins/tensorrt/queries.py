"""What TensorRT asks of a native plugin before any shape is concrete."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from checkers.expressions import Operation
from safe_plugins._runtime.library import CData, ffi
from safe_plugins._runtime.native import NativePlugin

T = TypeVar("T")


class QueriedPlugin(NativePlugin):
    """Types and formats are TensorRT's numbers, which the C interface shares."""

    def output_count(self) -> int:
        count = ffi().new("int32_t*")
        self._require(self._core.sp_output_count(self.handle, count))
        return int(count[0])

    def output_types(self, inputs: list[int]) -> list[int]:
        types = ffi().new("sp_type[]", self.output_count())
        self._require(
            self._core.sp_output_types(self.handle, inputs, len(inputs), types, len(types))
        )
        return [int(types[index]) for index in range(len(types))]

    def supports(self, tensors: Sequence[tuple[int, int]], input_count: int) -> bool:
        """Whether the last type and format can follow those before it."""
        described = [{"type": dtype, "format": format} for dtype, format in tensors]
        padded = ffi().new("sp_tensor[]", described + [{}] * (input_count - len(described)))
        answer, position = ffi().new("int32_t*"), len(tensors) - 1
        self._require(
            self._core.sp_supports_format(self.handle, position, padded, input_count, answer)
        )
        return bool(answer[0])

    def output_shapes(
        self,
        inputs: Sequence[Sequence[T]],
        constant: Callable[[int], T],
        combine: Callable[[Operation, T, T], T],
    ) -> list[list[T]]:
        """Replays the native shape rules on the caller's expressions."""
        expressions: list[T] = []
        failures: list[BaseException] = []
        members = dict(ffi().typeof("sp_shape_builder").fields or ())

        def handle(expression: T) -> int:
            expressions.append(expression)
            return len(expressions) - 1

        def callback(member: str, make: Callable[..., T]) -> CData:
            # An exception cannot cross the native code, so it waits here.
            return ffi().callback(
                members[member].type,
                lambda context, *arguments: handle(make(*arguments)),
                onerror=lambda kind, error, trace: failures.append(error),
            )

        makers: dict[str, Callable[..., T]] = {
            "constant": constant,
            "field": lambda name, index, value: constant(value),
            "operation": lambda code, left, right: combine(
                Operation(code), expressions[left], expressions[right]
            ),
        }
        callbacks = {member: callback(member, make) for member, make in makers.items()}
        builder = ffi().new("sp_shape_builder*", callbacks)
        shapes = [(len(shape), list(map(handle, shape))) for shape in inputs]
        outputs: CData = ffi().new("sp_shape[]", self.output_count())
        self._require(
            self._core.sp_output_shapes(
                self.handle, builder, shapes, len(shapes), outputs, len(outputs)
            )
        )
        if failures:
            raise failures[0]
        return [[expressions[index] for index in out.extents[0 : out.rank]] for out in outputs]
