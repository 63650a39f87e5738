"""The allocator is replaced in a native program, which takes every plugin through its life."""

import pytest

from checkers import load_specs
from evidence.context import StepContext
from evidence.probes import build_probe, entry_points, measure
from safe_plugins._runtime import library

pytestmark = pytest.mark.verifies("MEM-2")


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("allocations")
    context = StepContext(folder, folder)
    program = build_probe(context, "allocations", library.DIRECTORY, "g++")
    return lambda *plant: measure(context, program, *plant)


def test_the_life_cycle_calls_no_allocator_on_any_thread(probe):
    found = probe()
    counts = {name: one.total for name, one in found.readings.items()}
    assert counts == dict.fromkeys(entry_points(library.DIRECTORY), 0)
    assert found.helper_tasks > 100
    assert {one.plugin for one in found.configurations} == {
        f"{spec.name} {spec.version}" for spec in load_specs()
    }
    assert len({one.type for one in found.configurations}) >= 4
    assert len({one.format for one in found.configurations}) >= 7
    assert any(int(one.faults) for one in found.configurations)
    backends = {one.backend for one in found.configurations}
    assert len(backends) == found.readings["sp_cpu_backend"].calls - 1  # the last gives null


@pytest.mark.parametrize("plant", ["new", "mmap"])
def test_an_allocation_on_a_thread_of_the_pool_is_counted(probe, plant):
    assert probe(plant).readings["sp_enqueue"].total == 1
