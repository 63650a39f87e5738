"""Small models, written in ONNX's text format."""

import tempfile
from pathlib import Path

import onnx

from checkers import builtin_specs
from safe_plugins.onnx.analysis.checking import check_model
from safe_plugins.onnx.ir.profile import bind, parse_shapes
from safe_plugins.onnx.ir.reading import read_model

POOL3 = "MaxPool <kernel_shape = [3, 3]>"


def source(inputs, body, *, outputs="y", opset=18, functions=""):
    imports = f'"" : {opset}, "trt.plugins" : 1, "com.microsoft" : 1, "local" : 1'
    header = f"<ir_version: 10, opset_import: [{imports}]>"
    return f"{header} model ({inputs}) => ({outputs}) {{ {body} }} {functions}"


def proto(*arguments, **options):
    return onnx.parser.parse_model(source(*arguments, **options))


def ints(name, *values):
    listed = ", ".join(map(str, values))
    return f"{name} = Constant <value = int64[{len(values)}] {{{listed}}}> ()\n"


def floats(name, shape, value=1.0, dtype="float"):
    fill = f"ConstantOfShape <value = {dtype}[1] {{{value}}}>"
    return f"{ints(f'{name}_shape', *shape)} {name} = {fill} ({name}_shape)\n"


def load(model, registry=None):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        return read_model(path, (builtin_specs() if registry is None else registry).own_names)


def profile_of(model, low="", high=None):
    smallest = parse_shapes("--minShapes", [low])
    largest = smallest if high is None else parse_shapes("--maxShapes", [high])
    return bind({"--minShapes": smallest, "--maxShapes": largest}, model.inputs)


def checked(model, low="", high=None, registry=None, **options):
    model = read_model(model) if isinstance(model, Path) else load(model, registry)
    return check_model(model, profile_of(model, low, high), registry, **options)


def verdicts(result):
    return {node.name: node.verdict for node in result.results}


def codes(result):
    return sorted(finding.code for finding in result.findings)
