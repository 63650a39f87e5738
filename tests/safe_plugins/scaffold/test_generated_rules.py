"""The rules that are generated from each shipped contract agree with the Python checker."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from checkers import Registry, builtin_specs, vendor_specs
from checkers.checking import check_against
from checkers.dialect.reader import read_spec_file
from checkers.expressions import apply, evaluate, symbol
from checkers.generation.generator import Generator
from safe_plugins._runtime.native import NativeError, NativePlugin
from safe_plugins._runtime.project import Project, as_generated
from safe_plugins.fuzz._native.target import NativeTarget
from safe_plugins.scaffold._call import call_sources, struct_names
from safe_plugins.scaffold._refusals import refusals
from safe_plugins.scaffold._rules import core_sources
from tests.conftest import ROOT
from tests.test_rule_agreement import near_misses

NATIVE = ROOT / "native"
HARD = read_spec_file(Path(__file__).with_name("Hard.yaml")).specs
VENDORS = [spec for spec in vendor_specs() if not any(refusals(spec))]
SAMPLE = [*HARD, *builtin_specs(), *Random(0).sample(VENDORS, 3)]
ROUNDS = int(os.environ.get("SP_FUZZ_SCALE", "1"))


def build(specs, folder, *sanitizers):
    """One library, with idle kernels. Two vendors may use one name, so each is numbered."""
    built = [replace(as_generated(of), name=f"{of.name}{at}") for at, of in enumerate(specs)]
    sources, plugin_bytes = core_sources(built, (NATIVE / "include/safe_plugins.h").read_text())
    core = [path for path in NATIVE.glob("core/*.cpp") if path.stem != "field_values"]
    parts = [*core, *NATIVE.glob("scaffold/*.cpp"), "rules.cpp", "backend.cpp"]
    sources |= call_sources(built)
    sources["all.cpp"] = "".join(f'#include "{part}"\n' for part in parts) + "".join(
        f"int64_t plugin::cpu::workspace_bytes(const {struct}&) {{ return 0; }}\n"
        f"const char* plugin::cpu::run(const {struct}&) {{ return nullptr; }}\n"
        for struct in struct_names(built)
    )
    for name, text in sources.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    options = [
        "-std=c++17",
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        "-fno-exceptions",
        "-Wall",
        "-Werror",
    ]
    options += ["-DSP_GENERATED", "-DSP_TARGET=cpu", "-Wl,-Bsymbolic"]
    options += [*sanitizers, "-I.", f"-I{NATIVE}"]
    subprocess.run(["g++", *options, "all.cpp", "-o", "rules.so"], cwd=folder, check=True)
    project = Project(
        folder, folder, folder, folder / "rules.so", None, (), (), plugin_bytes, Registry(built)
    )
    return {spec: (generated, project) for spec, generated in zip(specs, built, strict=True)}


def calls_around(generator, valid):
    yield from (checked.call for _ in range(8) for checked in generator.boundary_call(valid))
    for requirement in generator.requirements:
        yield from (checked.call for checked in generator.near_miss(valid, requirement))


def assert_agreement(spec, project, rounds, others):
    """`others` is how many of each valid call's neighbours at the limits are tried."""
    random, target, verdicts = Random(str(spec)), NativeTarget(spec, project), []
    generator = Generator(spec, random)
    for _ in range(rounds):
        *_, valid = (checked.call for checked in generator.valid_call())
        near = near_misses(spec, valid)
        near = random.sample(near, min(others, len(near)))
        for call in valid, *calls_around(generator, valid), *near:
            checked = check_against(spec, replace(call, values={}))  # a plugin sees no values
            if target.skip_reason(checked) or call.attributes.keys() & {*spec.ignored_attributes}:
                continue
            try:
                plugin = NativePlugin(project).create(call).configure(call.inputs)
            except NativeError as error:
                assert not checked.ok, (call, error.reason)  # noqa: PT017
            else:
                assert checked.ok, (call, checked.findings)
                assert plugin.outputs() == checked.outputs, call
            verdicts.append(checked.ok)
        assert_exported_shapes(spec, project, valid)
    assert set(verdicts) == {True, False}
    return len(verdicts)


def assert_exported_shapes(spec, project, call):
    """What TensorRT is given: expressions over symbols, and types without any shape."""
    plugin, expected = NativePlugin(project).create(call), check_against(spec, call).outputs
    plugin.restore(plugin.serialize())
    names = [[f"{at}_{axis}" for axis in range(len(of.shape))] for at, of in enumerate(call.inputs)]
    values = {
        f"{at}_{axis}": n for at, of in enumerate(call.inputs) for axis, n in enumerate(of.shape)
    }
    shapes = plugin.output_shapes([list(map(symbol, of)) for of in names], int, apply)
    assert [tuple(evaluate(dim, values) for dim in of) for of in shapes] == [
        of.shape for of in expected
    ]
    types = plugin.output_types([of.dtype.code for of in call.inputs])
    assert types == [of.dtype.code for of in expected]
    tensors = [(of.dtype.code, of.format.code) for of in (*call.inputs, *expected)]
    assert all(plugin.supports(tensors[: at + 1], len(call.inputs)) for at in range(len(tensors)))


@pytest.mark.verifies("NEW-1")
def test_ours_and_a_sample_of_the_vendors(tmp_path):
    for spec, (generated, project) in build(SAMPLE, tmp_path).items():
        assert_agreement(generated, project, (4 if spec is HARD[0] else 1) * ROUNDS, others=60)


def test_the_manual_names_each_contract_that_is_refused():
    refused = {spec.name for spec in (*builtin_specs(), *vendor_specs()) if any(refusals(spec))}
    last = (ROOT / "docs" / "own-plugins.md").read_text().rpartition("\n\n")[2]
    assert refused == {name for name in vendor_specs().names if name in last.split()}


@pytest.mark.slow
def test_every_contract(tmp_path):
    built = build(
        [*builtin_specs(), *VENDORS, *HARD],
        tmp_path,
        "-fsanitize=undefined",
        "-fsanitize-undefined-trap-on-error",
    )
    failures, calls = {}, 0
    for spec, (generated, project) in built.items():
        try:
            calls += assert_agreement(generated, project, 4 * ROUNDS, others=150)
        except AssertionError as error:
            failures[str(spec)] = str(error)[:700]
    print(f"{len(built)} contracts, {calls} calls")
    assert not failures, "\n".join(map(str, failures.items()))
