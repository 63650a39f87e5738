"""Runs a model that holds plugin nodes without a GPU, with the CPU kernels behind those nodes."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from checkers import Format, Tensor, builtin_specs
from safe_plugins.errors import ConsistencyError, DataFault
from safe_plugins.formats import describe
from safe_plugins.plugin import Plugin, load

__all__ = ["load_model"]

_Array = NDArray[np.generic]


def load_model(model: str | PathLike[str] | onnx.ModelProto) -> ReferenceEvaluator:
    """ONNX's reference evaluator, which `run(None, {"images": array})` runs.

    Each plugin call is checked first. A faulty box gives zeros, as in an engine, and a warning.
    """
    proto = copy.deepcopy(model) if isinstance(model, onnx.ModelProto) else onnx.load(model)
    operators = set()
    scopes = [(proto.graph.node, proto.opset_import)]
    for nodes, imports in scopes + [(one.node, one.opset_import) for one in proto.functions]:
        for node in _walk(nodes):
            if builtin_specs().named(node.op_type):
                operators.add((node.domain, node.op_type))
                if all(entry.domain != node.domain for entry in imports):  # TensorRT needs none
                    imports.add(domain=node.domain, version=1)
    # The evaluator finds an implementation by its class's name.
    classes = [type(name, (_PluginNode,), {"op_domain": domain}) for domain, name in operators]

    class Evaluator(ReferenceEvaluator):
        """ONNX makes another for each function, and does not pass `new_ops` on."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["new_ops"] = classes
            super().__init__(*arguments, **options)

    return Evaluator(proto)


def _walk(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _walk(attribute.g.node)


class _PluginNode(OpRun):
    _plugin: Plugin | None = None

    def _run(self, *inputs: _Array | None, **attributes: Any) -> tuple[_Array, ...]:
        name, plugin = self.onnx_node.name, self._plugin
        arrays = [np.ascontiguousarray(array) for array in inputs if array is not None]
        tensors = tuple(describe(name, a.dtype.name, a.shape, Format.LINEAR) for a in arrays)
        if plugin is None or plugin.inputs != tensors or self.has_linked_attribute:
            plugin = self._plugin = self._load(tensors, attributes)
        outputs = [np.empty(tensor.extents, tensor.dtype.value) for tensor in plugin.outputs]
        plugin.enqueue(arrays, outputs)
        if faults := plugin.take_faults():
            cause = str(DataFault(faults, None)).partition(";")[0]
            warnings.warn(f"{self.op_type} {name!r}: {cause}", RuntimeWarning, stacklevel=2)
        return tuple(outputs)

    def _load(self, tensors: tuple[Tensor, ...], attributes: dict[str, Any]) -> Plugin:
        version = attributes.pop("plugin_version", "1")
        namespace, find = attributes.pop("plugin_namespace", ""), builtin_specs().find
        spec = find(self.op_type, version, namespace) or find(self.op_type, version, self.domain)
        if spec is None:
            missing = builtin_specs().explain_missing(self.op_type, version, namespace)
            raise ConsistencyError([missing])
        for weight in spec.weights:
            if isinstance(attributes.get(weight.name), list):
                attributes[weight.name] = np.array(attributes[weight.name])
        return load(self.op_type, version, tensors, attributes)
