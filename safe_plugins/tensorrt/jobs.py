"""What the builder's process is told to do. It travels as JSON."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypedDict

Corners: TypeAlias = Mapping[str, Sequence[Sequence[int]]]
"""By input: its minimum, optimum and maximum."""


class JobProfile(TypedDict):
    shapes: Corners
    values: Corners
    """Of the inputs that are shape tensors."""


class PluginNode(TypedDict):
    name: str
    plugin: str
    version: str
    searched: Sequence[str]
    """The namespaces in which the parser looks, in order."""
    proved: Sequence[str] | None
    """Those of them that have the contract that was proved. None if there is no contract."""
    attributes: Sequence[str]


class Job(TypedDict):
    model: str
    engine: str
    profiles: Sequence[JobProfile]
    libraries: Sequence[str]
    projects: Sequence[str]
    plugin_nodes: Sequence[PluginNode]
