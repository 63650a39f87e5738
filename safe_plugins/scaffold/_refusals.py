"""Finds what in a spec cannot be generated."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from checkers import Code, DType, Finding, Place, Spec, SpecError
from checkers.dialect.reader import read_spec_file
from checkers.spec import Attribute, Formula
from checkers.tensors import TENSORRT_TYPES
from checkers.unspecified import missing_parts
from safe_plugins._runtime.project import as_generated
from safe_plugins.scaffold._checks import output_types, types_of
from safe_plugins.scaffold._formulas import is_flat

MAX_LENGTH = 4096  # of an attribute that is not weights
_FIELD_TYPES = (DType.INT32, DType.INT64, DType.FLOAT32)


def generated_specs(path: Path) -> list[Spec]:
    """Each version in the file, as its rules are generated. Raises SpecError if one cannot be."""
    specs = read_spec_file(path).specs
    for spec in specs:
        for finding in refusals(spec):
            raise SpecError(finding)
    return list(map(as_generated, specs))


def refusals(spec: Spec) -> Iterator[Finding]:
    yield from spec.defects
    if parts := missing_parts(spec, spec.inputs, spec.type_combinations):
        fix = f"Complete the spec with {', '.join(parts.values())}."
        yield _refusal(spec.place, f"The spec does not give {'; '.join(parts)}.", fix)
        return
    names = (of.name for side in (spec.inputs, spec.outputs, spec.attributes) for of in side)
    if any("\0" in name for name in (spec.name, spec.version, *names)):
        yield _refusal(spec.place, "A name holds a zero byte.", "Rename it.")
    if not re.fullmatch(r"[\w.:-]*", "".join(spec.namespaces), re.ASCII):
        yield _refusal(spec.place, "A namespace has only letters, digits and _.:-", "Rename it.")
    if not spec.input_counts[0]:
        yield _refusal(spec.place, "A plugin needs an input that is not optional.", "Add one.")
    for described in spec.inputs:
        if described.is_shape:
            message = f"{described.name!r} is a shape input, which the life cycle does not pass."
            yield _refusal(described.place, message, "Pass its values as an attribute.")
        if not types_of(spec, described):
            message = f"TensorRT has none of the types of {described.name!r}."
            yield _refusal(described.place, message, "Choose another.")
    for size in spec.data_sizes:
        message = f"The size {size.name!r} depends on data, and outputs are sized before a run."
        yield _refusal(size.most.place, message, "Pad the output to its limit, and add a count.")
    for attribute in spec.attributes:
        yield from _attribute_refusals(attribute)
    yield from _output_refusals(spec)
    for formula in (*spec.formulas, *(of.when for of in spec.outputs if of.when)):
        for weights in spec.weights:
            aspects = {use.aspect for use in formula.uses if use.name == weights.name}
            if aspects & {"index", "shape", "rank"} and not is_flat(weights):
                message = f"It reads the shape of {weights.name!r}, which TensorRT flattens."
                yield _refusal(formula.place, message, f"Write size({weights.name}).")


def _refusal(place: Place, message: str, fix: str) -> Finding:
    return Finding(Code.NOT_GENERATED, message, fix=fix, place=place)


def _attribute_refusals(attribute: Attribute) -> Iterator[Finding]:
    name, place, dtypes = attribute.name, attribute.place, attribute.dtypes
    if name.startswith("safe_plugins_"):
        yield _refusal(place, f"{name!r} is named like a field that engines store.", "Rename it.")
    if attribute.is_weights:
        if not set(dtypes) & set(TENSORRT_TYPES):
            yield _refusal(place, f"TensorRT has none of the types of {name!r}.", "Choose another.")
        if attribute.default is not None:
            yield _refusal(place, f"The weights {name!r} have a default.", "Make them optional.")
    elif dtypes and dtypes[0] not in _FIELD_TYPES:
        message = f"{name!r} is {dtypes[0]}, which no attribute of an ONNX node is."
        yield _refusal(place, message, f"Make it {', '.join(_FIELD_TYPES)} or char.")
    elif max(attribute.lengths or [0]) > MAX_LENGTH:
        message = f"{name!r} has over {MAX_LENGTH} elements."
        yield _refusal(place, message, "List it under weights.")


def _output_refusals(spec: Spec) -> Iterator[Finding]:
    inputs = {described.name for described in spec.inputs}
    for output in spec.outputs:
        name, dims, when = output.name, output.dims, output.when
        assert dims is not None
        if not output_types(spec, output):
            message = f"{name!r} is given none of TensorRT's types."
            yield _refusal(output.place, message, "Name one in output_types.")
        if (choice := output.dtype_by_attributes) and choice.guards & inputs:
            message = f"The type of {name!r} depends on whether an input is present."
            yield _refusal(choice.place, message, "Test an attribute in its place.")
        if when and (output is spec.outputs[0] or (when.reads | when.guards) & inputs):
            message = f"TensorRT needs to know of {name!r} from the attributes alone."
            yield _refusal(when.place, message, "Keep one output, and test only attributes.")
        aspects = {use.aspect for use in dims.uses if use.name in inputs}
        if aspects & {"dtype", "type_code", "format", "contents"}:
            message = f"The shape of {name!r} reads more of an input than its shape."
            yield _refusal(dims.place, message, "Read an attribute in its place.")
        elif absent := sorted((dims.reads - dims.guards) & spec.omissible):
            message = f"The shape of {name!r} needs {absent[0]!r}, which a call may leave out."
            yield _refusal(dims.place, message, "Require it, or give it a default.")
        elif _ExtentFlow(spec).needs_values(dims):
            message = (
                f"The shape of {name!r} uses an extent as a real number, an index or the count "
                "of a loop, which TensorRT's shape expressions cannot."
            )
            yield _refusal(dims.place, message, "Use //, ceil_div, min, max and comparisons.")


class _ExtentFlow:
    """Follows inputs' extents, which TensorRT gives as symbols, and real numbers."""

    _EXTENT, _REAL, _CLASH = 1, 2, 4

    def __init__(self, spec: Spec) -> None:
        self._spec, self._inputs = spec, {described.name for described in spec.inputs}
        floats = (of for of in spec.attributes if of.dtypes == (DType.FLOAT32,))
        self._reals = {of.name for of in floats if not of.is_weights}
        self._expansions: dict[tuple[object, ...], int] = {}

    def needs_values(self, dims: Formula) -> bool:
        return bool(self._flow(dims.tree, {}) & self._CLASH)

    def _flow(self, tree: ast.AST, variables: Mapping[str, int]) -> int:
        """The bits that the value of `tree` has."""

        def flow(*parts: ast.AST) -> int:
            flows = {self._flow(part, variables) for part in parts}
            return sum(bit for bit in (1, 2, 4) if any(of & bit for of in flows))

        def concrete(part: ast.AST) -> int:
            return self._CLASH if flow(part) & (self._EXTENT | self._CLASH) else 0

        match tree:
            case ast.Constant(float()) | ast.Div():
                return self._REAL
            case ast.Call(ast.Name("float32"), [argument]):
                return self._REAL | concrete(argument)
            case ast.Name(name):
                return variables.get(name, self._REAL * (name in self._reals))
            case ast.Subscript(ast.Name(name), index) if name in self._inputs:
                return self._EXTENT | concrete(index)
            case ast.Subscript(items, index):
                return flow(items) | concrete(index)
            case ast.GeneratorExp(body, [loop]):
                inner = {**variables, ast.unparse(loop.target): 0}
                return self._flow(body, inner) | concrete(loop.iter)
            case ast.Call(ast.Name(name), arguments) if name in self._spec.definitions:
                definition, given = self._spec.definitions[name], tuple(map(flow, arguments))
                if (name, given) not in self._expansions:
                    inner = dict(zip(definition.parameters, given, strict=True))
                    self._expansions[name, given] = self._flow(definition.formula.tree, inner)
                return self._expansions[name, given]
            case ast.Call(ast.Name("shape" | "size"), [ast.Name(name)]):
                return self._EXTENT * (name in self._inputs)
            case ast.Call(ast.Name("present" | "rank")):
                return 0
        bits = flow(*(tree.args if isinstance(tree, ast.Call) else ast.iter_child_nodes(tree)))
        if bits & self._EXTENT and bits & self._REAL:
            return self._CLASH
        is_floor = isinstance(tree, ast.Call) and ast.unparse(tree.func) == "floor"
        return bits & ~self._REAL if is_floor or isinstance(tree, ast.Compare) else bits
