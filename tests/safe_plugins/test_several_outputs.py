"""An operator with four inputs and two outputs of different types, through every Python path."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import safe_plugins as sp
from checkers import Call, Code, builtin_specs, check
from safe_plugins import reference
from safe_plugins._runtime.dispatch import run
from safe_plugins._runtime.operator import Operator
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._native.life_cycle import STEPS
from safe_plugins.fuzz._native.target import NativeTarget
from safe_plugins.verification import verify_call
from tests.safe_plugins.tensorrt.test_any_operator import case_of, run_python_adapter
from tests.safe_plugins.test_functions import LAYOUTS, read_only
from tests.support import two_outputs

NAME, FIELDS, SHAPE = "AddAndShift", {"offset": 2**31 - 1}, (3, 4, 5)
OPERATOR = Operator(NAME, "1", ("a", "b", "c", "keys"), lambda first: FIELDS)
A, B, C = np.random.default_rng(0).standard_normal((3, *SHAPE), np.float32)
KEYS = np.int32([5, -7, 2**31 - 1, 0])
INPUTS = A, B, C, KEYS
SUM, SHIFTED = A + B + C, KEYS.astype(np.int64) + FIELDS["offset"]


@pytest.fixture(scope="module", autouse=True)
def _installed():
    def evaluate(plugin, inputs, attributes):
        return two_outputs.reference(inputs, attributes)

    with two_outputs.installed(), pytest.MonkeyPatch.context() as patch:
        patch.setitem(builtin_specs()._own, NAME, [two_outputs.spec()])
        patch.setattr(reference, "evaluate", evaluate)
        yield


def add_and_shift(*inputs, out=None):
    return run(OPERATOR, (*inputs, out), (), None, None, None)


def blanks():
    return np.zeros_like(SUM), np.zeros_like(SHIFTED)


def assert_right(results):
    for result, expected in zip(results, (SUM, SHIFTED), strict=True):
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def call_of(dtype="float32", format="linear", keys=4):
    terms = [sp.Tensor(one, SHAPE, format) for one in (dtype, dtype, "float32")]
    return Call(NAME, "1", (*terms, sp.Tensor("int32", (keys,))), FIELDS)


CALLS = [call_of(), call_of("bfloat16"), call_of(format="HWC"), call_of(keys=0)]
each_call = pytest.mark.parametrize("call", CALLS, ids=["linear", "bfloat16", "HWC", "no keys"])


def test_the_result_is_a_tuple_and_each_output_has_its_own_type():
    results = add_and_shift(*INPUTS)
    assert type(results) is tuple
    assert_right(results)
    total, shifted = add_and_shift(*(of.astype(ml_dtypes.bfloat16) for of in (A, B)), C, KEYS)
    assert (total.dtype, shifted.dtype) == (ml_dtypes.bfloat16, np.int64)


@pytest.mark.torch
def test_tensors_give_tensors():
    import torch

    results = add_and_shift(*map(torch.tensor, INPUTS))
    assert [type(result) for result in results] == [torch.Tensor] * 2
    assert_right(results)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("given", [(0,), (1,), (0, 1), ()], ids=str)
def test_out_may_give_any_of_the_outputs_in_any_layout(given, layout):
    out = tuple(layout(blank) if at in given else None for at, blank in enumerate(blanks()))
    results = add_and_shift(*map(layout, INPUTS), out=out)
    assert all(results[at] is out[at] for at in given)
    arrays = (of if isinstance(of, np.ndarray) else np.from_dlpack(of) for of in results)
    assert_right(of.astype(of.dtype.name) for of in arrays)


def test_each_output_may_overlap_an_input():
    c, memory = C.copy(), np.zeros(4, np.int64)
    keys = memory.view(np.int32)[:4]
    keys[...] = KEYS
    assert_right(add_and_shift(A, B, c, keys, out=(c, memory)))


def test_only_the_output_in_the_first_inputs_format_is_formatted():
    terms = [sp.to_format(term, "HWC") for term in (A, B, C)]
    for out in (None, (sp.to_format(blanks()[0], "HWC"), blanks()[1])):
        total, shifted = add_and_shift(*terms, KEYS, out=out)
        assert total.format == "HWC"
        assert_right([sp.from_format(total), shifted])


def sharing(step):
    memory = np.zeros(SUM.size, np.float32)
    return memory.reshape(SHAPE), memory.view(np.int64)[::step][:4]


@pytest.mark.parametrize(
    ("out", "words"),
    [
        (blanks()[0], "a tuple of 2 arrays"),
        (blanks()[:1], "a tuple of 2 arrays"),
        ((*blanks(), None), "a tuple of 2 arrays"),
        (blanks()[::-1], r"out\[0\] is int64\[4\], but the result is float32"),
        ((None, read_only(SHIFTED)), r"out\[1\] is read-only"),
        (sharing(1), "overlaps"),
        (sharing(2), "overlaps"),
    ],
)
def test_a_wrong_out_is_refused_even_after_a_right_one(out, words):
    add_and_shift(*INPUTS, out=blanks())
    with pytest.raises(sp.ConsistencyError, match=words):
        add_and_shift(*INPUTS, out=out)


def test_outputs_may_be_interleaved():
    records = np.zeros(SUM.size, [("shifted", np.int64), ("sum", np.float32), ("", np.int32)])
    assert_right(
        add_and_shift(*INPUTS, out=(records["sum"].reshape(SHAPE), records["shifted"][:4]))
    )


def test_a_loaded_plugin_and_its_copy():
    plugin = sp.load(NAME, "1", call_of().inputs, FIELDS)
    assert plugin.outputs == (sp.Tensor("float32", SHAPE), sp.Tensor("int64", (4,)))
    for one in (plugin, pickle.loads(pickle.dumps(plugin))):
        one.enqueue(INPUTS, outputs := blanks())
        assert_right(outputs)
    with pytest.raises(sp.ConsistencyError, match=r"outputs\[1\] is int32"):
        plugin.enqueue(INPUTS, [blanks()[0], KEYS.copy()])


def test_the_python_tensorrt_adapter():
    checked = check(call_of())
    assert_right(run_python_adapter(case_of(checked, FIELDS), INPUTS, checked.outputs))


@each_call
def test_verification_and_the_fuzzer_pass(call):
    result = verify_call(call)
    assert (result.passed, result.elements) == (True, SUM.size + call.inputs[3].shape[0])
    target = NativeTarget(two_outputs.spec())
    for case in Case(Kind.KERNELS, call), Case(Kind.LIFE_CYCLE, call, steps=STEPS):
        answer = target.answer(case)
        assert (answer.failure, answer.outputs) == (None, check(call).outputs)
        assert answer.runs > 1
        assert not answer.skip_reason


@pytest.mark.parametrize("wrong", [0, 1])
def test_verification_and_the_fuzzer_compare_every_output(wrong, monkeypatch):
    def evaluate(plugin, inputs, attributes):
        results = two_outputs.reference(inputs, attributes)
        return tuple(result + 3 * (at == wrong) for at, result in enumerate(results))

    monkeypatch.setattr(reference, "evaluate", evaluate)
    result = verify_call(call_of())
    assert (result.passed, result.max_error) == (False, pytest.approx(3))
    answer = NativeTarget(two_outputs.spec()).answer(Case(Kind.KERNELS, call_of()))
    assert answer.failure.code is Code.WRONG_RESULT
