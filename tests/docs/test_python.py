import re

import pytest

from tests.conftest import ROOT

PAGE = ROOT / "docs" / "python.md"
FIRST, *LATER = re.findall(r"(?ms)^```python\n(.*?)^```", PAGE.read_text())
NEEDS = {"import torch": pytest.mark.torch, '"cuda"': pytest.mark.gpu}


@pytest.mark.parametrize(
    "sample",
    [
        pytest.param(sample, id=str(index), marks=[NEEDS[text] for text in NEEDS if text in sample])
        for index, sample in enumerate(LATER, start=1)
    ],
)
def test_a_sample_runs_after_the_first(sample):
    exec(compile(FIRST + sample, PAGE, "exec"), {})
