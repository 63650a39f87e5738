import zlib

import pytest
from hypothesis import given, seed, settings

from checkers import builtin_specs
from tests.kernels import spec_cases, tester
from tests.kernels.strategies import VARIANTS


def with_requirement(variant):
    is_exact = variant.startswith(("max_pool", "roi_pool"))
    return pytest.param(variant, marks=pytest.mark.verifies("RES-1" if is_exact else "RES-2"))


@pytest.mark.verifies("MEM-4", "DET-2")
@pytest.mark.parametrize("variant", [*map(with_requirement, VARIANTS)])
def test_kernels_match_the_reference_and_each_other(variant, device):
    # The norm has few variants and many paths.
    share = 2 if variant.startswith("skip_layer_norm") else 10

    @settings(max_examples=settings.default.max_examples // share)
    @given(VARIANTS[variant])
    def run(case):
        tester.check(case, device)

    if settings.default.derandomize:  # which would give every variant the same shapes
        run = seed(zlib.crc32(variant.encode()))(run)
    run()


@pytest.mark.verifies("MEM-4", "DET-2")
@pytest.mark.parametrize("spec", list(builtin_specs()), ids=str)
def test_calls_drawn_from_the_spec_meet_its_tolerances(spec, device):
    for case in spec_cases.cases_from(spec, settings.default.max_examples // 10):
        tester.check(case, device)
