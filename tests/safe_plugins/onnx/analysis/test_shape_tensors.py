import onnx
import pytest

from safe_plugins.onnx.analysis.shape_tensors import find_shape_tensors
from tests.safe_plugins.tensorrt.support import logger, tensorrt
from tests.support.models import ints, load, proto

ONE, ZERO = ints("one", 1), ints("zero", 0)
BRANCH = "{0}_branch = {0} () => (float[A, B] {0}_y) {{ {0}_y = Reshape (x, s) }}"
CASES = [
    ("int64[2] s", "y = Reshape (x, s)", True),
    ("int64[2] s", "y = Expand (x, s)", True),
    ("int64[2] s", "y = Tile (x, s)", True),
    ("int64[2] s", "y = ConstantOfShape (s)", True),
    ("int64[4] s", "y = Pad (x, s)", True),
    ("int64[2] s", "y = Resize (x, , , s)", True),
    ("int64[2] s", "y, z = Split (x, s)", True),
    ("int64[1] s", "y, z = TopK (x, s)", True),
    ("int64[1] s", f"{ZERO} {ONE} y = Slice (x, s, one, zero)", True),
    ("int64[1] s", f"{ZERO} y = Slice (x, zero, s, zero)", True),
    ("int64[1] s", f"{ZERO} {ONE} y = Slice (x, zero, one, zero, s)", True),
    ("int64 s", "a = Constant <value_int = 1> () y = Range (a, s, a)", True),
    ("int64 s", f"{ints('v', 0, 1)} y = OneHot (v, s, v)", True),
    ("int64 s", "y = HannWindow (s)", True),
    ("int64 s", "y = HammingWindow (s)", True),
    ("int64 s", "y = BlackmanWindow (s)", True),
    ("int32[2] s", "a = Cast <to = 7> (s) b = Mul (a, a) y = Expand (x, b)", True),
    ("int64[2] s", "a = Cast <to = 1> (s) y = Resize (x, , a)", True),
    ("int64[2] s", "a = Shape (x) b = Gather (a, s) y = Expand (x, b)", True),
    (
        "int64[2] s, bool c",
        f"y = If (c) <{BRANCH.format('then')}, {BRANCH.format('else')}>",
        True,
    ),
    ("int64[2] s", "y = Gather (x, s)", False),
    ("int64[2] s", "z = Constant <value_int = 0> () a = CumSum (s, z) y = Expand (x, a)", False),
    ("int64[2] s", "a = Shape (s) y = ConstantOfShape (a)", False),
]


def _model(inputs, body):
    return proto(f"float[N, M] x, {inputs}", body)


@pytest.mark.parametrize(("inputs", "body", "expected"), CASES)
def test_an_input_whose_values_set_a_shape_is_a_shape_tensor(inputs, body, expected):
    assert find_shape_tensors(load(_model(inputs, body))) == ({"s"} if expected else set())


def test_tensorrt_agrees():
    trt = tensorrt()
    builder = trt.Builder(logger())
    found = {}
    for inputs, body, _ in CASES:
        network = builder.create_network()
        parser = trt.OnnxParser(network, logger())
        model = onnx.shape_inference.infer_shapes(_model(inputs, body))
        assert parser.parse(model.SerializeToString()), body
        found[body] = network.get_input(1).is_shape_tensor
    assert found == {body: expected for _, body, expected in CASES}
