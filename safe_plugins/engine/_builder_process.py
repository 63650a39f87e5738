"""Starts the builder's process, and turns what it says into findings or an error."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from checkers import Code, Finding, Place, Registry
from safe_plugins._processes import child_environment, describe_exit
from safe_plugins.errors import BackendError
from safe_plugins.tensorrt.jobs import Job
from safe_plugins.tensorrt.library import VARIABLE

_QUOTED_LINES = 6
_QUOTED_CHARACTERS = 1200
# The first entry of the path is the working folder, whose files must not stand in for modules.
_PROGRAM = """import sys
del sys.path[0]
from safe_plugins.tensorrt.builder import main
main(sys.argv[1])"""
_EVENTS = (b'{"step"', b'{"warning"', b'{"built"', b'{"failed"')


def run_builder(
    job: Job, module: str, registry: Registry, scratch: Path, report: Callable[[str], None]
) -> tuple[dict[str, str] | None, list[Finding]]:
    """The TensorRT that wrote the engine, or None if its parser refused; and the findings."""
    job_file, log = scratch / "job.json", scratch / "log"
    job_file.write_text(json.dumps(job))
    command = [sys.executable, "-c", _PROGRAM, str(job_file)]
    environment = child_environment(scratch) | {VARIABLE: module}
    last: dict[str, Any] = {"step": "starting"}
    warnings = []
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment) as child,
    ):
        try:
            for line in child.stdout or ():
                event = json.loads(line) if line.startswith(_EVENTS) else {}
                last |= event
                if "step" in event:
                    report(event["step"])
                elif "warning" in event:
                    warnings.append(event["warning"])
        except BaseException:
            child.kill()
            raise
    lines = map(str.strip, log.read_text(errors="replace").splitlines())
    said = list(dict.fromkeys(filter(None, lines)))
    if child.returncode == 0 and "built" in last:
        for text in said:
            if text.startswith("[E] "):  # an error that TensorRT got over
                warnings.append(text.removeprefix("[E] "))
            else:
                report(text)
        return dict(last["built"]), list(_warnings(warnings, registry))
    if faults := last.get("findings"):
        return None, [*_parser_faults(faults, said), *_warnings(warnings, registry)]
    crash = f"TensorRT crashed ({describe_exit(child.returncode)}) at the step {last['step']!r}"
    cause = last.get("failed") or crash
    if any("exceeding workspace limit" in warning for warning in warnings):
        cause = "a layer needs more workspace than TensorRT allows at the profile's largest shapes"
    raise BackendError(f"{cause}, so no engine was written{_quote(said or warnings)}")


def _warnings(messages: Iterable[str], registry: Registry) -> Iterator[Finding]:
    """Each once. The parser warns of every absent field, even where a contract allows that."""
    optional = {one.name for spec in registry for one in spec.attributes if not one.is_required}
    noise = tuple(f"Attribute {name} not found in plugin node" for name in optional)
    for message in dict.fromkeys(map(_tidy, messages)):
        if not message.startswith(noise):
            yield Finding(Code.TENSORRT_WARNING, message)


def _tidy(message: str) -> str:
    """On one line, without the place in TensorRT's source."""
    return re.sub(r"^\w+\.[ch]pp:\d+: ", "", " ".join(message.split()))


def _parser_faults(faults: Iterable[Mapping[str, Any]], said: Sequence[str]) -> list[Finding]:
    """A plugin's own words say more than the parser's, which only knows that it failed."""
    errors = (line for line in said if line.startswith(("[ERROR]", "[E]")))
    words = [line for line in errors if not line.startswith("[E] ModelImporter.cpp")]
    findings: list[Finding] = []
    for fault in faults:
        actual = {name: _tidy(text)[:_QUOTED_CHARACTERS] for name, text in fault["actual"].items()}
        if words and "plugin" in actual.get("reason", "").lower():
            actual["log"] = _excerpt(words)
        fields = fault["message"], fault["rule"], actual, fault["fix"], Place(**fault["place"])
        if (finding := Finding(Code(fault["code"]), *fields)) not in findings:
            findings.append(finding)
    return findings


def _quote(log: Sequence[str]) -> str:
    """The first error is the cause. Without one, the last lines are the best clue."""
    errors = [index for index, line in enumerate(log) if "[E]" in line or "[ERROR]" in line]
    text = _excerpt(log[errors[0] :] if errors else log[-_QUOTED_LINES:])
    return f". It said: {text}" if text else ""


def _excerpt(lines: Sequence[str]) -> str:
    text = " ".join(lines[:_QUOTED_LINES]).partition(" At: ")[0]  # the bindings append a traceback
    return text[:_QUOTED_CHARACTERS]
