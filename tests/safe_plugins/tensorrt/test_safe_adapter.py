"""What is particular to the safe libraries. test_every_format.py has their results."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from checkers import Code, Format, builtin_specs
from safe_plugins import Fault
from safe_plugins._host import Interface, Refused, build
from safe_plugins._runtime import library
from safe_plugins.audit._job import audit_libraries
from tests.conftest import ROOT
from tests.kernels import cases, tester
from tests.safe_plugins.tensorrt import compiling, hosts
from tests.safe_plugins.tensorrt.hosts import RUNTIME, SAFE, STANDARD, host_of, to_fields
from tests.safe_plugins.tensorrt.test_life_cycle import ALIGN, NORM, tensors_of

both = pytest.mark.parametrize("adapter", [SAFE, RUNTIME])


def creator_of(adapter, case):
    return host_of(adapter).creator(case.plugin, case.version, "safe_plugins")


def built(case, adapter=SAFE):
    return build(creator_of(adapter, case), to_fields(case.attributes), case.inputs)


def run(case, engine):
    with creator_of(RUNTIME, case).restore(engine.state) as plugin, plugin.attach() as context:
        done, outputs = hosts.enqueue(context, case, engine.workspace)
    tester.verify(case, outputs, case.faults)
    return done


@pytest.mark.parametrize(
    ("adapter", "exports"),
    [(SAFE, {"getSafetyPluginCreator", "getPluginChecker"}), (RUNTIME, {"getSafetyPluginCreator"})],
)
def test_only_the_entry_points_are_exported(adapter, exports):
    command = ["nm", "-D", "--defined-only", "-j", hosts.path_of(adapter)]
    assert set(subprocess.check_output(command, text=True).split()) == exports


@both
@pytest.mark.parametrize("namespace", ["", "safe_plugins"])
def test_every_version_has_a_creator_with_the_specs_fields(adapter, namespace):
    host = host_of(adapter)
    for spec in builtin_specs():
        creator = host.creator(spec.name, spec.version, namespace)
        assert creator.interface is Interface.SAFE
        assert creator.fields.keys() == {attribute.name for attribute in spec.attributes}
    assert host.creator("MaxPoolPlugin", "1", "other") is None
    assert host.creator("MaxPool", "1", namespace) is None


def test_the_runtime_library_does_not_build():
    case = ALIGN.case(1)
    with pytest.raises(Refused, match="only runs engines"):
        built(case, RUNTIME)
    with creator_of(RUNTIME, case).restore(built(case).state) as plugin, pytest.raises(Refused):
        plugin.configure(case.inputs, tensors_of(case)[-1:])


def test_the_runtime_library_needs_only_what_set_up_does():
    paths = [
        hosts.path_of(RUNTIME),
        *(library.DIRECTORY / of for of in (library.CORE, library.CUDA)),
    ]
    audit = audit_libraries(paths)[0]
    reported = {
        one.name for one in audit.imports if one.group and one.group.code is not Code.ASSUMED_IMPORT
    }
    heap = {f"operator {word}{array}" for word in ("new", "delete") for array in ("", "[]")}
    assert reported == {*heap, "cudaMemcpy", "cudaStreamSynchronize"}
    assert Code.HIDDEN_CALLS not in {finding.code for finding in audit.findings}


def test_format_1_of_a_safe_engine_is_still_read():
    case = ALIGN.case(2)
    engine = built(case)
    stored = {"safe_plugins_format": 1, **case.attributes, "safe_plugins_inputs": 3}
    assert set(engine.state) == set(to_fields(stored))
    run(case, engine)


@pytest.mark.parametrize("has_indices", [False, True])
def test_the_number_of_inputs_is_stored(has_indices):
    (x,), (rois, indices) = ALIGN.case(2).features, ALIGN.case(2).boxes
    boxes = (rois, indices) if has_indices else (np.column_stack([indices, rois]).astype("f"), None)
    case = cases.roi_pool(x, *boxes, output_size=(2, 3), spatial_scale=0.5)
    engine = built(case)
    run(case, engine)

    *rest, count = engine.state
    other = [*rest, count._replace(data=np.int32(5 - len(case.inputs)).tobytes())]
    for state, is_valid in (engine.state, True), (other, False), (rest, False):
        assert host_of(SAFE).validate("ROI_Pool1", engine.inputs, engine.outputs, state) == is_valid
    with pytest.raises(Refused, match="before configurePlugin"):
        run(case, replace(engine, state=rest))


@pytest.mark.verifies("TRT-4")
@pytest.mark.parametrize(
    ("corner", "index", "errors"),
    [
        (1, 0, 0),
        (1, 7, hosts.GATHER_OOB),
        (np.nan, 0, hosts.NAN_CONSUMED | hosts.INF_CONSUMED),
        (np.inf, -1, hosts.NAN_CONSUMED | hosts.INF_CONSUMED | hosts.GATHER_OOB),
    ],
)
def test_bad_data_sets_the_runtime_error_information(corner, index, errors):
    (x,), rois = ALIGN.case(2).features, np.float32([[0, 0, 4, 4], [0, 0, 4, corner]])
    sampling = {"spatial_scale": 0.5, "sampling_ratio": 0, "aligned": False}
    case = cases.roi_align(x, rois, np.int32([0, index]), output_size=(3, 2), **sampling)
    assert (case.faults == Fault(0)) == (errors == 0)
    assert run(case, built(case)).error_mask == errors


@pytest.mark.parametrize("format", [Format.LINEAR, Format.HWC, Format.CHW32])
def test_one_engine_runs_each_of_its_profiles(format):
    """The input or the output of the smaller ones is the same linear as channels-last."""
    random = np.random.default_rng(0)
    profiles = [
        cases.max_pool(random.random(shape, "f"), kernel=(2, 2), stride=(1, 1))
        for shape in [(2, 3, 5, 6), (2, 3, 2, 2), (1, 1, 4, 4)]
    ]
    engine = built(profiles[0].stored_as(format))
    for case in profiles:
        run(case.stored_as(format), engine)


def test_a_single_pixel_is_read_as_its_output_is_stored():
    x, rois = np.float32([1, 2, 3]).reshape(1, 3, 1, 1), np.float32([[0, 0, 0, 1, 1]])
    for format in Format.LINEAR, Format.HWC:
        case = cases.roi_pool(x, rois, None, output_size=(2, 2), spatial_scale=1).stored_as(format)
        tensors, creator = tensors_of(case), creator_of(SAFE, case)
        fields = to_fields(case.attributes)
        run(
            case,
            build(creator, fields, case.inputs, choices=lambda at, _, t=tensors: [t[at].format]),
        )


@pytest.mark.parametrize(("builder", "runner"), [(STANDARD, STANDARD), (SAFE, RUNTIME)])
def test_weights_are_placed_once_for_each_context(builder, runner):
    case, host = NORM.case(1), host_of(runner)
    before = host_of(builder).device_bytes(), host.device_bytes()  # other tests share the hosts
    engine = built(case, builder)
    assert host_of(builder).device_bytes() == before[0]
    with creator_of(runner, case).restore(engine.state) as plugin, plugin.attach() as first:
        one = host.device_bytes()
        with plugin.attach() as second:
            assert host.device_bytes() - one in (3 * 24 * 2, 3 * 24 * 2 + 4)  # and a fault word
            for context in first, second:
                context.change_shapes(engine.inputs, engine.outputs)
                tester.verify(case, hosts.enqueue(context, case, engine.workspace)[1], Fault(0))
    assert host.device_bytes() == before[1]


@pytest.mark.verifies("TRT-4")
def test_refusals_reach_the_recorder():
    case = ALIGN.case(1)
    with pytest.raises(Refused, match="null: ROIAlign_TRT: output_height holds 0"):
        creator_of(SAFE, case).create(to_fields(case.attributes | {"output_height": 0}))
    engine = built(case)
    with creator_of(RUNTIME, case).restore(engine.state) as plugin:
        with pytest.raises(Refused, match="ROIAlign_TRT: enqueued before initResource"):
            hosts.enqueue(plugin, case, engine.workspace)
        with plugin.attach() as context:
            with pytest.raises(Refused, match="ROIAlign_TRT: the outputs are not those"):
                context.enqueue(case.inputs, ALIGN.case(2).inputs[:1], engine.workspace)
            with pytest.raises(Refused, match="the tactic is 1, but must be 0 to 0"):
                context.set_tactic(1)


def run_program(folder, *options):
    """safe_interfaces.cpp, against the installed library."""
    native, program = ROOT / "native", folder / "program"
    command = ["g++", "-std=c++17", compiling.HERE / "safe_interfaces.cpp", "-o", program, *options]
    command += [*compiling.header_options(), f"-I{native}", f"-I{native}/include"]
    command += [hosts.path_of(SAFE), library.DIRECTORY / library.CORE, "-rdynamic"]
    subprocess.run([*command, f"-Wl,-rpath,{library.DIRECTORY}"], check=True)
    subprocess.run([program], check=True)


@pytest.mark.verifies("TRT-3")
def test_what_the_host_never_sends(tmp_path):
    run_program(tmp_path)


def test_the_checker_follows_a_header_that_passes_pointers_and_counts(tmp_path):
    """TensorRT 11.3's is not at hand, so this makes that change to a copy of the installed one."""
    hosts.path_of(SAFE)
    header = Path(compiling.header_options()[0].removeprefix("-isystem"), "NvInferConsistency.h")
    edited = Path(shutil.copy(header, tmp_path))
    vector = r"std::vector<TensorDescriptor> const& (\w+)"
    text, count = re.subn(vector, r"TensorDescriptor const* \1, int64_t nb\1", header.read_text())
    if count != 2:
        pytest.skip("these headers do not pass vectors")
    edited.write_text(f"#define NV_INFER_PLUGIN_CHECKER_POINTER_COUNT_API 1\n{text}")
    parts = "fields", "layer", "safe/descriptors", "safe/checker"
    sources = [
        ROOT / "native/core/report.cpp",
        *(ROOT / f"native/tensorrt/{of}.cpp" for of in parts),
    ]
    lines = [f'#include "{source}"' for source in sources]
    lines.append("const sp_recorder sp::tensorrt::safe::kDefaultRecorder{};")
    (unit := tmp_path / "checker.cpp").write_text("\n".join(lines))
    run_program(tmp_path, f"-I{tmp_path}", unit)
