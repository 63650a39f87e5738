"""The program of a worker process. It reads its job from a connection, and reports there."""

from __future__ import annotations

import time
from multiprocessing.connection import Connection

from checkers import Spec, SpecError
from safe_plugins._runtime.project import project_or_none
from safe_plugins.errors import Error
from safe_plugins.fuzz._campaign import Campaign
from safe_plugins.fuzz._cases import FuzzError
from safe_plugins.fuzz._sandbox import Sandbox
from safe_plugins.fuzz._settings import PluginUnderTest
from safe_plugins.fuzz._targets import Runner, Target

_REPORT_SECONDS = 0.2


def _open(plugin: PluginUnderTest, spec: Spec) -> tuple[Target, Runner]:
    if plugin.library is None:
        from safe_plugins.fuzz._native.target import NativeTarget

        native = NativeTarget(spec, project_or_none(plugin.project))
        return native, Sandbox(native.answer)
    # A shipped contract is chosen by namespace. A user's applies in each that it lists.
    is_chosen = plugin.spec_path is None and plugin.namespace
    namespaces = (plugin.namespace,) if is_chosen else (plugin.namespace, *spec.namespaces)
    if plugin.uses_builder:
        from safe_plugins.fuzz._tensorrt.target import BuilderTarget

        builder = BuilderTarget(spec, plugin.library, namespaces)
        return builder, Sandbox(builder.answer)
    from safe_plugins.fuzz._hosted.target import HostTarget

    hosted = HostTarget(spec, plugin.library, namespaces)
    return hosted, hosted


def _work(connection: Connection) -> None:
    """Sends statistics and then None, or an error."""
    plugin, settings, number, case = connection.recv()
    spec = plugin.spec()
    target, runner = _open(plugin, spec)
    campaign = Campaign(spec, target, runner, settings, number)
    connection.send(campaign.stats)
    try:
        if case is not None:
            campaign.replay(case)
        else:
            due = 0.0
            for stats in campaign.run():
                if time.monotonic() > due:
                    connection.send(stats)
                    due = time.monotonic() + _REPORT_SECONDS
    finally:
        runner.close()
    connection.send(campaign.stats)
    connection.send(None)


def main(descriptor: int) -> None:
    connection = Connection(descriptor)
    try:
        _work(connection)
    except (Error, SpecError) as error:
        connection.send(error if isinstance(error, FuzzError) else FuzzError(str(error)))
