"""From a checked model to an engine and its manifest. TensorRT runs in another process."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from checkers import builtin_specs
from safe_plugins._processes import child_environment, ending
from safe_plugins._runtime.library import CUDA, open_library
from safe_plugins.errors import BackendError
from safe_plugins.onnx.rewriting import Rewrite
from safe_plugins.onnx.saving import save_model
from safe_plugins.onnx.staging import staged
from safe_plugins.tensorrt import manifest
from safe_plugins.tensorrt.library import VARIABLE, module_name
from safe_plugins.tensorrt.sources import Entry, Sources, entry, files_of, require_unchanged

_QUOTED_LINES = 6
_QUOTED_CHARACTERS = 1200


def build_engine(
    rewrite: Rewrite,
    engine: Path,
    sources: Sources,
    as_checked: Mapping[Path, Entry],
    report: Callable[[str], None],
) -> list[Path]:
    """Writes the engine and its manifest, or nothing.

    `sources` are the user's files, and `as_checked` has their hashes from before the check.
    """
    module = module_name()
    open_library(CUDA)  # its kernels say how much workspace the engine must reserve
    source, record = rewrite.source, manifest.path_of(engine)
    corners = rewrite.result.profiles[0].corners
    with (
        staged([engine, record], files_of(sources)) as stage,
        tempfile.TemporaryDirectory(prefix="safe-plugins-") as scratch,
    ):
        manifest.require_replaceable(record)
        report("rewriting")
        model = Path(scratch, "model.onnx")
        save_model(rewrite.proto, source, model)
        job = {
            "model": str(model),
            "engine": str(stage / engine.name),
            "corners": {name: [corner[name] for corner in corners] for name in corners[0]},
            "libraries": [str(library.absolute()) for library in sources["libraries"]],
        }
        tensorrt = _run_builder(job, module, Path(scratch), report)
        # The model's own file is read only once. The others are read again after the check.
        require_unchanged((file for file in files_of(sources) if file != source.path), as_checked)
        entries = {**as_checked, source.path: entry(source.path, source.size, source.sha256)}
        text = manifest.render(stage / engine.name, sources, entries, tensorrt, rewrite)
        (stage / record.name).write_text(text)
    return [engine, record]


def _run_builder(
    job: Mapping[str, object], module: str, scratch: Path, report: Callable[[str], None]
) -> dict[str, str]:
    job_file, log = scratch / "job.json", scratch / "log"
    job_file.write_text(json.dumps(job))
    command = [sys.executable, "-P", "-m", "safe_plugins.tensorrt.builder", str(job_file)]
    environment = child_environment(scratch) | {VARIABLE: module}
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
    crash = f"TensorRT crashed ({ending(child.returncode)}) at the step {last['step']!r}"
    cause = outcome.get("failed") or crash
    if any("exceeding workspace limit" in line for line in said):  # only a warning, so not quoted
        cause = "a layer needs more workspace than TensorRT allows at the profile's largest shapes"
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
