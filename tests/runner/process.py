"""Takes the tester's cases through a process of runner.cpp."""

from typing import NamedTuple

import numpy as np

from checkers import Call, DType
from safe_plugins import Fault
from safe_plugins.fuzz._native import runner
from tests.kernels import tester


class Reply(NamedTuple):
    status: int
    faults: Fault
    output: np.ndarray | tuple  # in physical shape; a tuple if there are several
    state: bytes  # from sp_serialize


class Runner(runner.Runner):
    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        with self._errors:
            if error_type is not None:
                self._process.kill()
            self._process.communicate()
            assert error_type is not None or self._process.returncode == 0, self.report()

    def run(
        self,
        case,
        backend=None,
        *,
        buffers=None,
        threads=1,
        callers=1,
        against_page=False,
        refusal=0,
        tactic=0,
    ):
        """Has `callers` threads enqueue the case at once, on one pool of `threads`.

        `buffers` are the case's, if they are at hand.
        `against_page` ends each tensor at a page that cannot be read, in place of its misalignment.
        The device refuses launch number `refusal`, counting from one.
        """
        buffers = buffers or tester.buffers_of(case)
        blanks = tester.blank_outputs(case, buffers)
        status, faults, outputs, state = self.exchange(
            Call(case.plugin, case.version, tuple(case.inputs)),
            {name: _encoded(value) for name, value in fields_of(case).items()},
            [
                (array.tobytes(), runner.AGAINST_PAGE if against_page else at)
                for array, at in buffers
            ],
            len(blanks),
            backend or self.backends[0],
            threads,
            callers,
            refusal,
            tactic,
        )
        arrays = [
            np.frombuffer(data, y.dtype).reshape(y.shape)
            for data, y in zip(outputs, blanks, strict=True)
        ]
        return Reply(status, Fault(faults), tester.as_result(arrays), state)

    def _ending(self):
        return AssertionError(f"exit status {self._process.wait()}\n{self.report()}")


def fields_of(case):
    """Each attribute as an array of the type that the C interface takes."""
    return {
        name: value
        if isinstance(value, np.ndarray)
        else np.array(value, "float32" if np.asarray(value).dtype.kind == "f" else "int32")
        for name, value in case.attributes.items()
    }


def _encoded(value):
    return value.tobytes(), DType(value.dtype.name).code, value.size
