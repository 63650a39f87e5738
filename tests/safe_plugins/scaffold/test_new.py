"""What `new` writes and refuses, and a project with every kind of member in its Call."""

import pickle
import shutil
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import safe_plugins as sp
from checkers import Call, SpecError
from safe_plugins._runtime.native import NativeError, NativePlugin
from safe_plugins._runtime.project import open_project
from safe_plugins.scaffold._host_source import for_host
from safe_plugins.scaffold._new import write_project
from safe_plugins.verification import verify_call
from tests.packaging.support import attempt, run

HERE = Path(__file__).parent
HARD = 'Hard"; #error \\'
PLAIN = """\
name: Plain
extensions: 1
versions:
  "1":
    inputs: [x, n]
    outputs: [y]
    input_dims: {x: 2, n: 1}
    supported_input_types: {all: {x: float32, n: int32}}
    attributes: [gain, w]
    attributes_required: [gain, w]
    attribute_types: {gain: float32, w: float32}
    attribute_length: {gain: 1}
    attribute_dims: {w: 2}
    output_types: {y: like x}
    output_dims: {y: x_0}
"""


@pytest.mark.parametrize(
    ("sound", "unsound", "line", "reason"),
    [
        ("y: x_0", "y: floor(x_0 * gain)", 15, "as a real number"),
        ("y: x_0", "y: 'x[x_0]'", 15, "an index"),
        ("y: x_0", "y: type_code(x)", 15, "more of an input than its shape"),
        ("y: x_0", "y: w_1", 15, "TensorRT flattens"),
        ("y: x_0", "y: z_0", 15, "not a declared"),
        ("x_0}", "k}\n    data_sizes: {k: {max: x_0}}", 16, "depends on data"),
        ("x_0}", "x_0}\n    shape_inputs: [n]", 5, "shape input"),
        ("gain: float32", "gain: float64", 9, "no attribute of an ONNX node"),
        ("gain", "safe_plugins_workspace", 9, "a field that engines store"),
        ("    output_types: {y: like x}\n", "", 4, "does not give the type of y"),
    ],
)
def test_what_cannot_be_generated_is_refused_with_its_line(sound, unsound, line, reason, tmp_path):
    (spec := tmp_path / "Plain.yaml").write_text(PLAIN.replace(sound, unsound))
    with pytest.raises(SpecError, match=f"Plain.yaml:{line}: .*{reason}"):
        write_project(spec, tmp_path / "project")
    assert not (tmp_path / "project").exists()


@pytest.mark.parametrize("name", ["cpu.cpp", "CMakeLists.txt", "Plain.yaml"])
def test_no_file_is_replaced(name, tmp_path):
    (spec := tmp_path / "Plain.yaml").write_text(PLAIN)
    (folder := tmp_path / "project").mkdir()
    (folder / name).write_text("mine")
    with pytest.raises(sp.Error, match=name):
        write_project(spec, folder)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {name: "mine"}


def test_a_project_may_be_made_around_its_spec(tmp_path):
    (spec := tmp_path / "Plain.yaml").write_text(PLAIN)
    (tmp_path / ".gitignore").write_text("mine")
    assert tmp_path / "cuda.cu" in write_project(spec, tmp_path)
    assert (spec.read_text(), (tmp_path / ".gitignore").read_text()) == (PLAIN, "mine")


@pytest.mark.parametrize("kernel", ["k", "::a::k", "k<Pair<int, 2>>", "(*table[1])"])
def test_a_launch_is_rewritten_on_its_own_lines(kernel):
    others = "const char* s = \"<<<\"; A<B<C<int>>>(1); char c = '\"'; int n = 1'0;\n"
    text = for_host(f"{others}else {kernel}<<<dim3(n >> 1),\n 32>>>(s);")
    assert text.startswith(f"{others}else  ::executor::Launch")
    assert text.endswith(f" {kernel}(sp_arguments...); }})(dim3(n >> 1),\n 32)(s);")


def outputs_of(folder, version, arrays, **attributes):
    tensors = [sp.Tensor(array.dtype, array.shape) for array in arrays]
    plugin = sp.load(HARD, version, tensors, attributes, project=folder, threads=3)
    outputs = [np.empty(tensor.shape, tensor.dtype.value) for tensor in plugin.outputs]
    pickle.loads(pickle.dumps(plugin)).enqueue(arrays, outputs)
    return outputs


# One test, so that parallel workers do not each build the project.
def test_a_project_from_its_stubs_to_its_kernels(tmp_path):
    source, build = tmp_path / "a folder", tmp_path / "its build"
    write_project(HERE / "Hard.yaml", source)
    with pytest.raises(sp.Error, match="holds no built plugin"):
        open_project(source)
    options = "-DSP_CUDA=OFF", "-DSP_SANITIZERS=OFF", "-DCMAKE_BUILD_TYPE=None"
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", *options)
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", tmp_path / "its prefix")
    assert (tmp_path / "its prefix/include/hard_error_plugin/safe_plugins.h").is_file()
    stubs = shutil.copytree(build, tmp_path / "stubs")
    with pytest.raises(sp.Error, match="the CPU kernel is not written yet"):
        outputs_of(stubs, "2-beta", [np.ones(2, np.float32)])

    shutil.copy(HERE / "hard_cpu.cpp", source / "cpu.cpp")
    run("cmake", "--build", build)
    assert_every_member_arrives(build)
    assert_floats_are_rounded_as_numpy_does(build)
    assert_the_spec_s_words_are_kept(build)
    with pytest.raises(sp.Error, match="workspace_bytes returned -1, but must not be negative"):
        outputs_of(build, "2-beta", [np.ones(7, np.float32)])
    assert_a_reference_is_run_only_when_asked(source, build)
    assert sp.max_pool(np.ones((1, 1, 2, 2), np.float32), kernel=2, stride=2).item() == 1

    spec = source / "Hard.yaml"
    spec.write_text(spec.read_text().replace("mask_0 == x_0", "mask_0 == z_0"))
    with pytest.raises(sp.Error, match="has changed; run `cmake --build"):
        open_project(build)
    assert "Hard.yaml:40: 'z' is not a declared" in attempt("cmake", "--build", build).stdout


def assert_every_member_arrives(build):
    mask = np.array([True, False, True])
    for dtype in np.float32, np.float16, ml_dtypes.bfloat16, np.uint8:
        y, total = outputs_of(build, "1", [np.array([4, 5, 6], dtype), mask], step=-7)
        assert (y.tolist(), y.dtype, total, total.dtype) == ([2, 0, 3], dtype, -9, np.int32)
    attributes = {"note": "größe", "stream": 1.0, "table": np.ones(3, np.int8), "mode": "both"}
    arrays = [np.float32([4, 5, 6]), mask, np.array(20000, np.int64)]
    y, total, flags = outputs_of(
        build, "1", arrays, step=2**40, scales=[2.0], sizes=[1, 2, 3, 4, 5, 6], **attributes
    )
    assert (y.tolist(), total) == ([8, 0, 12], 2**40 + 23116)
    assert flags.tolist() == [[True]] * 2


@np.errstate(all="ignore")
def assert_floats_are_rounded_as_numpy_does(build):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = ((halves[:-1].astype(float) + halves[1:]) / 2).astype(np.float32)
    x = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = np.append(x, np.float32([65519.996, 65520, 1e10, 1e-40]))
    [y] = outputs_of(build, "2-beta", [x])
    np.testing.assert_array_equal(y[:, 0], x.astype(np.float16))
    np.testing.assert_array_equal(y[:, 1], x.astype(ml_dtypes.bfloat16).astype(np.float16))


def assert_the_spec_s_words_are_kept(build):
    plugin = NativePlugin(open_project(build))
    with pytest.raises(NativeError) as refusal:
        plugin.create(Call(HARD, "1", (), {"step": 2, "sizes": (4, 1)}))
    assert refusal.value.reason == f'{HARD}: A "quoted" %s\\n */ größe ??/ \\'
    with pytest.raises(NativeError, match="The mask needs one flag for each row"):
        plugin.create(Call(HARD, "1", (), {"step": 1})).configure(
            [sp.Tensor("float32", [2]), sp.Tensor("bool", [3])]
        )
    with pytest.raises(NativeError, match="overflows"):
        plugin.create(Call(HARD, "1", (), {"step": 2**63 - 1, "sizes": (2**31 - 1, 1)}))


def assert_a_reference_is_run_only_when_asked(source, build):
    call = Call(HARD, "2-beta", (sp.Tensor("float32", [3]),))
    with pytest.raises(sp.Error, match=r"reference.py:\d+: .*not written yet"):
        verify_call(call, project=build)
    (source / "reference.py").write_text("def reference_v2_beta(x): return x")
    with pytest.raises(sp.Error, match=r"returns the shapes \[\[3\]\], and the spec gives"):
        verify_call(call, project=build)
    (source / "reference.py").write_text(f"open({str(source / 'ran')!r}, 'w')")
    (model := source / "model.onnxtxt").write_text(
        '<ir_version: 10, opset_import: ["" : 18]> g (float[1] x) => (float[1] y) {y = Relu(x)}'
    )
    run(sys.executable, "-m", "safe_plugins", "check", model, "--project", build)
    assert not (source / "ran").exists()
