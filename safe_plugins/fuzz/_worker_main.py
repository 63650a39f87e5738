"""The program of a worker process. It reads its job from a connection, and reports there."""

from __future__ import annotations

import time
from multiprocessing.connection import Connection

from checkers import Spec, SpecError
from safe_plugins._runtime.project import project_or_none
from safe_plugins.errors import Error
from safe_plugins.fuzz._campaign import Campaign
from safe_plugins.fuzz._settings import PluginUnderTest
from safe_plugins.fuzz._targets import Target

_REPORT_SECONDS = 0.2


def _open(plugin: PluginUnderTest, spec: Spec) -> Target:
    if plugin.library is None:
        from safe_plugins.fuzz._native.target import NativeTarget

        return NativeTarget(spec, project_or_none(plugin.project))
    from safe_plugins.fuzz._tensorrt.target import BuilderTarget

    return BuilderTarget(spec, plugin.library)


def _work(connection: Connection) -> None:
    """Sends statistics and then None, or the text of an error."""
    plugin, settings, number, case = connection.recv()
    spec = plugin.spec()
    campaign = Campaign(spec, _open(plugin, spec), settings, number)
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
        campaign.sandbox.close()
    connection.send(campaign.stats)
    connection.send(None)


def main(descriptor: int) -> None:
    connection = Connection(descriptor)
    try:
        _work(connection)
    except (Error, SpecError) as error:
        connection.send(str(error))
