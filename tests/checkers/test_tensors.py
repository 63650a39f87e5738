import math

import ml_dtypes
import numpy as np
import pytest

from checkers import DType, Format, Tensor
from checkers.expressions import symbol
from checkers.tensors import round_to


@pytest.mark.parametrize(
    ("format", "dtype", "code", "physical"),
    [
        ("linear", "float32", 0, (2, 10, 3, 4)),
        ("CHW2", "float16", 1, (2, 5, 3, 4, 2)),
        ("HWC8", "float16", 2, (2, 3, 4, 16)),
        ("CHW4", "int8", 3, (2, 3, 3, 4, 4)),
        ("CHW16", "float16", 4, (2, 1, 3, 4, 16)),
        ("CHW32", "float32", 5, (2, 1, 3, 4, 32)),
        ("DHWC8", "float16", 6, (10, 3, 4, 8)),
        ("CDHW32", "int8", 7, (1, 10, 3, 4, 32)),
        ("HWC", "float32", 8, (2, 3, 4, 10)),
        ("HWC16", "int8", 11, (2, 3, 4, 16)),
        ("DHWC", "float32", 12, (10, 3, 4, 2)),
        ("NC1HWC0", "float32", 64, (2, 1, 3, 4, 16)),
        ("NC1HWC0", "float16", 64, (2, 1, 3, 4, 16)),
        ("NC1HWC0", "int8", 64, (2, 1, 3, 4, 32)),
    ],
)
def test_storage(format, dtype, code, physical):
    tensor, array = Tensor(dtype, (2, 10, 3, 4), format), np.empty(physical, dtype)
    assert (tensor.format.code, tensor.physical_shape, tensor.nbytes) == (
        code,
        physical,
        array.nbytes,
    )
    assert tensor.strides == tuple(stride // array.itemsize for stride in array.strides)
    assert tensor.dtype in tensor.format.dtypes


def test_type_codes_are_tensorrts():
    codes = {"float32": 0, "float16": 1, "int8": 2, "int32": 3, "bfloat16": 7, "int64": 8}
    assert {name: DType(name).code for name in codes} == codes
    with pytest.raises(ValueError, match="no type float64"):
        _ = DType.FLOAT64.code


@pytest.mark.parametrize("dtype", [dtype for dtype in DType if dtype is not DType.BOOL])
def test_widths_and_limits_are_those_of_ml_dtypes(dtype):
    kind = getattr(ml_dtypes, dtype, dtype.value)
    info = (ml_dtypes.finfo if dtype.is_float else ml_dtypes.iinfo)(kind)
    number = float if dtype.is_float else int
    limits = (-float(info.max) if dtype.is_float else number(info.min), number(info.max))
    assert (dtype.bits, repr(dtype.limits)) == (info.bits, repr(limits))


def test_numpy_integers_are_concrete_extents():
    assert Tensor(DType.INT8, np.array([2, 3])).nbytes == 6


def test_four_bit_types_round_up_to_a_byte():
    assert Tensor(DType.INT4, (3,)).nbytes == 2


def test_storage_needs_a_concrete_shape_with_a_channel_axis():
    with pytest.raises(ValueError, match="no concrete shape"):
        _ = Tensor(DType.INT8, (symbol("n"),)).nbytes
    with pytest.raises(ValueError, match="needs rank 3"):
        _ = Tensor(DType.INT8, (2, 2), Format.CHW32).nbytes


@pytest.mark.parametrize("dtype", [np.float16, np.dtype("float16")])
def test_numpys_types_are_element_types(dtype):
    assert Tensor(dtype, (2,)).dtype is DType.FLOAT16


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("fp16", (2,)), ValueError, "no element type 'fp16'; choose from float32, float16"),
        ((np.dtype(">f4"), (2,)), ValueError, "no element type"),
        ((float, (2,)), ValueError, "no element type"),
        (("int8", (2,), "NHWC"), ValueError, "no format 'NHWC'; choose from linear, CHW2"),
        (("int8", (None, 2)), TypeError, r"shape must be a sequence of integers, not \(None, 2\)"),
        (("int8", 2), TypeError, "shape must be a sequence of integers, not 2"),
    ],
)
def test_a_wrong_descriptor_says_what_is_right(arguments, error, message):
    with pytest.raises(error, match=message):
        Tensor(*arguments)


@pytest.mark.parametrize("format", [format for format in Format if format is not Format.LINEAR])
def test_a_formats_name_tells_its_layout(format):
    is_volume = "D" in format
    assert (format.min_rank, format.is_blocked) == (3 + is_volume, "HWC" not in format[:4])


def test_a_linear_tensor_has_no_channel_axis_and_no_padding():
    assert Tensor("int8", ()).channel_axis is None
    assert (Format.LINEAR.min_rank, Format.LINEAR.is_blocked) == (0, False)
    assert Format.LINEAR.vector_width(DType.INT8) == 1


def test_a_descriptor_as_text():
    assert str(Tensor("torch.bool", (2, symbol("n")))) == "bool[2, n]"
    assert str(Tensor("int8", (1, 2, 3), "CHW4")) == "int8[1, 2, 3] CHW4"


def test_whether_a_shape_is_concrete():
    assert [Tensor("int8", (2, dim)).is_concrete for dim in (3, symbol("n"))] == [True, False]


def test_a_truth_value_takes_a_byte():
    assert (DType.BOOL.bits, DType.BOOL.limits) == (8, (0, 1))


@pytest.mark.parametrize("kind", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_rounding_is_numpys(kind):
    dtype = DType(kind)
    for value in 0.1, -1 - 2**-8, 1 + 3 * 2**-8, 3 * 2.0**-134, 1e-39, 3.4e38, math.inf:
        with np.errstate(over="ignore"):
            assert round_to(dtype, value) == float(kind(value))
    assert [round_to(dtype, sign * 10**400) for sign in (1, -1)] == [math.inf, -math.inf]
