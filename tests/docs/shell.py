"""Runs the manual's commands, one at a time."""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from safe_plugins.cli import main
from tests.conftest import SHARED

# What cannot be run as it stands: the command that is run in its place, and the reason.
STAND_INS = {
    r"make (test|evidence)\b.*": (r"\g<0> --dry-run", "it runs this test, so it is only planned"),
    r"(?:sudo )?(apt(?:-get)? .*)": (
        r"\1 --simulate",
        "it needs root, so it is simulated",
    ),
    r"make benchmark": (  # a missed target is an error to make, but no fault of the manual
        rf"\g<0> VENV={sys.prefix} -o {sys.prefix}/with-benchmark -o native SHARED={SHARED}"
        " OPTIONS='--only bert_base --threads 1 --rounds 1' --ignore-errors"
        " && test -s build/performance.md",
        "it is shortened to one workload, and takes the peers from the tests' environment",
    ),
}

_CHANGES_THE_SHELL = re.compile(r"(export|cd|source|\.) ")
_PLAIN_CALL = re.compile(r"safe-plugins [\w\s,.:=/-]*")


@dataclass
class Shell:
    variables: dict[str, str]
    is_installed: bool = False  # otherwise, safe-plugins runs in this process, which is quicker
    stood_in: dict[str, str] = field(default_factory=dict)  # command: reason
    _settings: list[str] = field(default_factory=list)

    def run(self, text):
        """Returns all that was printed. A comment `# exits with N` gives a status other than 0."""
        printed = ""
        for line in text.replace("\\\n", " ").splitlines():
            command, *comment = re.split(r"(?:^|\s+)# ", line.strip(), maxsplit=1)
            if command:
                stated = re.search(r"exits with (\d+)", "".join(comment))
                status, output = self._execute(self._stand_in(command))
                assert status == int(stated[1] if stated else 0), (
                    f"`{command}` exited with {status}:\n{output[-4000:]}"
                )
                printed += output
        return printed

    def _stand_in(self, command):
        for pattern, (replacement, reason) in STAND_INS.items():
            if match := re.fullmatch(pattern, command):
                self.stood_in[command] = reason
                return match.expand(replacement)
        return command

    def _execute(self, command):
        if _PLAIN_CALL.fullmatch(command) and not (self.is_installed or self._settings):
            with captured() as output:
                try:
                    main(shlex.split(command)[1:])
                except SystemExit as stop:
                    return stop.code, output.getvalue()
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", "\n".join([*self._settings, command])],
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if _CHANGES_THE_SHELL.match(command):
            self._settings.append(command)
        return done.returncode, done.stdout


@contextlib.contextmanager
def captured():
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        yield output


def variables_with(programs, **others):
    """This process's environment, without what an outer make left, and with `programs` first."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    path = [str(programs), str(Path(sys.executable).parent), kept["PATH"]]
    return kept | others | {"PATH": os.pathsep.join(path)}
