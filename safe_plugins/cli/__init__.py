"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from checkers import SpecError
from safe_plugins._runtime import library
from safe_plugins.cli import auditing, engines, fuzzing, models, projects, specs
from safe_plugins.cli.command import Command
from safe_plugins.engine._json import TOOL, tool_version
from safe_plugins.errors import ConsistencyError, Error
from safe_plugins.onnx.ir.errors import ModelError

__all__ = ["main"]

_COULD_NOT_RUN = 2


class _Commands(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use


def _print_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        print(TOOL, tool_version())
        context.exit()


def _print_cmake_dir(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        print(library.DIRECTORY / "cmake" / "SafePlugins")
        context.exit()


@click.group(
    cls=_Commands,
    commands=[
        models.check,
        models.verify,
        engines.rewrite,
        engines.build,
        engines.check_engine,
        specs.lint,
        projects.new,
        fuzzing.fuzz,
        auditing.audit,
        specs.list_plugins,
        specs.describe,
    ],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
    },
)
@click.option(
    "--version",
    is_flag=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and exit.",
)
@click.option(
    "--cmake-dir",
    is_flag=True,
    expose_value=False,
    callback=_print_cmake_dir,
    help="Show the folder for CMake's -DSafePlugins_DIR and exit.",
)
def _app() -> None:
    """Check TensorRT plugins, and the models that use them, against their contracts.

    \b
    Exit status: 0  everything holds
                 1  a violation
                 2  the command could not run
                 3  nothing is violated, but something is unproved
    """


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        # The process is ours. Searching its imports for garbage would only slow a `check`.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _app(arguments, prog_name=TOOL)
    except ConsistencyError as error:
        _fail("; ".join(finding.message for finding in error.findings))
    except (ModelError, SpecError, Error) as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("there is not enough memory")
    except Exception as error:  # left alone, its status would be 1, which means a violation
        _fail(f"internal fault, please report it: {error!r}")


def _fail(message: str) -> NoReturn:
    from safe_plugins.reports.terminal import show, styled

    show([styled("error:", "bold red") + styled(" " + " ".join(message.split()))], stderr=True)
    raise SystemExit(_COULD_NOT_RUN)
