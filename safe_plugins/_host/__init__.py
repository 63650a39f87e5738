"""Runs a TensorRT plugin library in a child process, and drives it as TensorRT would.

With no GPU, the child answers the library's CUDA calls itself. docs/host.md has the method.
"""

from safe_plugins._host._building import Engine, NegativeExtent, build
from safe_plugins._host._calls import CudaCall
from safe_plugins._host._descriptors import TensorRange
from safe_plugins._host._errors import (
    Crashed,
    HostError,
    Hung,
    NoDevice,
    Refused,
    StepError,
    Unsupported,
)
from safe_plugins._host._fields import Field, encode_fields
from safe_plugins._host._plugins import Creator, Host, Interface, Plugin, Run

__all__ = [
    "Crashed",
    "Creator",
    "CudaCall",
    "Engine",
    "Field",
    "Host",
    "HostError",
    "Hung",
    "Interface",
    "NegativeExtent",
    "NoDevice",
    "Plugin",
    "Refused",
    "Run",
    "StepError",
    "TensorRange",
    "Unsupported",
    "build",
    "encode_fields",
]
