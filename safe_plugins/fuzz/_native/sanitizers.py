"""Runs a project's kernels in its ASan and TSan programs, CUDA's on the host executor."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from checkers import Checked, Code, Place
from safe_plugins._processes import describe_exit
from safe_plugins._runtime.native import declared_fields, encode_field
from safe_plugins._runtime.project import Project
from safe_plugins.fuzz._cases import FuzzError
from safe_plugins.fuzz._native.launcher import Launcher, Outcome
from safe_plugins.fuzz._native.runner import AGAINST_PAGE, Runner, RunnerEndedError
from safe_plugins.fuzz._targets import Failure

_THREADS = 3  # of the pool in harness/runner/project.cpp
_CAUSE = re.compile(r"Sanitizer: (.*?)(?: on .*| \(pid=.*)?$|runtime error: (.*)", re.MULTILINE)
_LINE = re.compile(r"(/[^:\n]*):(\d+)")
_EXPLANATIONS = {
    "use-after-poison": "an access outside its buffer",
    "SEGV": "an access outside its buffer",
    "global-buffer-overflow": "an access outside a shared or constant array",
    "heap-buffer-overflow": "an access outside dynamic shared memory",
    "data race": "a data race: two threads use one address, with no barrier between them",
}


class Sanitizers:
    """A program starts when it is first needed, and again after a finding has ended it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._running: dict[Path, Runner] = {}

    def backends(self) -> Sequence[str]:
        with closing(_start(self._project.runners[0])) as runner:
            return runner.backends

    def run(
        self, checked: Checked, launcher: Launcher, seed: int
    ) -> Failure | Mapping[str, Sequence[Outcome]]:
        """By back end, the outcome in each program."""
        call, outcomes = checked.call, defaultdict(list)
        declared = declared_fields(call.plugin, call.version, self._project)
        fields = {name: encode_field(of, declared[name]) for name, of in checked.attributes.items()}
        buffers = [(data, AGAINST_PAGE if seed % 2 else 0) for data in launcher.contents]
        failures: list[Failure] = []
        for program in self._project.runners:
            runner = self._running[program] = self._running.get(program) or _start(program)
            for backend in runner.backends:
                try:
                    status, faults, outputs, _ = runner.exchange(
                        call, fields, buffers, len(checked.outputs), backend, _THREADS
                    )
                except RunnerEndedError as error:
                    self._running.pop(program).close()
                    failures.append(self._failure(backend, *error.args))
                    break
                if status:
                    reason = runner.report().splitlines()[-1]
                    message = f"The plugin refuses a valid call: {reason}"
                    return Failure(Code.WRONGLY_REFUSED, reason, message)
                outcomes[backend].append(Outcome(launcher.arrays(outputs), faults, ""))
        # A race often shows as an overrun too, through an index that was not yet written.
        return max(failures, key=lambda of: "data race" in of.subject) if failures else outcomes

    def _failure(self, backend: str, status: int, report: str) -> Failure:
        if found := _CAUSE.search(report):
            cause = found[1] or found[2]
        else:
            last = "".join(report.strip().splitlines()[-1:])
            cause = re.sub(r"^.*?:\d+: |, in block \d+$", "", last) or describe_exit(status)
        cause = _EXPLANATIONS.get(cause, cause)
        # The innermost frame that is the user's, and not one of the headers around it.
        places = (Place(file=file, line=int(line)) for file, line in _LINE.findall(report))
        place = next((of for of in places if self._is_users(Path(of.file or ""))), None)
        subject = f"{backend} {re.sub(r'0x[0-9a-f]+|[-0-9.e+]{2,}|[0-9]', '', cause)}"
        message = f"The {backend.upper()} kernel is stopped for {cause}."
        return Failure(Code.SANITIZER, subject, message, place=place)

    def _is_users(self, file: Path) -> bool:
        is_generated = file.is_relative_to(self._project.folder / "generated")
        is_installed = "SafePlugins" in file.parts or file.is_relative_to("/usr/include")
        return file.is_file() and not (is_generated or is_installed)


def _start(program: Path) -> Runner:
    try:
        return Runner(program)
    except RunnerEndedError as error:
        raise FuzzError(f"{program} does not start: {error.args[1]}") from None
    except OSError as error:
        raise FuzzError(f"{program} does not start: {error.strerror}") from None
