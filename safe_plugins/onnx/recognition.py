"""Finds every site of a graph: plugin nodes, and standard nodes that a plugin may serve."""

from __future__ import annotations

from pathlib import Path

from checkers import Registry
from safe_plugins.onnx.folding import Constants
from safe_plugins.onnx.graph import Graph, Node
from safe_plugins.onnx.plugin_nodes import plugin_site
from safe_plugins.onnx.sites import Site
from safe_plugins.onnx.skip_norms import skip_norm_sites
from safe_plugins.onnx.translators import standard_site


def find_sites(
    graph: Graph, constants: Constants, registry: Registry, folder: Path
) -> dict[Node, Site]:
    """By their last node. Bodies are graphs of their own, and are not searched."""
    sites = {site.node: site for site in skip_norm_sites(graph, constants)}
    for node in graph.nodes:
        if site := standard_site(node, graph):
            sites[node] = site
        elif not node.is_standard and (node not in sites or registry.named(node.op_type)):
            # TensorRT's parser looks for a plugin for any operator that it does not know.
            sites[node] = plugin_site(node, registry, folder)
    return sites
