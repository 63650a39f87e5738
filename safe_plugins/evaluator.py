"""Runs a model that holds plugin nodes without a GPU, with the CPU kernels behind those nodes."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from checkers import Format, Registry, Tensor, builtin_specs
from safe_plugins._runtime.layouts import describe
from safe_plugins._runtime.project import Project, ProjectFolder, open_projects, specs_of
from safe_plugins.errors import ConsistencyError, DataFault
from safe_plugins.onnx.ir.names import walk
from safe_plugins.plugin import Plugin, load

__all__ = ["load_model"]

_Array = NDArray[np.generic]


def load_model(
    model: str | PathLike[str] | onnx.ModelProto, *, projects: Iterable[ProjectFolder] = ()
) -> ReferenceEvaluator:
    """ONNX's reference evaluator, which `run(None, {"images": array})` runs.

    Each plugin call is checked first. Bad data gives its defined result, and a warning.
    `projects` are the build folders of plugins from `safe-plugins new`.
    """
    proto = copy.deepcopy(model) if isinstance(model, onnx.ModelProto) else onnx.load(model)
    libraries = [*open_projects(projects), None]
    plugins = {name for library in libraries for name in specs_of(library).names}
    _specialise_functions(proto, plugins)
    operators = set()
    scopes = [(proto.graph.node, proto.opset_import)]
    for nodes, imports in scopes + [(one.node, one.opset_import) for one in proto.functions]:
        for node in walk(nodes):
            if node.op_type in plugins and not onnx.defs.has(node.op_type, node.domain):
                operators.add((node.domain, node.op_type))
                if all(entry.domain != node.domain for entry in imports):  # TensorRT needs none
                    imports.add(domain=node.domain, version=1)
    # The evaluator finds an implementation by its class's name.
    classes = [
        type(name, (_PluginNode,), {"op_domain": domain, "_libraries": libraries})
        for domain, name in operators
    ]
    if any(not entry.domain and entry.version < 19 for entry in proto.opset_import):
        classes.append(DequantizeLinear)

    class Evaluator(ReferenceEvaluator):
        """ONNX makes another for each function, and does not pass `new_ops` on."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["new_ops"] = classes
            super().__init__(*arguments, **options)

    return Evaluator(proto)


def _specialise_functions(proto: onnx.ModelProto, plugins: Collection[str]) -> None:
    """Gives each call a copy of its function, with the attributes filled in.

    ONNX's evaluator loses their defaults, and cannot pass them to many of its operators.
    """
    functions = {(one.domain, one.name, one.overload): one for one in proto.functions}
    copies: list[onnx.FunctionProto] = []

    def visit(nodes: Iterable[onnx.NodeProto]) -> None:
        for call in walk(nodes):
            function = functions.get((call.domain, call.op_type, call.overload))
            if function is None or call.op_type in plugins:
                continue
            own = copy.deepcopy(function)
            given = {one.name: one for one in (*own.attribute_proto, *call.attribute)}
            for node in walk(own.node):
                _fill_in(node, given)
            del own.attribute[:], own.attribute_proto[:], call.attribute[:]
            visit(own.node)
            own.name = call.op_type = f"{own.name}#{len(copies)}"
            own.overload = call.overload = ""
            copies.append(own)  # after those that it calls, as the evaluator needs

    visit(proto.graph.node)
    del proto.functions[:]
    proto.functions.extend(copies)


def _fill_in(node: onnx.NodeProto, given: Mapping[str, onnx.AttributeProto]) -> None:
    for index, attribute in reversed(list(enumerate(node.attribute))):
        name, reference = attribute.name, attribute.ref_attr_name
        if reference in given:
            attribute.CopyFrom(given[reference])
            attribute.name = name
        elif reference:
            del node.attribute[index]


class DequantizeLinear(OpRun):
    """As it is before opset 19. ONNX's evaluator has only the later versions."""

    def _run(
        self, x: _Array, scale: _Array, zero_point: _Array | None = None, axis: int = 1, **_: object
    ) -> tuple[_Array]:
        shape = [-1, *[1] * (x.ndim - 1 - axis % x.ndim)] if scale.size > 1 else []
        zero = 0 if zero_point is None else zero_point.astype(np.int64).reshape(shape)
        steps = (x.astype(np.int64) - zero).astype(np.float32)
        return (np.asarray(steps * scale.astype(np.float32).reshape(shape)),)


class _PluginNode(OpRun):
    _plugin: Plugin | None = None
    _libraries: Sequence[Project | None]
    """Where its plugin is looked for. None stands for this library."""

    def _run(self, *inputs: _Array | None, **attributes: Any) -> tuple[_Array, ...]:
        name, plugin = self.onnx_node.name, self._plugin
        arrays = [np.ascontiguousarray(array) for array in inputs if array is not None]
        tensors = tuple(describe(name, a.dtype.name, a.shape, Format.LINEAR) for a in arrays)
        if plugin is None or plugin.inputs != tensors:
            plugin = self._plugin = self._load(tensors, attributes)
        outputs = [np.empty(tensor.extents, tensor.dtype.value) for tensor in plugin.outputs]
        plugin.enqueue(arrays, outputs)
        if faults := plugin.take_faults():
            cause = str(DataFault(faults, None)).partition(";")[0]
            warnings.warn(f"{self.op_type} {name!r}: {cause}", RuntimeWarning, stacklevel=2)
        return tuple(outputs)

    def _load(self, tensors: tuple[Tensor, ...], attributes: dict[str, Any]) -> Plugin:
        version = attributes.pop("plugin_version", "1")
        namespace = attributes.pop("plugin_namespace", "")
        registries = {of: of.specs if of else builtin_specs() for of in self._libraries}
        found = (
            (project, registry.find(self.op_type, version, searched))
            for searched in (namespace, self.domain)
            for project, registry in registries.items()
        )
        project, spec = next((pair for pair in found if pair[1]), (None, None))
        if spec is None:
            known = Registry(bases=list(registries.values()))
            raise ConsistencyError([known.explain_missing(self.op_type, version, namespace)])
        for weight in spec.weights:
            if isinstance(attributes.get(weight.name), list):
                attributes[weight.name] = np.array(attributes[weight.name])
        return load(self.op_type, version, tensors, attributes, project=project)
