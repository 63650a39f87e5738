"""Runs every block of every page. Those that install or build are slow, and share a checkout."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.conftest import SHARED
from tests.docs.pages import PAGES
from tests.docs.sample_runner import SampleRunner, needs_of

HEADERS = os.environ.get("SP_TENSORRT_INCLUDE")
CROSS_TOOLS = "aarch64-linux-gnu-g++", "qemu-aarch64"
MARKS = {
    "gpu": pytest.mark.gpu,
    "slow": pytest.mark.slow,
    "torch": pytest.mark.torch,
    "builder": pytest.mark.skipif(
        not find_spec("tensorrt_rtx_bindings"), reason="TensorRT-RTX is not installed"
    ),
    "workloads": pytest.mark.skipif(not SHARED.is_dir(), reason=f"{SHARED} is absent"),
    "headers": pytest.mark.skipif(not HEADERS, reason="SP_TENSORRT_INCLUDE is not set"),
    "aarch64": pytest.mark.skipif(
        not all(map(shutil.which, CROSS_TOOLS)), reason=f"it needs {' and '.join(CROSS_TOOLS)}"
    ),
    "apt": pytest.mark.skipif(
        not any(Path("/var/lib/apt/lists").glob("*_bookworm_*Packages*")),
        reason="it needs the package lists of Debian 12",
    ),
}


def sample_groups():
    """A page is run once for each set of needs, with the blocks that need no more than that.

    Slow groups share a folder and a shell, so they do not repeat each other's blocks.
    """
    for page in PAGES:
        needs = list(needs_of(page.blocks))
        for given in dict.fromkeys(needs):
            pairs = zip(page.blocks, needs, strict=True)
            yield pytest.param(
                [
                    (of, own == given)
                    for of, own in pairs
                    if own == given or own <= given - {"slow"}
                ],
                id="+".join([str(page), *sorted(given)]),
                marks=[MARKS[need] for need in given],
            )


@pytest.mark.verifies("TOOL-8")
@pytest.mark.parametrize("blocks", list(sample_groups()))
def test_the_blocks_run_as_shown(blocks, request):
    is_slow = request.node.get_closest_marker("slow")
    record = request.node.user_properties  # for the evidence
    shell = request.getfixturevalue("fresh_tree" if is_slow else "built_tree")
    runner = SampleRunner(shell)
    for block, is_own in blocks:
        runner.run(block)
        if is_own:
            record.append(("block", block.place))
    record += [("stand-in", f"`{command}`: {why}") for command, why in shell.stood_in.items()]
