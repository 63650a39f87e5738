"""The ways in which a step can fail."""

from __future__ import annotations

from safe_plugins._host._calls import CudaCall
from safe_plugins.errors import Error


class HostError(Error, RuntimeError):
    """The host cannot be built, or cannot load the library."""


class NoDevice(HostError):
    """There is no GPU to run on."""


class StepError(Error):
    def __init__(
        self, step: str, reason: str, output: str = "", calls: tuple[CudaCall, ...] = ()
    ) -> None:
        super().__init__(step, reason, output, calls)
        self.step, self.reason, self.calls = step, reason, calls
        self.output = output
        """The end of what the plugin logged or printed in this step."""

    def __str__(self) -> str:
        return self.reason + (self.output and f": {self.output}")


class Refused(StepError):
    """The plugin returned an error."""


class Unsupported(StepError):
    """TensorRT or the host would not pass this on, so it says nothing about the plugin."""


class Crashed(StepError):
    """The process ended. The host is closed."""


class Hung(StepError):
    """The step took longer than the timeout. The host is closed."""
