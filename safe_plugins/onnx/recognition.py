"""Finds every site of a graph: plugin nodes, and standard nodes that a plugin may serve."""

from __future__ import annotations

from collections.abc import Container, Iterator
from pathlib import Path

from checkers import Code, Finding, Place, Registry
from safe_plugins.onnx.folding import Constants
from safe_plugins.onnx.graph import Graph, Model, Node
from safe_plugins.onnx.parser.importers import IMPORTERS
from safe_plugins.onnx.plugin_nodes import NAMESPACE_KEY, VERSION_KEY, plugin_site
from safe_plugins.onnx.sites import Site
from safe_plugins.onnx.skip_norms import skip_norm_sites
from safe_plugins.onnx.translators import standard_site

_PLUGIN_DOMAIN = "trt.plugins"  # as in NVIDIA's samples. The parser gives it no meaning.


def find_sites(
    graph: Graph,
    constants: Constants,
    registry: Registry,
    folder: Path,
    functions: Container[str] = (),
) -> dict[Node, Site]:
    """By their last node. Bodies are graphs of their own, and are not searched.

    `functions` are the names of the model's local functions.
    """
    contracts = {spec.name for spec in registry}
    sites = {site.node: site for site in skip_norm_sites(graph, constants)}
    plugins = {}
    for node in graph.nodes:
        if NAMESPACE_KEY not in node.attributes and (site := standard_site(node, graph)):
            sites[node] = site
        elif means_a_plugin(node, node.op_type in contracts, is_served=node in sites):
            plugins[node] = plugin_site(node, registry, folder, node.op_type in functions)
    kept = {node: site for node, site in sites.items() if plugins.keys().isdisjoint(site.nodes)}
    return kept | plugins


def means_a_plugin(node: Node, has_contract: bool, *, is_served: bool = False) -> bool:
    """What the model's author meant. `plugin_site` says whether the parser agrees."""
    if NAMESPACE_KEY in node.attributes:
        return True
    if node.op_type not in IMPORTERS:
        return has_contract or not (node.is_standard or is_served)
    if VERSION_KEY in node.attributes:
        return True
    return not node.is_standard and (has_contract or node.domain == _PLUGIN_DOMAIN)


def specs_not_applied(model: Model, registry: Registry) -> Iterator[Finding]:
    """Warns of each node that is checked as ONNX defines it, though a spec has its name."""
    contracts = {spec.name for spec in registry}
    for node in model.graph.walk():
        if node.op_type not in contracts or NAMESPACE_KEY in node.attributes:
            continue
        if standard_site(node, model.graph) or not means_a_plugin(node, has_contract=True):
            yield Finding(
                Code.SPEC_NOT_APPLIED,
                f"This is ONNX's own {node.op_type}, so the spec of that name is not applied.",
                f"a plugin's node that is named like an operator has {NAMESPACE_KEY}",
                fix=f"If it calls the plugin, give it the attribute {NAMESPACE_KEY}.",
                place=Place(node.name, str(model.path)),
            )
