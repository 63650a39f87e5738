import textwrap

import pytest

from checkers import load_specs

HEADER = 'name: Toy\nextensions: 1\nversions:\n  "1":\n'


@pytest.fixture
def spec_file(tmp_path):
    """Writes the block of version 1 of the plugin Toy, from line 5 on."""

    def write(block):
        path = tmp_path / "Toy_PluginConfig.yaml"
        path.write_text(HEADER + textwrap.indent(textwrap.dedent(block).lstrip("\n"), "    "))
        return path

    return write


@pytest.fixture
def toy(spec_file):
    return lambda block: load_specs(spec_file(block))
