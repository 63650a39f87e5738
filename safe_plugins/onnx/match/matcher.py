"""Finds every match of a graph: plugin nodes, and standard nodes that a plugin may serve."""

from __future__ import annotations

from collections.abc import Container, Iterator
from pathlib import Path

from checkers import Code, Finding, Place, Registry
from safe_plugins.onnx.ir.constant_folding import Constants, find_constants
from safe_plugins.onnx.ir.graph import Graph, Model, Node
from safe_plugins.onnx.match.deformable_attention import attention_matches
from safe_plugins.onnx.match.matches import Match
from safe_plugins.onnx.match.plugin_nodes import NAMESPACE_KEY, VERSION_KEY, plugin_match
from safe_plugins.onnx.match.skip_norms import skip_norm_matches
from safe_plugins.onnx.match.standard_nodes import standard_match
from safe_plugins.onnx.match.vendor_nodes import served
from safe_plugins.onnx.parser.importers import IMPORTERS

_PLUGIN_DOMAIN = "trt.plugins"  # as in NVIDIA's samples. The parser gives it no meaning.

Graphs = dict[Graph, tuple[Constants, dict[Node, Match]]]
"""The constants and matches of each graph. They do not depend on shapes, so passes share them."""


def index_graphs(model: Model, registry: Registry) -> Graphs:
    found: Graphs = {}
    folder, functions = model.path.parent, {function.name for function in model.proto.functions}
    pending: list[tuple[Graph, Constants]] = [(model.graph, {})]
    for graph, outer in pending:
        constants = find_constants(graph, outer, folder)
        found[graph] = constants, find_matches(graph, constants, registry, folder, functions)
        pending += ((body, constants) for node in graph.nodes for body in node.bodies.values())
    return found


def find_matches(
    graph: Graph,
    constants: Constants,
    registry: Registry,
    folder: Path,
    functions: Container[str] = (),
) -> dict[Node, Match]:
    """By their last node. Bodies are graphs of their own, and are not searched.

    `functions` are the names of the model's local functions.
    """
    contracts = registry.own_names
    matches = {match.node: match for match in skip_norm_matches(graph, constants)}
    matches |= {match.node: match for match in attention_matches(graph, constants)}
    plugins = {}
    for node in graph.nodes:
        if NAMESPACE_KEY not in node.attributes and (match := standard_match(node, graph)):
            matches[node] = match
        elif means_a_plugin(node, node.op_type in contracts, is_served=node in matches):
            named = plugin_match(node, registry, folder, node.op_type in functions)
            plugins[node] = served(named, registry)
    kept = {
        node: match for node, match in matches.items() if plugins.keys().isdisjoint(match.nodes)
    }
    return kept | plugins


def means_a_plugin(node: Node, has_contract: bool, *, is_served: bool = False) -> bool:
    """What the model's author meant. `plugin_match` says whether the parser agrees."""
    if NAMESPACE_KEY in node.attributes:
        return True
    if node.op_type not in IMPORTERS:
        return has_contract or not (node.is_standard or is_served)
    if VERSION_KEY in node.attributes:
        return True
    return not node.is_standard and (has_contract or node.domain == _PLUGIN_DOMAIN)


def specs_not_applied(model: Model, registry: Registry) -> Iterator[Finding]:
    """Warns of each node that is checked as ONNX defines it, though a spec has its name."""
    contracts = registry.own_names
    for node in model.graph.walk():
        if node.op_type not in contracts or NAMESPACE_KEY in node.attributes:
            continue
        if standard_match(node, model.graph) or not means_a_plugin(node, has_contract=True):
            yield Finding(
                Code.SPEC_NOT_APPLIED,
                f"This is ONNX's own {node.op_type}, so the spec of that name is not applied.",
                f"a plugin's node that is named like an operator has {NAMESPACE_KEY}",
                fix=f"If it calls the plugin, give it the attribute {NAMESPACE_KEY}.",
                place=Place(node.name, str(model.path)),
            )
