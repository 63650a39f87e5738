"""The safe runtime describes a tensor by strides, which can be the same in two formats."""

from __future__ import annotations

import itertools
from dataclasses import replace

from checkers import Checked, Tensor
from checkers.checking import check_against
from safe_plugins._host._building import formats_for
from safe_plugins._host._descriptors import have_same_layout

_MAX_READINGS = 64


def reads_as_valid(checked: Checked) -> bool:
    """Whether a safe plugin sees in this invalid call what it would see in a valid one."""
    spec, call = checked.spec, checked.call
    assert spec is not None
    if checked.ok:
        return False
    readings = itertools.islice(itertools.product(*map(_readings, call.inputs)), 1, _MAX_READINGS)
    return any(check_against(spec, replace(call, inputs=inputs)).ok for inputs in readings)


def _readings(tensor: Tensor) -> list[Tensor]:
    """The tensor itself comes first."""
    others = (replace(tensor, format=format) for format in formats_for(tensor))
    return [other for other in others if have_same_layout(tensor, other)]
