"""Confirms that TensorRT's parser made each plugin node a layer of the plugin that was proved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from checkers import Code, Finding, Place
from safe_plugins.tensorrt.bindings import trt
from safe_plugins.tensorrt.jobs import PluginNode

# A layer's metadata is "[ONNX Layer: NODE]", or "[ONNX Layer: NODE | what is around it]".
_PREFIX, _SEPARATOR = "[ONNX Layer: ", " | "


def check_plugin_layers(
    builder: Any, network: Any, expected: Iterable[PluginNode]
) -> Iterator[Finding]:
    """The network lists the layers of branches and loops with all the others."""
    layers = defaultdict(list)
    for layer in map(network.get_layer, range(network.num_layers)):
        for name in _possible_nodes(layer.metadata):
            layers[name].append(layer)
    registry = builder.get_plugin_registry()
    for node in expected:
        creators = {
            namespace: creator
            for namespace in node["searched"]
            if (creator := registry.get_creator(node["plugin"], node["version"], namespace))
        }
        for finding in _faults(node, layers[node["name"]], creators):
            yield finding.at(Place(node["name"]))


def _possible_nodes(metadata: str) -> list[str]:
    """There are several if a name may hold the separator."""
    parts = metadata.removeprefix(_PREFIX).removesuffix("]").split(_SEPARATOR)
    return [_SEPARATOR.join(parts[: count + 1]) for count in range(len(parts))]


def _faults(
    node: PluginNode, layers: Sequence[Any], creators: Mapping[str, Any]
) -> Iterator[Finding]:
    plugin = f"{node['plugin']} {node['version']}"
    made = list(dict.fromkeys(map(_describe, layers)))
    if f"the plugin {plugin}" not in made or not creators:
        fix = "Load the plugin with --library."
        if creators:
            fix = "Rename the plugin: this TensorRT prefers its own code of that name."
        message = f"TensorRT did not give this node to the plugin {plugin}."
        actual = {"layers": ", ".join(made) or "none"}
        yield Finding(Code.PLUGIN_BYPASSED, message, "", actual, fix)
        return
    if node["proved"] is None:
        return
    namespace, creator = next(iter(creators.items()))
    if namespace not in node["proved"]:
        yield Finding(
            Code.PLUGIN_BYPASSED,
            f"TensorRT gave this node to the {plugin} of the namespace {namespace!r}, "
            "whose contract was not the one proved.",
            fix=f'Set plugin_namespace = "{node["proved"][0]}", and load that plugin.',
        )
        return
    fields = creator.field_names or ()
    declared = {fields[index].name for index in range(len(fields))}
    for name in node["attributes"]:
        if name not in declared:
            message = f"The creator of {plugin} has no field {name!r}, so the parser drops it."
            fix = "Make the creator's fields and the spec's attributes agree."
            yield Finding(Code.FIELD_MISMATCH, message, fix=fix)


def _describe(layer: Any) -> str:
    # The bindings give every layer as the base class, and this is NVIDIA's way to cast it.
    match layer.type.name:
        case "PLUGIN_V3":
            layer.__class__ = trt.IPluginV3Layer
            core = layer.plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
            return f"the plugin {core.plugin_name} {core.plugin_version}"
        case "PLUGIN_V2":
            layer.__class__ = trt.IPluginV2Layer
            return f"the plugin {layer.plugin.plugin_type} {layer.plugin.plugin_version}"
        case kind:
            return str(kind).lower()
