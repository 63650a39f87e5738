"""Our plugins in TensorRT or TensorRT-RTX, which is opened only when one of these is called."""

from __future__ import annotations

from safe_plugins.errors import Fault

__all__ = ["register", "take_faults"]


def register() -> None:
    """Registers every plugin in TensorRT's global registry, in the namespace "safe_plugins".

    A second call changes nothing.
    """
    from safe_plugins.tensorrt.adapter import register_creators

    register_creators()


def take_faults(device: str = "cuda") -> Fault:
    """Waits for the device, then returns and clears the faults that any engine has met on it."""
    from safe_plugins.tensorrt.execution import take_device_faults

    return take_device_faults(device)
