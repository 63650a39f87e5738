"""Reads a model file, without its external weights.

Declared types and shapes of inner values are dropped here, so that no proof can rest on them.
Functions are inlined here too: ONNX's own inliner loses the defaults of their attributes, and
passes over those that import another opset.
"""

from __future__ import annotations

import graphlib
import hashlib
import heapq
import io
import itertools
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import onnx
from google.protobuf.message import DecodeError, EncodeError
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from safe_plugins.onnx.ir.constants import DTYPES, Constant
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.graph import Graph, Input, Model, Node, Source
from safe_plugins.onnx.ir.names import names_in, training_names

TEXT_SUFFIXES = (".onnxtxt", ".onnxtext")
OLDEST_OPSET = 7  # before it, broadcasting had other rules
MAX_NODES = 1_000_000
MAX_NESTING = 32
OVERRIDABLE_SINCE = 4  # before this IR version, every initializer had to be listed as an input


def read_model(source: Path | ModelProto, plugins: Container[str] = ()) -> Model:
    """A function that is named like one of `plugins` is not inlined."""
    path = source if isinstance(source, Path) else Path("<ModelProto>")
    try:
        data = source.read_bytes() if isinstance(source, Path) else source.SerializeToString()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    except (EncodeError, ValueError) as error:
        raise ModelError(
            f"save this model with external data, and give its path: {error}"
        ) from error
    proto = _parse(data, path)
    functions = {
        (function.domain, function.name, function.overload): function
        for function in proto.functions
        if function.name not in plugins
    }
    reader = _Reader(path.parent, functions, _separator(proto))
    if reader.count(proto.graph.node) > MAX_NODES:
        raise ModelError(f"the model has over {MAX_NODES:,} nodes once its functions are inlined")
    graph = reader.graph(proto.graph, _Scope(opsets_of(proto.opset_import)))
    graph = replace(graph, overridable=_overridable(proto), training_reads=training_names(proto))
    if graph.captures:
        raise ModelError(f"the model uses {graph.captures[0]!r}, which nothing in it defines")
    inputs = (
        _declared(info, info.name)
        for info in proto.graph.input
        if info.name not in graph.initializers
    )
    return Model(path, tuple(inputs), graph, proto, len(data), hashlib.sha256(data).hexdigest())


def _parse(data: bytes, path: Path) -> ModelProto:
    try:
        if path.suffix.lower() in TEXT_SUFFIXES:
            proto = onnx.parser.parse_model(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read())
        else:
            proto = ModelProto.FromString(data)
    except DecodeError as error:
        raise ModelError(f"{path} is not an ONNX model, or is truncated") from error
    except (onnx.parser.ParseError, ValueError, IndexError, RuntimeError) as error:
        said = error.args[0] if isinstance(error, onnx.parser.ParseError) else str(error)
        text = said.decode(errors="replace") if isinstance(said, bytes) else said
        reason = " ".join(text.split())
        raise ModelError(f"{path} is not a model in ONNX's text format: {reason}") from error
    if not proto.HasField("graph") or not proto.opset_import:
        raise ModelError(f"{path} is not an ONNX model, or is truncated: it has no graph or opset")
    return proto


def _separator(proto: ModelProto) -> str:
    """Joins the name of a function's value to the number of its call. No name holds it."""
    names = names_in(proto) if proto.functions else ()
    runs = (len(run) for name in names for run in re.findall("@+", str(name)))
    return "@" * (max(runs, default=0) + 1)


def _overridable(proto: ModelProto) -> frozenset[str]:
    graph = proto.graph
    names = {
        args.key
        for training in proto.training_info
        for args in (*training.initialization_binding, *training.update_binding)
    }
    if proto.ir_version >= OVERRIDABLE_SINCE:
        names.update(info.name for info in graph.input)
    tensors = (*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer))
    return frozenset(tensor.name for tensor in tensors if tensor.name in names)


def _text(name: str | bytes) -> str:
    if isinstance(name, bytes):  # how protobuf hands over a string that it cannot decode
        raise ModelError(f"the model is corrupt: the name {name[:60]!r} is not UTF-8")
    return name


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else _text(name)


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    opsets = {_domain(entry.domain): entry.version for entry in imports}
    newest = onnx.defs.onnx_opset_version()
    if not OLDEST_OPSET <= opsets.get("", newest) <= newest:
        raise ModelError(f"opset {opsets['']} is not among those known, {OLDEST_OPSET} to {newest}")
    return opsets


def _declared(info: onnx.ValueInfoProto, name: str) -> Input:
    declared = info.type.tensor_type
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0
        else _text(dim.dim_param) or None
        for dim in declared.shape.dim
    )  # fmt: skip
    has_shape = declared.HasField("shape")
    return Input(name, DTYPES.get(declared.elem_type), shape if has_shape else None)


@dataclass(frozen=True)
class _Scope:
    """What the names and attribute references in one call of a function stand for."""

    opsets: Mapping[str, int]
    caller: str = ""
    suffix: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)
    attributes: Mapping[str, AttributeProto] = field(default_factory=dict)

    def name_of(self, name: str) -> str:
        return name and self.arguments.get(name, _text(name) + self.suffix)

    def rename(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.name_of if self.suffix else _text, names))


class _Reader:
    def __init__(
        self, folder: Path, functions: Mapping[tuple[str, str, str], FunctionProto], separator: str
    ):
        self._folder, self._functions, self._separator = folder, functions, separator
        self._counts: dict[tuple[int, int], int] = {}
        self._calls = itertools.count(1)

    def count(self, nodes: Iterable[NodeProto], depth: int = 0) -> int:
        """How many nodes these become, found without expanding them."""
        if depth > MAX_NESTING:
            raise ModelError(f"functions call themselves, or nest more than {MAX_NESTING} deep")
        total = 0
        for node in nodes:
            total += 1
            for attribute in node.attribute[:]:
                if attribute.HasField("g"):
                    total += self.count(attribute.g.node, depth + 1)
            if function := self._function(node):
                key = (id(function), depth)
                if key not in self._counts:
                    self._counts[key] = self.count(function.node, depth + 1)
                total += self._counts[key]
        return total

    def graph(self, proto: GraphProto, scope: _Scope) -> Graph:
        tensors = [*proto.initializer, *(sparse.values for sparse in proto.sparse_initializer)]
        names = scope.rename(tensor.name for tensor in tensors)
        constants = [Constant.stored(tensor, self._folder) for tensor in proto.initializer]
        constants += (self._sparse(sparse) for sparse in proto.sparse_initializer)
        initializers = dict(zip(names, constants, strict=True))
        # TensorRT takes an input that has an initializer to be that constant.
        listed = scope.rename(info.name for info in proto.input)
        inputs = tuple(name for name in listed if name not in initializers)
        source = Source(tuple(self._nodes(proto.node, scope)), scope.name_of)
        nodes = list(source.inlined())

        defined = Counter((*inputs, *names, *(name for node in nodes for name in node.outputs)))
        if twice := [name for name, count in defined.items() if name and count > 1]:
            raise ModelError(f"the model defines {twice[0]!r} more than once")
        outputs = scope.rename(info.name for info in proto.output)
        declared = {one.name: one for one in map(_declared, proto.output, outputs)}
        return Graph(inputs, outputs, in_order(nodes), initializers, declared, source)

    def _sparse(self, tensor: onnx.SparseTensorProto) -> Constant:
        def refuse() -> NoReturn:
            raise ModelError(f"the tensor {tensor.values.name!r} is sparse")

        return Constant(DTYPES.get(tensor.values.data_type), tuple(tensor.dims), refuse)

    def _function(self, node: NodeProto) -> FunctionProto | None:
        if not self._functions:
            return None
        return self._functions.get((node.domain, node.op_type, node.overload))

    def _nodes(self, protos: Iterable[NodeProto], scope: _Scope) -> Iterator[Node]:
        for proto in protos:
            node = self._node(proto, scope)
            function = self._function(proto)
            if function and not node.is_standard:
                node = replace(node, callee=self._inline(node, function, scope))
            yield node

    def _node(self, proto: NodeProto, scope: _Scope) -> Node:
        name = scope.caller + _text(proto.name or next(filter(None, proto.output), proto.op_type))
        domain = _domain(proto.domain)
        if not domain and domain not in scope.opsets and onnx.defs.has(_text(proto.op_type)):
            raise ModelError(f"the model imports no opset for its node {name!r}")
        listed = proto.attribute[:]
        if len(listed) > 1 and len({attribute.name for attribute in listed}) < len(listed):
            raise ModelError(f"the node {name!r} has two attributes of the same name")
        attributes, bodies = {}, {}
        for attribute in listed:
            key, reference = _text(attribute.name), attribute.ref_attr_name
            if reference in scope.attributes:
                attributes[key] = scope.attributes[reference]
            elif not reference:
                attributes[key] = attribute
                if attribute.type == AttributeProto.GRAPH:
                    bodies[key] = self.graph(attribute.g, scope)
        return Node(
            name,
            domain,
            _text(proto.op_type),
            scope.opsets.get(domain, 1),
            scope.rename(proto.input[:]),
            scope.rename(proto.output[:]),
            attributes,
            bodies,
            proto,
        )

    def _inline(self, call: Node, function: FunctionProto, outer: _Scope) -> Source:
        if len(call.inputs) > len(function.input) or len(call.outputs) > len(function.output):
            raise ModelError(f"the node {call.name!r} has more inputs or outputs than its function")
        defaults = {attribute.name: attribute for attribute in function.attribute_proto}
        attributes = {**defaults, **call.attributes}
        if any(attribute.type == AttributeProto.GRAPH for attribute in attributes.values()):
            raise ModelError(
                f"the node {call.name!r} passes a graph to a function; inline it first"
            )
        arguments = dict(itertools.zip_longest(function.input, call.inputs, fillvalue=""))
        results = [pair for pair in zip(function.output, call.outputs, strict=False) if pair[1]]
        for formal, actual in results:
            arguments.setdefault(formal, actual)
        opsets = {**outer.opsets, **opsets_of(function.opset_import)}
        suffix = f"{self._separator}{next(self._calls)}"
        scope = _Scope(opsets, f"{call.name}/", suffix, arguments, attributes)
        nodes = list(self._nodes(function.node, scope))
        for formal, actual in results:
            if arguments[formal] != actual:  # the function returns an input, or a value twice
                ends = (arguments[formal],), (actual,)
                nodes.append(Node(call.name, "", "Identity", 1, *ends, {}, {}))
        return Source(tuple(nodes), scope.name_of, function)


def in_order(nodes: Sequence[Node]) -> tuple[Node, ...]:
    """Sorts by dependence, and otherwise keeps the file's order."""
    makers = {name: index for index, node in enumerate(nodes) for name in node.outputs}
    if all(makers.get(name, -1) < index for index, node in enumerate(nodes) for name in node.reads):
        return tuple(nodes)
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for index, node in enumerate(nodes):
        sorter.add(index, *(makers[name] for name in node.reads if name in makers))
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        name = nodes[error.args[1][0]].name
        raise ModelError(f"the graph has a cycle through the node {name!r}") from None
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        first = heapq.heappop(ready)
        ordered.append(nodes[first])
        sorter.done(first)
    return tuple(ordered)
