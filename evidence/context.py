"""Where a step builds and runs things. Every command and its output go into the step's log."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evidence.outcome import NotRunError

PROJECT = "safe-plugins"
ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / "native"
CUDA_EXECUTOR = ROOT / "tests" / "cuda" / "executor"
AARCH64_TOOLCHAIN = f"--toolchain={NATIVE / 'aarch64.cmake'}"

# pip puts cmake and ninja beside Python, which need not be on the PATH.
_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@dataclass(frozen=True)
class StepContext:
    scratch: Path  # empty at the start, and not part of the evidence
    records: Path  # what a step leaves here is filed with the report, and hashed
    tools: dict[str, str] = field(default_factory=dict)  # the version of each that was asked for

    def tool(self, name: str, package: str) -> str:
        """The path of a program. Without it, the step is shown as not run."""
        path = shutil.which(name, path=_PATH)
        if path is None:
            raise NotRunError(f"{name} was not found; install {package}")
        lines = self.run(path, "--version").stdout.splitlines()
        self.tools[name] = next(line.strip() for line in lines if any(map(str.isdigit, line)))
        return path

    def run(
        self,
        *command: str | Path,
        variables: Mapping[str, str] | None = None,
        cwd: Path = ROOT,
        check: bool = True,
        log_output: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "PATH": _PATH, **(variables or {})}
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        with (self.records / "log.txt").open("a") as log:
            output = done.stdout if log_output else ""
            log.write(f"$ {shlex.join(map(str, command))}\n{output}{done.stderr}")
        if check:
            done.check_returncode()
        return done

    def configure(self, name: str, project: Path, *options: str) -> Path:
        """Configures a CMake project in `scratch / name`, and returns that folder."""
        self.run("cmake", "-S", project, "-B", self.scratch / name, "-G", "Ninja", *options)
        return self.scratch / name

    def build(self, name: str, *options: str) -> Path:
        """Builds the CPU libraries in `scratch / name`. Returns the folder that holds them."""
        folder = self.configure(name, ROOT, "-DSP_CUDA=OFF", "-DSP_PYTHON_PACKAGE=ON", *options)
        self.run("cmake", "--build", folder)
        self.run("cmake", "--install", folder, "--prefix", folder)
        return folder / "safe_plugins" / "lib"
