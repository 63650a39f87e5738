"""Works out the builder's job from a checked model. TensorRT is not needed."""

from __future__ import annotations

from collections.abc import Iterator

from onnx import GraphProto

from checkers import Registry
from safe_plugins.onnx.ir.graph import Model
from safe_plugins.onnx.ir.profile import Profile
from safe_plugins.onnx.match.matcher import means_a_plugin
from safe_plugins.onnx.match.plugin_nodes import PARSER_KEYS, namespaces_searched, plugin_match
from safe_plugins.onnx.parser import skipped_nodes
from safe_plugins.tensorrt.jobs import JobProfile, PluginNode

_LONGEST_NAME = 900  # characters: the parser cuts a layer's metadata at 4,000 bytes


def job_profile(profile: Profile) -> JobProfile:
    corners = profile.corners
    ranges = {name: [corner[name] for corner in corners] for name in corners[0]}
    return {
        "shapes": {name: ends for name, ends in ranges.items() if name not in profile.values},
        "values": {name: ends for name, ends in ranges.items() if name in profile.values},
    }


def name_nodes(graph: GraphProto, names: dict[str, str]) -> None:
    """Gives each node a name of its own, as TensorRT tells nodes apart by nothing else.

    Adds each to `names`, with the name that reports use.
    """
    for node in graph.node:
        reported = node.name or next(filter(None, node.output), node.op_type)
        name = reported.replace("\0", " ")[-_LONGEST_NAME:]
        while name in names:
            name += f"_{len(names)}"
        node.name, names[name] = name, reported
        for attribute in node.attribute:
            if attribute.HasField("g"):
                name_nodes(attribute.g, names)


def plugin_nodes(model: Model, registry: Registry) -> Iterator[PluginNode]:
    """Those of a rewritten model that must become plugin layers."""
    contracts, skipped = registry.own_names, skipped_nodes(model)
    for node in model.graph.walk():
        if node in skipped or not means_a_plugin(node, node.op_type in contracts):
            continue
        match, searched = plugin_match(node, registry, model.path.parent), namespaces_searched(node)
        identity, spec = (match.plugin, match.version), match.contract(registry)
        ignored = (*PARSER_KEYS, *(spec.ignored_attributes if spec else ()))
        found = registry.find(*identity, match.namespace, node.domain)
        proved = [one for one in searched if registry.find(*identity, one, node.domain) is found]
        yield {
            "name": node.name,
            "plugin": match.plugin,
            "version": match.version,
            "searched": searched,
            "proved": proved if spec else None,
            "attributes": [name for name in node.attributes if name not in ignored],
        }
