"""Atheris targets: `python -m tests.coverage_guided.readers spec|expression [libFuzzer's options]`.

Whatever the bytes, a reader may raise only SpecError, and what it accepts can be checked.
"""

import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from importlib.machinery import PathFinder
from pathlib import Path
from random import Random

import atheris

# Atheris instruments only what this finder finds, and an editable install puts its own first.
sys.meta_path.insert(0, PathFinder)

with atheris.instrument_imports(include=["checkers"]):
    from checkers import Call, Place, SpecError, Tensor, builtin_specs
    from checkers.checking import check_against
    from checkers.dialect.document import Node
    from checkers.dialect.formulas import Names
    from checkers.dialect.reader import read_spec_file
    from checkers.expressions import symbol
    from checkers.generation.arguments import Arguments
    from checkers.generation.sampling import Sampler
    from checkers.spec import Rule

FOLDER = tempfile.TemporaryDirectory()
POOL = builtin_specs().find("MaxPoolPlugin", "1")
WINDOW = {"kernel_shape": (3, 2), "strides": (2, 1), "pads": (1, 0)}


def spec(data):
    path = Path(FOLDER.name, "spec.yaml")
    path.write_bytes(data)
    with suppress(SpecError):
        for read in read_spec_file(path).specs:
            bare = Call(read.name, read.version, ())
            check_against(
                read, bare if read.defects else Sampler(Arguments(read), Random(0)).call()
            )


def expression(data):
    names = Names({of.name: of for of in (*POOL.inputs, *POOL.attributes)}, dict(POOL.definitions))
    node, changes = Node(data.decode(errors="replace"), Place()), []
    with suppress(SpecError):
        changes.append({"rules": (Rule(names.formula(node)),)})
    with suppress(SpecError):
        changes.append({"rules": (), "outputs": (replace(POOL.outputs[0], dims=names.dims(node)),)})
    for change in changes:
        for height in (7, symbol("height")):
            x = Tensor("float32", (1, 2, height, 5))
            check_against(replace(POOL, **change), Call(POOL.name, POOL.version, (x,), WINDOW))


if __name__ == "__main__":
    atheris.Setup(
        [sys.argv[0], *sys.argv[2:]], {"spec": spec, "expression": expression}[sys.argv[1]]
    )
    atheris.Fuzz()
