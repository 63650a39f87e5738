"""A pytest session that collects and runs tests on request, with most of pytest's plugins off."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

_UNUSED_PLUGINS = (
    *("terminal", "cacheprovider", "logging", "warnings", "faulthandler", "junitxml"),
    *("unraisableexception", "threadexception", "tmpdir", "legacypath", "subtests"),
)


@dataclass(frozen=True)
class TimedResult:
    failure: BaseException | None
    seconds: float  # of processor time
    waited: float  # seconds without a processor


class PytestSession:
    """It is also the plugin that takes pytest's main loop over."""

    def __init__(self, work: Callable[["PytestSession"], None]) -> None:
        self._work = work
        self._failure: BaseException | None = None

    @classmethod
    def open(cls, work: Callable[["PytestSession"], None]) -> None:
        """Calls `work` in a session that has imported no test yet."""
        settings.register_profile(
            "mutation",
            derandomize=True,
            deadline=None,
            database=None,
            phases=(Phase.explicit, Phase.generate),
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        settings.load_profile("mutation")
        options = ["--assert=plain", "--capture=no", "--import-mode=importlib"]
        options += ["--disable-plugin-autoload", "--rootdir=.", "--config-file", os.devnull]
        options += [f"-pno:{name}" for name in _UNUSED_PLUGINS]
        session = cls(work)
        status = pytest.main([*options, "--noconftest"], [session])
        if session._failure is not None:
            raise session._failure
        if status != pytest.ExitCode.NO_TESTS_COLLECTED:
            raise RuntimeError(f"pytest ended with {status!r}")

    def collect(self, path: str) -> dict[str, pytest.Item]:
        """Raises ImportError if a test file, or what it imports, cannot be loaded."""
        # As plugins their fixtures serve every collection, and not only the first.
        for conftest in sorted(Path("tests").rglob("conftest.py")):
            name = ".".join(conftest.with_suffix("").parts)
            self._session.config.pluginmanager.import_plugin(name)
        items = self._session.perform_collect([path])
        if self._session.testsfailed:
            raise ImportError(f"{path} cannot be collected")
        return {item.nodeid: item for item in items if isinstance(item, pytest.Item)}

    def run(self, item: pytest.Item, limit: float = 0) -> TimedResult:
        """Beyond `limit` seconds of processor time, SIGPROF ends the process."""
        started, used = time.perf_counter(), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, limit)
        failure = None
        item._initrequest()  # type: ignore[attr-defined]  # forgets the fixtures of an earlier run
        try:
            try:
                item.ihook.pytest_runtest_setup(item=item)
                item.runtest()
            finally:
                item.ihook.pytest_runtest_teardown(item=item, nextitem=None)
        except pytest.skip.Exception:
            pass
        except BaseException as error:
            failure = error
        signal.setitimer(signal.ITIMER_PROF, 0)
        seconds = time.process_time() - used
        return TimedResult(failure, seconds, time.perf_counter() - started - seconds)

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "verifies")

    def pytest_collection(self, session: pytest.Session) -> bool:
        self._session = session
        try:
            self._work(self)
        except Exception as error:  # pytest would swallow it, having no terminal
            self._failure = error
        session.items, session.testscollected = [], 0
        return True

    @pytest.fixture
    def tmp_path(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
            yield Path(folder)

    @pytest.fixture
    def shared(self) -> None:
        pytest.skip("the score must not depend on files outside the repository")
