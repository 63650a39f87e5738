"""Runs TensorRT's builder, in a process of its own because TensorRT may abort.

Events go to stdout as lines of JSON. Whatever TensorRT and the plugins say goes to stderr.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from checkers import Code, Finding, Place
from safe_plugins.errors import BackendError, Error
from safe_plugins.tensorrt import register
from safe_plugins.tensorrt.bindings import trt, typed_network
from safe_plugins.tensorrt.jobs import Job, JobProfile
from safe_plugins.tensorrt.network_check import check_plugin_layers


class ParserError(BackendError):
    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__("TensorRT's parser refused the model")
        self.findings = findings


class _Logger(trt.ILogger):
    def __init__(self, warn: Callable[[str], None]) -> None:
        trt.ILogger.__init__(self)
        self._warn = warn

    def log(self, severity: trt.ILogger.Severity, message: str) -> None:
        if int(severity) == int(trt.ILogger.WARNING):
            self._warn(message)
        elif int(severity) <= int(trt.ILogger.ERROR):
            print("[E]", message, file=sys.stderr, flush=True)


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
        raise ParserError([_refusal(parser.get_error(at)) for at in range(parser.num_errors)])
    return network


def _refusal(error: trt.ParserError) -> Finding:
    node, operator, reason = error.node_name(), error.node_operator(), error.desc()
    subject, fix = f"this {operator}" if node else "the model", ""
    if reason == "false":  # all that it says of an operator that it refuses by name
        reason = "It has no importer for the operator."
    if "Plugin not found" in reason or "No importer registered" in reason:
        fix = "If a plugin serves it, load that with --library."
    message = f"TensorRT {trt.__version__}'s parser refuses {subject}."
    return Finding(Code.PARSER_REFUSAL, message, "", {"reason": reason}, fix, Place(node or None))


def build(
    builder: trt.Builder,
    network: trt.INetworkDefinition,
    profiles: Sequence[JobProfile],
    report: Callable[[str], None],
) -> memoryview:
    config = builder.create_builder_config()
    inputs = map(network.get_input, range(network.num_inputs))
    varying = [one for one in inputs if one.is_shape_tensor or -1 in tuple(one.shape)]
    for profile in profiles if varying else ():
        if config.add_optimization_profile(_profile(builder, varying, profile)) < 0:
            raise BackendError("TensorRT's builder refused a profile")
    config.progress_monitor = _held = _Monitor(report)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError("TensorRT's builder refused the model")
    return memoryview(engine)


def _profile(
    builder: trt.Builder, inputs: Sequence[trt.ITensor], given: JobProfile
) -> trt.IOptimizationProfile:
    profile = builder.create_optimization_profile()
    for tensor in inputs:
        if not tensor.is_shape_tensor:
            profile.set_shape(tensor.name, *given["shapes"][tensor.name])
        elif tensor.name in given["values"]:
            profile.set_shape_input(tensor.name, *given["values"][tensor.name])
        else:
            raise BackendError(
                f"the values of the input {tensor.name!r} set a shape, and the profile lacks them"
            )
    return profile


def main(job_file: str) -> None:
    job: Job = json.loads(Path(job_file).read_text())
    events = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def tell(**event: object) -> None:
        events.write(json.dumps(event) + "\n")  # in one piece, as the builder's threads may log
        events.flush()

    try:
        logger = _Logger(lambda message: tell(warning=message))
        trt.init_libnvinfer_plugins(logger, "")
        for library in job["libraries"]:
            if trt.get_plugin_registry().load_library(library) is None:
                raise BackendError(f"TensorRT could not load {library}")
        register(projects=job["projects"])
        builder = trt.Builder(logger)
        tell(step="parsing")
        network = parse(builder, Path(job["model"]))
        if findings := list(check_plugin_layers(builder, network, job["plugin_nodes"])):
            raise ParserError(findings)
        tell(step="building")
        engine = build(builder, network, job["profiles"], lambda phase: tell(step=phase))
        Path(job["engine"]).write_bytes(engine)
        tell(built={"module": trt.__name__.removesuffix("_bindings"), "version": trt.__version__})
    except ParserError as error:
        tell(failed=str(error), findings=list(map(asdict, error.findings)))
    except (Error, OSError) as error:
        tell(failed=str(error))
