"""Makes a runner's back ends into configurations that the tester holds to its own."""

import contextlib
import sys
from typing import NamedTuple

from tests.runner.process import Runner, fields_of


class Guest:
    """A runner that is started again after it fails, so that one fault fails one test."""

    def __init__(self, name, *command, **variables):
        self.name, self._command, self._variables = name, command, variables
        self._running = contextlib.ExitStack()
        self._start()

    def _start(self):
        self._runner = self._running.enter_context(Runner(*self._command, **self._variables))

    def close(self):
        self._running.close()

    def configurations(self, threads, callers=1):
        return [GuestConfiguration(self, name, threads, callers) for name in self._runner.backends]

    def run(self, case, backend, **options):
        try:
            reply = self._runner.run(case, backend, **options)
        except BaseException:
            self._running.__exit__(*sys.exc_info())
            self._start()
            raise
        assert reply.status == 0, self._runner.report()
        assert reply.state == _state_here(case), "the serialised state differs"
        return reply.output, reply.faults


class GuestConfiguration(NamedTuple):
    guest: Guest
    backend: str
    threads: int
    callers: int

    @property
    def build(self):
        return self.guest.name

    def run(self, case, buffers):
        # Other thread counts keep the case's misalignment.
        options = {"callers": self.callers, "against_page": self.threads == 1}
        return self.guest.run(case, self.backend, buffers=buffers, threads=self.threads, **options)


def _state_here(case):
    from tests.native.interface import Plugin  # which opens the library that --libraries names

    plugin = Plugin()
    assert plugin.create(case.plugin.encode(), case.version.encode(), fields_of(case)) == 0
    return plugin.serialize()
