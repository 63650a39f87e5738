"""Each way to give TensorRT the plugins. A process has one global registry, so each has its own."""

import os
import subprocess
import sys

import onnx
import pytest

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
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run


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
