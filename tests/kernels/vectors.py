"""The public test vectors."""

import json
from typing import NamedTuple

import numpy as np
import pytest

from tests.conftest import SHARED


class Vector(NamedTuple):
    operator: str
    arguments: dict  # of the array function, arrays included
    expected: np.ndarray
    atol: float
    rtol: float

    def assert_met_by(self, output):
        assert output.shape == self.expected.shape
        np.testing.assert_allclose(
            output.astype(float), self.expected.astype(float), atol=self.atol, rtol=self.rtol
        )


def read(path):
    record = json.loads(path.read_text())
    arrays = {name: _array(**tensor) for name, tensor in record["inputs"].items()}
    (expected,) = (_array(**tensor) for tensor in record["outputs"].values())
    arguments = arrays | record["attributes"]
    return Vector(record["op"], arguments, expected, record["atol"], record["rtol"])


def _array(dtype, shape, data):
    return np.array(data, dtype).reshape(shape)


_SKIP = pytest.mark.skipif(not any(SHARED.glob("vectors/*")), reason=f"{SHARED} has no vectors")
_ABSENT = pytest.param(None, id="absent", marks=_SKIP)

each_vector = pytest.mark.parametrize(
    "path",
    [pytest.param(path, id=path.stem) for path in sorted(SHARED.glob("vectors/*.json"))]
    or [_ABSENT],
)
