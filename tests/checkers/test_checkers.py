import checkers
from checkers import lint, strategies


def test_each_exported_name_exists():
    for module in checkers, lint, strategies:
        assert set(module.__all__) <= set(vars(module))
