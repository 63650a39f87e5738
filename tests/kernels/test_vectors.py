import pytest

from tests.kernels import cases, tester, vectors
from tests.kernels.strategies import FEATURE_STORAGE


@pytest.mark.verifies("RES-3", "DET-2")
@vectors.each_vector
def test_vector_in_every_format(path, device):
    vector = vectors.read(path)
    case = getattr(cases, vector.operator)(**vector.arguments)
    formats = [format for dtype, format in FEATURE_STORAGE if dtype == vector.expected.dtype]
    for format in formats if vector.operator != "skip_layer_norm" else ["linear"]:
        vector.assert_met_by(tester.check(case.stored_as(format), device))
