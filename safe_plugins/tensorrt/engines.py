"""From a checked model to an engine and its manifest. TensorRT runs in another process."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from checkers import builtin_specs
from safe_plugins._runtime.library import CUDA, open_library
from safe_plugins.errors import BackendError
from safe_plugins.onnx.rewriting import Rewrite
from safe_plugins.onnx.saving import save_model, source_files, staged
from safe_plugins.tensorrt import manifest
from safe_plugins.tensorrt.library import VARIABLE, module_name

_QUOTED_LINES = 6
_QUOTED_CHARACTERS = 1200


def build_engine(
    rewrite: Rewrite,
    engine: Path,
    specs: Sequence[Path],
    libraries: Sequence[Path],
    report: Callable[[str], None],
) -> list[Path]:
    """Writes the engine and its manifest, or nothing. `specs` and `libraries` are the user's."""
    module = module_name()
    open_library(CUDA)  # its kernels say how much workspace the engine must reserve
    sources = manifest.Sources(source_files(rewrite.source), specs, libraries)
    hashes, record = sources.hashes(), manifest.path_of(engine)
    profile = rewrite.result.profile
    corners = [profile.shapes_at(profile.corner(which)) for which in range(3)]
    with (
        staged([engine, record], sources.given) as stage,
        tempfile.TemporaryDirectory(prefix="safe-plugins-") as scratch,
    ):
        manifest.require_replaceable(record)
        report("rewriting")
        model = Path(scratch, "model.onnx")
        save_model(rewrite.proto, rewrite.source, model)
        job = {
            "model": str(model),
            "engine": str(stage / engine.name),
            "corners": {name: [corner[name] for corner in corners] for name in profile.inputs},
            "libraries": [str(library.absolute()) for library in libraries],
        }
        tensorrt = _run_builder(job, module, Path(scratch), report)
        text = manifest.render(stage / engine.name, hashes, tensorrt, rewrite)
        (stage / record.name).write_text(text)
    return [engine, record]


def _run_builder(
    job: Mapping[str, object], module: str, scratch: Path, report: Callable[[str], None]
) -> dict[str, str]:
    job_file, log = scratch / "job.json", scratch / "log"
    job_file.write_text(json.dumps(job))
    command = [sys.executable, "-P", "-m", "safe_plugins.tensorrt.builder", str(job_file)]
    # The same modules as here, and nothing left behind by an abort.
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100
    environment = os.environ | {VARIABLE: module, "PYTHONPATH": path, "TMPDIR": str(scratch)}
    last = {"step": "starting"}
    outcome = {}
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment) as child,
    ):
        try:
            for line in child.stdout or ():
                if line.startswith(b'{"step"'):
                    last = json.loads(line)
                    report(last["step"])
                elif line.startswith((b'{"built"', b'{"failed"')):
                    outcome = json.loads(line)
        except BaseException:
            child.kill()
            raise
    said = _worth_repeating(log.read_text(errors="replace"))
    if child.returncode == 0 and "built" in outcome:
        for warning in said:
            report(warning)
        return dict(outcome["built"])
    ending = f"exited with status {child.returncode}"
    if child.returncode < 0:
        ending = f"crashed ({signal.strsignal(-child.returncode)})"
    cause = outcome.get("failed") or f"TensorRT {ending} at the step {last['step']!r}"
    raise BackendError(f"{cause}, so no engine was written{_quote(said)}")


def _worth_repeating(log: str) -> list[str]:
    """Each line once, without its time. The parser warns of every optional field that is absent."""
    optional = {name for spec in builtin_specs() for name in spec.omissible}
    noise = [f"Attribute {name} not found in plugin node" for name in optional]
    lines = (re.sub(r"^\[[-0-9/:]+\] ", "", line).strip() for line in log.splitlines())
    return [one for one in dict.fromkeys(lines) if one and not any(text in one for text in noise)]


def _quote(log: Sequence[str]) -> str:
    """The first error is the cause. Without one, the last words are the best clue."""
    errors = [index for index, line in enumerate(log) if "[E]" in line or "[ERROR]" in line]
    lines = log[errors[0] :][:_QUOTED_LINES] if errors else log[-_QUOTED_LINES:]
    text = " ".join(lines).partition(" At: ")[0]  # the bindings append a traceback
    return f". It said: {text[:_QUOTED_CHARACTERS]}" if text else ""
