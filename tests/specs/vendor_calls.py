"""Reads vendor_calls.yaml, and writes its calls as models."""

import ast
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml
from onnx import AttributeProto, helper, numpy_helper

from checkers import Call, Spec, Tensor, Weights, vendor_specs
from checkers.expressions import symbol
from checkers.inputs import formats_of

RANGES = {"n": (1, 4), "m": (1, 4), "k": (4, 5)}
SYMBOLS = {name: symbol(name) for name in RANGES}
_TYPES = {"f32": "float32", "f16": "float16", "i8": "int8", "i32": "int32", "i64": "int64"}
_TENSOR = re.compile(r"(\w+)\[(.*)\](?:\{(.*)\})?")


@dataclass(frozen=True)
class Array:
    dtype: str
    shape: tuple[int | str, ...]
    values: tuple[int, ...] | None

    def at(self, sizes):
        """`sizes` gives the dynamic extents. An extent may be a product, such as 10*n."""

        def extent(text):
            return math.prod(sizes[one] if one in sizes else int(one) for one in text.split("*"))

        return Tensor(self.dtype, tuple(extent(str(one)) for one in self.shape))

    def numpy(self):
        if self.values is None:
            return np.zeros(self.shape, self.dtype)
        return np.reshape(np.array(self.values, self.dtype), self.shape)


def parse(text):
    if not (match := _TENSOR.fullmatch(text)):
        return ast.literal_eval(text)
    shape = tuple(int(one) if one.isdigit() else one for one in match[2].split(",") if one)
    return Array(_TYPES[match[1]], shape, match[3] and ast.literal_eval(match[3] + ","))


@dataclass(frozen=True)
class Case:
    spec: Spec
    arguments: dict
    gives: list[Array]
    mistakes: dict[str, str]
    warnings: dict[str, str]

    def __str__(self):
        return f"{self.spec.vendor}-{self.spec.name}-{self.spec.version}"

    def edited(self, text):
        edits = dict(word.split("=") for word in text.split())
        kept = {name: value for name, value in self.arguments.items() if name not in edits}
        given = {name: parse(value) for name, value in edits.items() if value}
        return replace(self, arguments=kept | given)

    @property
    def inputs(self):
        names = (tensor.name for tensor in self.spec.inputs)
        return {name: self.arguments[name] for name in names if name in self.arguments}

    def fields(self, weights):
        return {
            name: weights(value) if isinstance(value, Array) else value
            for name, value in self.arguments.items()
            if name not in self.inputs
        }

    def call(self, sizes=SYMBOLS):
        """What the plugin is given: int64 is narrowed, and int8 is in the format that it takes."""
        tensors = []
        for described, array in zip(self.spec.inputs, self.inputs.values(), strict=False):
            dtype = array.dtype
            if not any(
                types.allows(described.name, dtype) for types in self.spec.type_combinations
            ):
                dtype = dtype.replace("int64", "int32")
            format = formats_of(described, dtype)[0]
            tensors.append(Tensor(dtype, array.at(sizes).shape, format))
        values = {at: one.values for at, one in enumerate(self.inputs.values()) if one.values}
        fields = self.fields(lambda array: Weights(array.dtype, array.shape))
        return Call(self.spec.name, self.spec.version, tuple(tensors), fields, values=values)

    def model(self):
        """The model, with the smallest and the largest shapes of its inputs."""
        outputs = [output.name for output in self.spec.outputs[: len(self.gives)]]
        domain = self.spec.domains[0] if self.spec.domains else "TRT"
        node = helper.make_node(self.spec.name, self.inputs, outputs, "node", domain=domain)
        fields = self.fields(lambda array: numpy_helper.from_array(array.numpy()))
        for name, value in (fields | {"plugin_version": self.spec.version}).items():
            kind = AttributeProto.FLOATS if value == () else None
            node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
        fed = {name: one for name, one in self.inputs.items() if one.values is None}
        graph = helper.make_graph(
            [node],
            "model",
            [_value_info(name, one) for name, one in fed.items()],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [
                numpy_helper.from_array(one.numpy(), name)
                for name, one in self.inputs.items()
                if name not in fed
            ],
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(domain, 1)]
        ends = ({name: ends[end] for name, ends in RANGES.items()} for end in (0, 1))
        profile = [{name: one.at(sizes).shape for name, one in fed.items()} for sizes in ends]
        return helper.make_model(graph, opset_imports=opsets), *profile


def _value_info(name, array):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(array.dtype))
    return helper.make_tensor_value_info(name, element, array.shape)


def _read_cases():
    for row in yaml.load(Path(__file__).with_suffix(".yaml").read_text("utf-8"), yaml.CSafeLoader):
        name, *versions = row["plugin"].split()
        gives = list(map(parse, row["gives"].split()))
        for version in versions:
            spec = vendor_specs().find(name, version, domain=row.get("library", ""))
            yield Case(spec, {}, gives, row["mistakes"], row.get("warnings", {})).edited(
                row["call"]
            )


CASES = list(_read_cases())
