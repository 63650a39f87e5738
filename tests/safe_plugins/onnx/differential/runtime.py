"""ONNX Runtime, in a process of its own: a bad model may crash it or make it hang."""

import contextlib
import functools
import multiprocessing.connection
import resource
import subprocess
import sys

TIMEOUT = 20  # seconds
MEMORY = 4 << 30


class RunError(Exception):
    @property
    def lacks_kernel(self):
        return "not find an implementation" in str(self) or "Failed to find kernel" in str(self)


class Runtime:
    def __init__(self):
        self._start()

    def _start(self):
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            self._process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], stderr=subprocess.DEVNULL
            )

    def close(self):
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def run(self, model, feeds):
        """The outputs by name. `model` is serialised."""
        # The first crash may come from memory that an earlier model spoilt.
        reply = self._ask(model, feeds) or self._ask(model, feeds) or "it crashed or hung"
        if isinstance(reply, str):
            raise RunError(reply)
        return reply

    def _ask(self, model, feeds):
        with contextlib.suppress(EOFError, ConnectionError):
            self._pipe.send((model, feeds))
            if self._pipe.poll(TIMEOUT):
                return self._pipe.recv()
        self.close()
        self._start()
        return None


def _serve(pipe):
    import onnxruntime

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_mem_reuse = options.enable_mem_pattern = False

    @functools.lru_cache(1)
    def load(model):
        return onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], enable_fallback=False
        )

    while True:
        try:
            model, feeds = pipe.recv()
        except EOFError:
            return
        try:
            session = load(model)
            names = [output.name for output in session.get_outputs()]
            reply = dict(zip(names, session.run(names, feeds), strict=True))
        except Exception as error:  # its errors have no common base
            reply = str(error)
        pipe.send(reply)


if __name__ == "__main__":
    _serve(multiprocessing.connection.Connection(int(sys.argv[1])))
