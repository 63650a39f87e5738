"""A library, its creators and their plugins, with one method for each step of a plugin's life."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from checkers import DType
from checkers.enums import StrEnum
from checkers.tensors import TENSORRT_TYPES
from safe_plugins._host._calls import CudaCall
from safe_plugins._host._descriptors import Descriptors, write_tensors
from safe_plugins._host._errors import HostError, NoDevice, Refused, StepError
from safe_plugins._host._fields import Field, read_fields, write_fields
from safe_plugins._host._process import Process
from safe_plugins._host._wire import Reader, Value, encode

_LOADING_SECONDS = 60


class Interface(StrEnum):
    V3 = "IPluginV3"
    SAFE = "IPluginV3OneSafe"
    V2_DYNAMIC = "IPluginV2DynamicExt"
    V2_IO = "IPluginV2IOExt"
    V2_EXT = "IPluginV2Ext"
    V2 = "IPluginV2"


class Extent(NamedTuple):
    is_constant: bool
    values: list[int]
    """At each of the shapes that were asked about. A data-dependent one has its upper bound."""


@dataclass(frozen=True)
class Run:
    stream: int
    error_mask: int
    """The safe runtime's RuntimeErrorInformation."""
    damage: tuple[str, ...]
    """Where it wrote and must not, such as "past the end of output 0"."""
    outputs: tuple[bytes, ...]
    """Empty if it was given no data."""
    seconds: float
    """On a GPU, the mean of the repeats."""
    calls: tuple[CudaCall, ...]
    """Empty on a GPU."""


class Host(AbstractContextManager["Host"]):
    """With `gpu`, kernels run on the first device. `timeout` is for each step.

    The process ends with the thread that made it.
    """

    def __init__(
        self,
        library: str | PathLike[str],
        *,
        gpu: bool = False,
        timeout: float = 60,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        path = Path(library).resolve()
        self.process = Process(path, gpu, max(timeout, _LOADING_SECONDS), environment or {})
        try:
            self.process.request("open_device")
        except (HostError, StepError) as error:
            self.close()
            raise (NoDevice if gpu else HostError)(str(error)) from error
        self.process.calls.clear()
        try:
            self.process.request("load", str(path))
        except (HostError, StepError) as error:
            self.close()
            cause = str(error).removeprefix(f"{path}: ")
            raise HostError(f"{library} cannot be loaded: {cause}") from error
        self.process.timeout, self.process.slowest = timeout, 0

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.close()

    def creators(self) -> list[tuple[str, str, str]]:
        """Each name, version and namespace. A safe library shows only those already asked for."""
        reply = self.process.request("creators")
        return [(reply.text(), reply.text(), reply.text()) for _ in reply.items()]

    def creator(self, name: str, version: str, namespace: str = "") -> Creator | None:
        reply = self.process.request("creator", name, version, namespace)
        if not (interface := reply.text()):
            return None
        fields = {field.name: field.type_name for field in read_fields(reply)}
        return Creator(self.process, (name, version, namespace), Interface(interface), fields)

    def validate(
        self, name: str, inputs: Descriptors, outputs: Descriptors, fields: Sequence[Field]
    ) -> bool:
        """Asks the IPluginChecker that getPluginChecker gives for `name`."""
        request = name, write_tensors(inputs, outputs), write_fields(fields)
        return bool(self.process.request("validate", *request).integer())

    def output(self) -> str:
        """What was logged, recorded or printed since the last time."""
        return self.process.take_output()

    def device_bytes(self) -> int:
        """The device memory that plugins hold. On a GPU it is not counted, and is 0."""
        return self.process.request("device_bytes").integer()


@dataclass(frozen=True)
class Creator:
    process: Process
    identity: tuple[str, str, str]
    interface: Interface
    """V2 stands for that whole family: only a plugin knows its own."""
    fields: Mapping[str, str]
    """The type of each field that it declares."""

    def create(self, fields: Sequence[Field]) -> Plugin:
        return self._make("create", fields)

    def restore(self, state: Sequence[Field]) -> Plugin:
        return self._make("restore", state)

    def _make(self, step: str, fields: Sequence[Field]) -> Plugin:
        reply = self.process.request(step, *self.identity, write_fields(fields))
        return Plugin(self.process, reply)


class Plugin(AbstractContextManager["Plugin"]):
    """Leaving a `with` block destroys it."""

    def __init__(self, process: Process, made: Reader) -> None:
        self._process, self._number = process, made.integer()
        self.interface = Interface(made.text())

    def __exit__(self, *error: object) -> None:
        # After an interrupt, a reply may still be on its way.
        if not self._process.is_closed and isinstance(error[1], Exception | None):
            self.destroy()

    def _request(self, step: str, *values: Value) -> Reader:
        return self._process.request(step, self._number, *values)

    def destroy(self) -> None:
        self._request("destroy")

    def clone(self) -> Plugin:
        return Plugin(self._process, self._request("clone"))

    def output_types(self, inputs: Sequence[DType]) -> list[DType]:
        codes = self._request("output_types", [dtype.code for dtype in inputs]).integers()
        if not all(0 <= code < len(TENSORRT_TYPES) for code in codes):
            raise Refused("output_types", "an output is given no type")
        return [TENSORRT_TYPES[code] for code in codes]

    def output_shapes(
        self,
        profile: Sequence[Sequence[tuple[int, ...]]],
        shape_inputs: Sequence[Sequence[int]] = (),
    ) -> list[list[Extent]]:
        """`profile` lists sets of input shapes. An extent that differs among them is symbolic."""
        inputs = [list(zip(*shapes, strict=True)) for shapes in zip(*profile, strict=True)]
        values = [[[value] * len(profile) for value in tensor] for tensor in shape_inputs]
        reply = self._request("output_shapes", len(profile), inputs, values)
        return [
            [Extent(bool(reply.integer()), reply.integers()) for _ in reply.items()]
            for _ in reply.items()
        ]

    def supports(self, position: int, inputs: Descriptors, outputs: Descriptors) -> bool:
        return bool(self._request("supports", position, write_tensors(inputs, outputs)).integer())

    def configure(self, inputs: Descriptors, outputs: Descriptors) -> None:
        self._request("configure", write_tensors(inputs, outputs))

    def workspace_size(self, inputs: Descriptors, outputs: Descriptors) -> int:
        return self._request("workspace_size", write_tensors(inputs, outputs)).integer() % 2**64

    def tactics(self) -> tuple[int, ...]:
        return tuple(self._request("tactics").integers())

    def serialize(self) -> tuple[Field, ...]:
        """An IPluginV2's state is one field without a name."""
        return read_fields(self._request("serialize"))

    def initialize(self) -> None:
        """Makes this very plugin ready to enqueue. A standard IPluginV3 has only `attach`."""
        self._request("initialize")

    def attach(self) -> Plugin:
        """The copy that an execution context runs."""
        return Plugin(self._process, self._request("attach"))

    def set_tactic(self, tactic: int) -> None:
        self._request("set_tactic", tactic)

    def change_shapes(self, inputs: Descriptors, outputs: Descriptors) -> None:
        self._request("change_shapes", write_tensors(inputs, outputs))

    def enqueue(
        self,
        inputs: Descriptors,
        outputs: Descriptors,
        workspace: int,
        data: Sequence[bytes] | None = None,
        *,
        fill: int = 0xA5,
        graph: bool = False,
        repeats: int = 0,
    ) -> Run:
        """`data` has each input as it is stored. Outputs and workspace then begin as `fill`.

        `graph`, which captures the run and launches that, and `repeats` need a GPU.
        """
        options = workspace, graph, repeats, data is not None, fill
        known = len(self._process.calls)
        reply = self._request(
            "enqueue", write_tensors(inputs, outputs), *options, encode(*data or ())
        )
        return Run(
            reply.integer(),
            int.from_bytes(reply.data(), sys.byteorder),
            tuple(reply.text().splitlines()),
            tuple(reply.data() for _ in reply.items()),
            reply.integer() / 1e9,
            tuple(self._process.calls[known:]),
        )
