"""The queries and the refusals of the C interface, for a plugin with several outputs."""

import numpy as np
import pytest

from checkers import Call, DType, Format, Tensor
from safe_plugins._runtime.native import Launch, NativeError, NativePlugin
from tests.support import two_outputs

X, KEYS = Tensor("float32", (2, 3, 4), "HWC"), Tensor("int32", (6,))
CALL = Call("AddAndShift", "1", (X, X, X, KEYS), {"offset": 5})
OUTPUTS = X, Tensor("int64", (6,))
SLOT = 128  # bytes, which hold any of the six tensors


@pytest.fixture
def plugin():
    with two_outputs.installed():
        yield NativePlugin().create(CALL).configure(CALL.inputs)


def test_each_output_has_its_own_type_format_and_shape(plugin):
    assert plugin.outputs() == OUTPUTS
    types = [DType(name).code for name in ("bfloat16", "bfloat16", "float32", "int32", "int64")]
    assert plugin.output_types(types[:4]) == [types[0], types[4]]


def test_an_output_is_supported_only_in_its_own_storage(plugin):
    right = [(tensor.dtype.code, tensor.format.code) for tensor in CALL.inputs + OUTPUTS]
    for position in 4, 5:
        supported = [
            (dtype.code, format.code)
            for dtype in (DType.FLOAT32, DType.INT32, DType.INT64)
            for format in (Format.LINEAR, Format.HWC)
            if plugin.supports([*right[:position], (dtype.code, format.code)], 4)
        ]
        assert supported == [right[position]]
    with pytest.raises(NativeError, match="no tensor at position 6"):
        plugin.supports([*right, right[0]], 4)


@pytest.mark.parametrize(
    ("position", "offset", "words"),
    [
        (5, 4 * SLOT + 88, "shifted overlaps sum"),
        (3, 5 * SLOT + 44, "keys overlaps shifted"),
        (5, 5 * SLOT + 4, "shifted is not aligned to 8"),
        (5, None, "shifted is null"),
    ],
)
def test_every_output_is_checked_at_launch(plugin, position, offset, words):
    memory, launch = np.zeros(6 * SLOT // 8, np.int64), Launch(4, 0, 2, 0)
    start = memory.ctypes.data
    addresses = [start + index * SLOT for index in range(6)]
    launch.bind(*addresses)
    plugin.enqueue(launch.struct)
    addresses[position] = 0 if offset is None else start + offset
    launch.bind(*addresses)
    with pytest.raises(NativeError, match=words):
        plugin.enqueue(launch.struct)


def test_a_launch_needs_all_the_outputs(plugin):
    with pytest.raises(NativeError, match="4 inputs, 0 weights and 2 outputs"):
        plugin.enqueue(Launch(4, 0, 1, 0).struct)
