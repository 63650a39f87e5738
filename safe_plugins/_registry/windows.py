"""A sliding window, as both the pooling operators and ONNX's shape rules describe it."""

from __future__ import annotations

from dataclasses import dataclass

from checkers.expressions import Dim, less

AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


@dataclass(frozen=True)
class Window:
    """A window's geometry along one axis."""

    kernel: Dim
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def reach(self) -> Dim:
        return (self.kernel - 1) * self.dilation + 1

    def count(self, extent: Dim, *, ceil_mode: bool = False) -> Dim:
        slack = extent + (self.before + self.after) - self.reach
        return (slack + (self.stride - 1) * ceil_mode) // self.stride + 1

    def overhangs(self, extent: Dim) -> Dim:
        """1 if the last window of ceil mode starts beyond the input. Only some runtimes drop it."""
        if less(self.after + self.stride - 1, self.reach) == 1:
            return 0
        start = (self.count(extent, ceil_mode=True) - 1) * self.stride
        return less(extent + self.before - 1, start)
