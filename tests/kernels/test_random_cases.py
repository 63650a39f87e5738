import zlib

import pytest
from hypothesis import given, seed, settings

from tests.kernels import tester
from tests.kernels.strategies import VARIANTS


@pytest.mark.parametrize("variant", VARIANTS)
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
