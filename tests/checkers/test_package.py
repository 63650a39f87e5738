import importlib

import pytest


@pytest.mark.parametrize(
    "name", ["checkers", "checkers.expressions", "checkers.lint", "checkers.strategies"]
)
def test_each_exported_name_exists(name):
    module = importlib.import_module(name)
    assert set(module.__all__) <= set(vars(module))
