"""Runs TensorRT's builder, in a process of its own because TensorRT may abort.

    python -m safe_plugins.tensorrt.builder JOB.json

Events go to stdout as lines of JSON. Whatever TensorRT and the plugins say goes to stderr.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from safe_plugins.errors import BackendError, Error
from safe_plugins.tensorrt import register
from safe_plugins.tensorrt.bindings import trt, typed_network

Corners = Mapping[str, Sequence[Sequence[int]]]
"""By input: its minimum, optimum and maximum."""


class _Monitor(trt.IProgressMonitor):
    def __init__(self, report: Callable[[str], None]) -> None:
        trt.IProgressMonitor.__init__(self)
        self._report = report

    def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
        if not parent:
            self._report(phase)

    def step_complete(self, phase: str, step: int) -> bool:
        return True

    def phase_finish(self, phase: str) -> None:
        pass


def parse(builder: trt.Builder, model: Path) -> trt.INetworkDefinition:
    network = typed_network(builder)
    parser = trt.OnnxParser(network, builder.logger)
    if not parser.parse_from_file(str(model)):
        raise BackendError("TensorRT's parser refused the model")
    return network


def build(
    builder: trt.Builder,
    network: trt.INetworkDefinition,
    corners: Corners,
    report: Callable[[str], None],
) -> memoryview:
    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    inputs = map(network.get_input, range(network.num_inputs))
    if dynamic := [tensor.name for tensor in inputs if -1 in tuple(tensor.shape)]:
        for name in dynamic:
            profile.set_shape(name, *corners[name])
        config.add_optimization_profile(profile)
    config.progress_monitor = _held = _Monitor(report)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError("TensorRT's builder refused the model")
    return memoryview(engine)


def main(job_file: str) -> None:
    job = json.loads(Path(job_file).read_text())
    events = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def tell(**event: object) -> None:
        print(json.dumps(event), file=events, flush=True)

    try:
        logger = trt.Logger(trt.Logger.WARNING)
        trt.init_libnvinfer_plugins(logger, "")
        for library in job["libraries"]:
            if trt.get_plugin_registry().load_library(library) is None:
                raise BackendError(f"TensorRT could not load {library}")
        register()
        builder = trt.Builder(logger)
        tell(step="parsing")
        network = parse(builder, Path(job["model"]))
        tell(step="building")
        engine = build(builder, network, job["corners"], lambda phase: tell(step=phase))
        Path(job["engine"]).write_bytes(engine)
        tell(built={"module": trt.__name__.removesuffix("_bindings"), "version": trt.__version__})
    except (Error, OSError) as error:
        tell(failed=str(error))


if __name__ == "__main__":
    main(sys.argv[1])
