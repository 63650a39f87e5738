"""One module for each operator: its array function, its fields, its ONNX forms and its PyTorch op.

Arrays may have any strides, and may be on the host or on a CUDA device. The result belongs to the
first array's library, on its device and in its format. Every function also takes:

- `out`: where to write the result. It is then what the function returns.
- `threads`: how many threads to use on the CPU; by default, one for each processor.
- `backend`: one of `backends()`; by default, the fastest.
- `stream`: a CUDA stream or its handle; by default, the array library's current stream.
"""

from typing import TypeVar

from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.layouts import Formatted

Features = TypeVar("Features", bound=Array | Formatted[Array])
