"""TensorRT's Python module, whichever is in use. Importing this opens it."""

from __future__ import annotations

from typing import Any

from safe_plugins.tensorrt.library import open_tensorrt

trt: Any = open_tensorrt()


def typed_network(builder: trt.Builder) -> trt.INetworkDefinition:
    """A proof is about the model's own types. TensorRT 11 has no other mode."""
    typed = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    return builder.create_network(0 if typed is None else 1 << int(typed))
