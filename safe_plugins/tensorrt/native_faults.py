"""The faults of the C++ adapter, if anything in this process has opened it, from whatever path."""

from __future__ import annotations

import ctypes
import os

from safe_plugins._runtime.library import CORE, TENSORRT_SONAME, open_library
from safe_plugins.errors import BackendError, Fault

LIBRARY = "libsafe_plugins_tensorrt.so"


def set_owner(owner: int | None) -> None:
    if library := _opened():
        library.sp_tensorrt_set_fault_owner(ctypes.c_void_p(owner))


def take_for_owner(owner: int, stream: int) -> Fault | None:
    """None if that adapter serves no context of this owner."""
    if not (library := _opened()):
        return None
    faults = ctypes.c_uint32()
    status = library.sp_tensorrt_take_owner_faults(
        ctypes.c_void_p(owner), ctypes.c_void_p(stream), ctypes.byref(faults)
    )
    return None if status == open_library(CORE).SP_NOT_CONFIGURED else _taken(status, faults)


def take_for_current_device() -> Fault:
    faults = ctypes.c_uint32()
    library = _opened()
    return _taken(library.sp_tensorrt_take_faults(ctypes.byref(faults)) if library else 0, faults)


def _taken(status: int, faults: ctypes.c_uint32) -> Fault:
    if status:
        raise BackendError(f"{LIBRARY} could not read its faults, and has logged the reason")
    return Fault(faults.value)


def _opened() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(TENSORRT_SONAME, os.RTLD_NOLOAD)
    except OSError:
        return None
