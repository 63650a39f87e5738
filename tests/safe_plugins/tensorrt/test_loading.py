"""Each way to give TensorRT the plugins. A process has one global registry, so each has its own."""

import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from checkers import builtin_specs
from safe_plugins.tensorrt import register
from tests.conftest import ROOT
from tests.safe_plugins.tensorrt import support

ALIGN = support.Sample("ROIAlign_TRT", "2", "float32")

PREAMBLE = """
import ctypes, sys
from safe_plugins.tensorrt.bindings import trt, typed_network

library, model = sys.argv[1:]
logger = trt.Logger(trt.Logger.WARNING)
builder, everywhere = trt.Builder(logger), trt.get_plugin_registry()

def ours(registry):
    return sum(one.plugin_namespace == "safe_plugins" for one in registry.all_creators or ())

def builds():
    network = typed_network(builder)
    parser, config = trt.OnnxParser(network, logger), builder.create_builder_config()
    engine = parser.parse_from_file(model) and builder.build_serialized_network(network, config)
    return bool(engine) and b"safe_plugins_format" in bytes(engine)
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program under TensorRT, and gives all that was printed."""
    support.require_builder()
    arguments = support.plugin_library(), tmp_path / "model.onnx"

    def run(program, namespace="safe_plugins", **variables):
        onnx.save(support.model_of(ALIGN.case(1), namespace=namespace), arguments[1])
        command = [sys.executable, "-c", PREAMBLE + program, *arguments]
        environment = os.environ | variables | {"TMPDIR": str(tmp_path)}
        done = subprocess.run(
            command,
            cwd=ROOT,
            env=environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


def test_opening_the_library_registers_it_and_load_library_takes_over(run):
    program = """
from safe_plugins.tensorrt import register
import _ctypes, checkers

count = len(list(checkers.builtin_specs()))
_ctypes.dlclose(ctypes.CDLL(library)._handle)
assert ours(everywhere) == count and builds()
register()
assert {one.api_language for one in everywhere.all_creators} == {trt.APILanguage.CPP}

handle = everywhere.load_library(library)
assert handle and ours(everywhere) == count and builds()
everywhere.deregister_library(handle)
assert ours(everywhere) == 0
"""
    assert "egist" not in run(program)


@pytest.mark.parametrize("registry", ["everywhere", "builder.get_plugin_registry()"])
def test_load_library_fills_only_its_own_registry(run, registry):
    program = f"""
registry = {registry}
assert registry.load_library(library) and builds()
assert ours(everywhere) + ours(builder.get_plugin_registry()) == ours(registry) > 0
"""
    assert "egist" not in run(program)


def test_opening_the_library_leaves_the_python_adapter_in_place(run):
    program = """
from safe_plugins.tensorrt import register

register()
before = everywhere.get_creator("ROIAlign_TRT", "2", "safe_plugins")
print("opening", file=sys.stderr, flush=True)
ctypes.CDLL(library)
assert builder.get_plugin_registry().load_library(library)
assert everywhere.get_creator("ROIAlign_TRT", "2", "safe_plugins") is before
"""
    assert "egist" not in run(program).partition("opening")[2]


def test_the_library_opens_without_tensorrt_or_a_driver():
    program = """
import ctypes, sys
count = ctypes.c_int32()
ctypes.CDLL(sys.argv[1]).getCreators(ctypes.byref(count))
print(count.value)
"""
    command = [sys.executable, "-c", program, support.plugin_library()]
    printed = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert printed == f"{len(list(builtin_specs()))}\n"


def test_a_library_that_is_opened_before_tensorrt_finds_the_installed_one(run, tmp_path):
    """TensorRT-RTX serves, under the name that goes with the headers."""
    wheel = pytest.importorskip("tensorrt_rtx_libs")
    real = Path(wheel.__file__).with_name("libtensorrt_rtx.so.1")
    for name in ("libnvinfer.so.11", real.name):
        (tmp_path / name).symlink_to(real)
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "LD_PRELOAD": str(support.plugin_library())}
    run("assert ours(everywhere) > 0", **variables)


def test_the_variable_for_standing_in_lets_no_plugin_run_under_nvidias_name(run):
    program = """
registry = builder.get_plugin_registry()
assert registry.load_library(library)
creator = registry.get_creator("ROIAlign_TRT", "2", "")
assert creator is not everywhere.get_creator("ROIAlign_TRT", "2", "")
assert not builds()
assert not creator.create_plugin("layer", trt.PluginFieldCollection(), trt.TensorRTPhase.RUNTIME)
"""
    printed = run(program, namespace="", SAFE_PLUGINS_STAND_IN="1")
    assert printed.count("ROIAlign_TRT: SAFE_PLUGINS_STAND_IN is not supported") == 2
    assert "safe-plugins rewrite" in printed


def test_python_has_no_option_to_stand_in():
    with pytest.raises(TypeError, match="stand_in"):
        register(stand_in=True)
