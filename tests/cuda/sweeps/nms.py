"""The same cases as on the CPU."""

from tests.kernels.nms_cases import GROUPS

SWEEPS = GROUPS
