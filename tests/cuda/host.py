"""The host executor's programs, in one of its builds: "address", "thread" or "coverage"."""

import os
import subprocess
from pathlib import Path

from safe_plugins.fuzz._native.runner import SANITIZER_OPTIONS
from tests.conftest import ROOT
from tests.kernels import tester
from tests.runner import process
from tests.runner.building import build

SOURCE = Path(__file__).parent / "executor"
BUILD = ROOT / "build" / "cuda-executor"


def run_planted(kind, *arguments, **variables):
    command = [build(SOURCE, BUILD, f"planted_{kind}"), *arguments]
    environment = dict(os.environ) | SANITIZER_OPTIONS | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True)


class Runner(process.Runner):
    def __init__(self, kind, **variables):
        super().__init__(build(SOURCE, BUILD, f"runner_{kind}"), **variables)
        self._kind = kind

    def check(self, case, tactic=0):
        with tester.noting(f"in the {self._kind} build, with tactic {tactic}", case):
            reply = self.run(case, tactic=tactic)
            assert reply.status == 0, self.report()
            tester.verify(case, reply.output, reply.faults)
