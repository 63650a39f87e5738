"""Deformable attention's sizes, types and bad data."""

from dataclasses import dataclass

from tests.kernels import attention_cases
from tests.kernels.cases import GeneralCase


@dataclass(frozen=True)
class _OneMisaligned(GeneralCase):
    misaligned_buffers: tuple = ()


def attention_with_one_buffer_misaligned(rng):
    for dtype in attention_cases.DTYPES:
        case = attention_cases.case(attention_cases.arrays(rng, dtype), misalignment=1)
        for position in range(len(case.inputs) + 1):
            yield _OneMisaligned(**vars(case), misaligned_buffers=(position,))


SWEEPS = [*attention_cases.GROUPS, attention_with_one_buffer_misaligned]
