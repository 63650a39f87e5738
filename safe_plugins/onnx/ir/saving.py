"""Writes a rewritten model, with a copy of its external tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import EncodeError, Message
from onnx import ModelProto, TensorProto, external_data_helper

from safe_plugins.onnx.ir.atomic_write import atomic_write
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.graph import Model
from safe_plugins.onnx.ir.reading import TEXT_SUFFIXES

_ALIGNMENT = 4096  # of an external tensor, so that it can be mapped


def weight_files(model: Model) -> list[Path]:
    """Those of the model's external tensors, which may be missing."""
    locations = (
        entry.value
        for tensor in _external_tensors(model.proto)
        for entry in tensor.external_data
        if entry.key == "location"
    )
    folder = model.path.parent
    files = [folder / location for location in dict.fromkeys(locations)]
    for file in files:
        if not file.resolve().is_relative_to(folder.resolve()):
            raise ModelError(f"the model's weights, {file}, lie outside its folder")
    return files


def source_files(model: Model) -> list[Path]:
    """The model's file, and those of its external tensors."""
    files = weight_files(model)
    for file in files:
        if not file.is_file():
            raise ModelError(f"the model's weights, {file}, are missing")
    return [model.path, *files]


def save_model(
    proto: ModelProto, source: Model, path: Path, specs: Iterable[Path] = ()
) -> list[Path]:
    """External tensors are copied to PATH.data one at a time, and `proto` then points there."""
    tensors, data = list(_external_tensors(proto)), Path(f"{path}.data")
    targets = [data, path] if tensors else [path]
    with atomic_write(targets, [*source_files(source), *specs]) as stage:
        if tensors:
            if data.exists() and not path.exists():
                raise ModelError(
                    f"cannot write {data}: it may hold another model's weights; "
                    "remove it, or choose another name"
                )
            with (stage / data.name).open("wb") as file:
                for tensor in tensors:
                    values = _read(tensor, source.path.parent)
                    file.write(bytes(-file.tell() % _ALIGNMENT))
                    offset = file.tell()
                    place = {"location": data.name, "offset": offset, "length": file.write(values)}
                    del tensor.external_data[:]
                    for key, value in place.items():
                        tensor.external_data.add(key=key, value=str(value))
        (stage / path.name).write_bytes(_encode(proto, path))
    return targets[::-1]


def _encode(proto: ModelProto, path: Path) -> bytes:
    if path.suffix.lower() in TEXT_SUFFIXES:
        raise ModelError(f"cannot write {path}: ONNX's text format rounds weights; use .onnx")
    try:
        return proto.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise ModelError(f"cannot write {path}: give the model external data ({error})") from error


def _read(tensor: TensorProto, folder: Path) -> bytes:
    loaded = TensorProto()
    loaded.CopyFrom(tensor)
    try:
        external_data_helper.load_external_data_for_tensor(loaded, str(folder))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(f"cannot read the tensor {tensor.name!r}: {error}") from error
    return loaded.raw_data


def _external_tensors(message: Message) -> Iterator[TensorProto]:
    if isinstance(message, TensorProto):
        if external_data_helper.uses_external_data(message):
            yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if isinstance(value, Message) else value:
                yield from _external_tensors(part)
