import sys

import pytest

import safe_plugins as sp
from checkers import builtin_specs
from safe_plugins import reference
from safe_plugins._registry import OPERATORS, PLUGINS
from safe_plugins._registry.torch_ops import TORCH_OPS
from tests.safe_plugins.ops import add_and_shift
from tests.support import two_outputs

_BY_NAME = {op.name: op for op in PLUGINS.values()}


@pytest.fixture(params=[*_BY_NAME, add_and_shift.OP.name])
def op(request):
    """Each of our operators, and one with several outputs."""
    return _BY_NAME.get(request.param) or request.getfixturevalue("two_output_op")


@pytest.fixture
def two_output_op(monkeypatch):
    """For one test, the package is as it would be with that operator's spec and three exports."""
    op = add_and_shift.OP
    monkeypatch.setitem(OPERATORS, op.name, op)
    monkeypatch.setitem(PLUGINS, op.plugin, op)
    monkeypatch.setattr(sp, op.name, op.function, raising=False)
    monkeypatch.setattr(reference, op.name, add_and_shift.reference, raising=False)
    if adapter := sys.modules.get("safe_plugins.torch"):
        if op.name not in TORCH_OPS:  # PyTorch cannot forget an op
            adapter.define(op, add_and_shift.torch_add_and_shift)
        monkeypatch.setattr(adapter, op.name, add_and_shift.torch_add_and_shift, raising=False)
    monkeypatch.setitem(builtin_specs()._own, op.plugin, [two_outputs.spec()])
    monkeypatch.setitem(builtin_specs()._files, op.plugin, None)  # it is already read
    with two_outputs.installed():
        yield op
