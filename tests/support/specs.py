"""The specs on which the tests of operator-independent code run."""

from pathlib import Path

from checkers import Registry, builtin_specs, load_specs

[MIXED] = load_specs(Path(__file__).with_name("Mixed.yaml"), base=Registry())
SPECS = [*builtin_specs(), MIXED]
