"""Each module here has SWEEPS: functions that yield cases, given a random generator.

They sweep sizes widely rather than aim at a kernel's constants, so that tuning seldom needs new
ones. The coverage check says when it does.
"""

from dataclasses import dataclass

from tests.kernels import cases, tester


@dataclass(frozen=True)
class OneMisaligned(cases.Case):
    """Only one buffer has the case's misalignment."""

    misaligned_buffers: tuple = ()  # positions in `tester.buffers_of`


def each_buffer_misaligned(case):
    for position in range(len(tester.buffers_of(case))):
        yield OneMisaligned(**vars(case) | {"misalignment": 1, "misaligned_buffers": (position,)})
