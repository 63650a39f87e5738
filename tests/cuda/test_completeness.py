"""A new kernel or branch fails here until one of the sweeps in sweeps/ reaches it."""

import itertools

import pytest

from safe_plugins.fuzz._native.runner import EVERY_TACTIC
from tests.cuda import cases, host
from tests.cuda.coverage import Coverage, counting_in

DEVICE_ERROR = 7  # SP_DEVICE_ERROR


@pytest.mark.verifies("API-6")
def test_every_kernel_instance_line_and_branch_of_launch_selection_runs(tmp_path):
    sweeps = [case for group in cases.SWEEPS for case in cases.cases_of(group)]

    # With the kernels skipped, all that runs is launch selection.
    selection_only = counting_in(tmp_path) | {"EXECUTOR_SKIPS_KERNELS": "1"}
    with host.Runner("coverage", **selection_only) as runner:
        for case in sweeps:
            refuse_each_launch(runner, case)
        for case in sweeps[::10]:
            runner.run(case, tactic=EVERY_TACTIC)
    gaps = Coverage(tmp_path).idle_branches()

    with host.Runner("coverage", **counting_in(tmp_path)) as runner:
        for case in sweeps:
            runner.check(case)
    coverage = Coverage(tmp_path)
    gaps += coverage.idle_kernels() + coverage.idle_lines()
    assert not gaps, "\n".join(gaps)


def refuse_each_launch(runner, case):
    statuses = (runner.run(case, refusal=launch).status for launch in itertools.count(1))
    refusals = set(itertools.takewhile(bool, statuses))
    assert refusals == (
        {DEVICE_ERROR} if any(output.expected.size for output in case.outputs) else set()
    )


def test_what_is_left_out_is_reported(tmp_path):
    assert host.run_planted("coverage", "early_exit", **counting_in(tmp_path)).returncode == 0
    coverage = Coverage(tmp_path, host.SOURCE)
    source = (host.SOURCE / "planted.cu").read_text().splitlines()

    def quoted(gaps):
        return [source[int(gap.split(":")[1]) - 1] for gap in gaps if "planted.cu" in gap]

    assert any("wide_load" in gap for gap in coverage.idle_kernels())
    assert not any("early_exit" in gap for gap in coverage.idle_kernels())
    assert any("__syncwarp" in line for line in quoted(coverage.idle_lines()))
    assert any("plant.faulty_grid" in line for line in quoted(coverage.idle_branches()))
