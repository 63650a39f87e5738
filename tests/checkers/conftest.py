import functools
import textwrap

import pytest
import z3

from checkers import Place, load_specs
from checkers.dialect.reader import read_spec_file

HEADER = 'name: Toy\nextensions: 1\nversions:\n  "1":\n'

_context = functools.cache(z3.Context)


@pytest.fixture
def quick_solver(monkeypatch):
    """Solvers share one z3 context, which takes longer to make than most tests take to run."""
    context = _context()
    monkeypatch.setattr(z3, "Context", lambda: context)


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


@pytest.fixture
def toy_spec(spec_file):
    """The spec that a block states. It must be read with no finding."""

    def read(block):
        contents = read_spec_file(spec_file(block))
        assert contents.findings == ()
        return contents.specs[0]

    return read


@pytest.fixture
def complaints(spec_file):
    """What the reader finds in a block, all of it on one line: by default, the last."""

    def read(block, line=None):
        path = spec_file(block)
        findings = read_spec_file(path).findings
        last = len(path.read_text().splitlines())
        assert {found.place for found in findings} <= {Place(file=str(path), line=line or last)}
        return [f"{found.code}: {found.message} {found.fix}".strip() for found in findings]

    return read
