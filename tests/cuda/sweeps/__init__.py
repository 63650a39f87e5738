"""Each module here has SWEEPS: functions that yield cases, given a random generator.

They sweep sizes widely rather than aim at a kernel's constants, so that tuning seldom needs new
ones. The coverage check says when it does.
"""

import copy

from tests.kernels import tester


def each_buffer_misaligned(case):
    """`misaligned_buffers` has the positions in `tester.buffers_of` that take the misalignment."""
    for position in range(len(tester.buffers_of(case))):
        moved = copy.copy(case)
        vars(moved).update(misalignment=1, misaligned_buffers=(position,))
        yield moved
