"""Reads a spec file into one `Spec` for each of its versions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from checkers.dialect.attributes import is_from_shape, read_attributes
from checkers.dialect.document import Log, Node, read_document
from checkers.dialect.formulas import Names
from checkers.dialect.outputs import read_data_sizes, read_outputs
from checkers.dialect.plugin_notes import (
    read_hazards,
    read_known_faults,
    read_releases,
    read_source,
)
from checkers.dialect.tensors import (
    read_input_names,
    read_inputs,
    read_type_combinations,
)
from checkers.dialect.testing import read_configs, read_test_values, read_tolerances
from checkers.dialect.version_block import EXTENSION_KEYS, NVIDIA_KEYS, Block
from checkers.findings import Code, Finding, Severity, SpecError, suggest
from checkers.spec import Attribute, Formula, Input, Rule, Spec

EXTENSIONS_VERSION = 1
MAX_VERSIONS = 64
FILE_KEYS = (
    *("name", "interface", "versions", "extensions", "namespaces", "description", "domains"),
    *("source", "releases"),
)
RULE_KEYS = ("rule", "message", "fix", "unchecked")
INTERFACES = ("IPluginV2", "IPluginV2Ext", "IPluginV2IOExt", "IPluginV2DynamicExt", "IPluginV3")


@dataclass(frozen=True, slots=True)
class SpecFile:
    specs: tuple[Spec, ...]
    findings: tuple[Finding, ...]


def read_spec_file(path: Path) -> SpecFile:
    """Raises OSError or SpecError if nothing can be read. Other defects become findings."""
    log = Log()
    root = read_document(path, log)
    name, versions = root.required("name"), root.required("versions")
    if not name.text():
        raise name.malformed("the plugin's name")
    if not versions.table():
        raise versions.malformed("at least one version")
    if len(versions.table()) > MAX_VERSIONS:
        message = f"The file has more than {MAX_VERSIONS} versions."
        raise SpecError(versions.finding(Code.SPEC_LIMIT, message))
    header = Block(root, log, FILE_KEYS)
    if "extensions" in header and root.required("extensions").integer() != EXTENSIONS_VERSION:
        fix = "A later release of safe-plugins may read this file."
        raise root.required("extensions").malformed(f"extensions: {EXTENSIONS_VERSION}", fix)
    common = Spec(
        name.text(),
        version="",
        place=root.place,
        namespaces=tuple(header.names("namespaces")) or ("",),
        interface=header.get("interface", _read_interface, ""),
        description=header.get("description", Node.text, ""),
        domains=tuple(header.names("domains")),
        defects=_errors(log),
    )
    specs = []
    for version, node in versions.table().items():
        block = Block(node, Log(), NVIDIA_KEYS + EXTENSION_KEYS)
        spec = _read_version(replace(common, version=version, place=node.place), header, block)
        specs.append(spec if "extensions" in header else _with_nvidia_conventions(spec))
        for finding in block.log:
            log.append(finding)
    return SpecFile(tuple(specs), tuple(log))


def _errors(log: Log) -> tuple[Finding, ...]:
    return tuple(finding for finding in log if finding.severity is Severity.ERROR)


def _read_interface(node: Node) -> str:
    if node.text() not in INTERFACES:
        raise node.malformed("a plugin interface", suggest(node.text(), INTERFACES))
    return node.text()


def _read_version(common: Spec, header: Block, block: Block) -> Spec:
    (input_places, optional), output_places = read_input_names(block), block.names("outputs")
    attribute_places, ignored = block.names("attributes"), block.names("attributes_ignored")
    for name, place in attribute_places.items():
        if name in input_places or name in block.repeated or name in ignored:
            kind = "ignored" if name in ignored else "an input"
            message = f"{name!r} is both {kind} and an attribute."
            block.log.append(Finding(Code.AMBIGUOUS_NAME, message, place=place))
    declared = input_places | output_places | attribute_places
    descriptions = block.each("descriptions", declared, lambda _, node: node.text())

    inputs = read_inputs(block, input_places, optional, descriptions)
    attributes = read_attributes(block, attribute_places, descriptions)
    operands: tuple[Input | Attribute, ...] = (*attributes, *inputs)
    names = Names({operand.name: operand for operand in operands})
    for head, node in block.table("definitions").items():
        with block.log.recovering():
            names.define(head, node)
    data_sizes = tuple(read_data_sizes(block, output_places, names))

    spec = replace(
        common,
        interface=block.get("interface", _read_interface, common.interface),
        description=" ".join((common.description, block.get("description", Node.text, ""))).strip(),
        inputs=inputs,
        describes_inputs="inputs" in block,
        outputs=read_outputs(block, output_places, descriptions, names, data_sizes),
        data_sizes=data_sizes,
        ignored_attributes=tuple(ignored),
        attributes=attributes,
        type_combinations=read_type_combinations(block, input_places),
        definitions=names.definitions,
        rules=tuple(_read_rules(block, names)),
        max_extent=block.get("max_extent", lambda node: node.integer(1), None),
        max_elements=block.get("max_elements", lambda node: node.integer(1), None),
        hazards=tuple(read_hazards(block, names)),
        releases=read_releases(header, block),
    )
    for finding in _unreadable_values(spec):
        block.log.append(finding)
    # An error in the remaining keys affects tests, but not proofs.
    defects = common.defects + _errors(block.log)
    by_name = {attribute.name: attribute for attribute in attributes}
    return replace(
        spec,
        tolerances=read_tolerances(block),
        test_values=read_test_values(block, names),
        configs=read_configs(block, input_places, output_places, by_name),
        known_faults=tuple(read_known_faults(block, names)),
        source=read_source(header, block),
        defects=defects,
    )


def _unreadable_values(spec: Spec) -> Iterator[Finding]:
    """A rule on the values of a float input would never be applied."""
    read = spec.value_reads
    for described in spec.inputs:
        listed = (types.dtypes.get(described.name, ()) for types in spec.type_combinations)
        is_read = described.is_shape or described.name in read
        if is_read and any(dtype.is_float for dtypes in listed for dtype in dtypes):
            message = f"The values of {described.name!r} are read, so it must hold integers."
            yield Finding(Code.SPEC_STRUCTURE, message, place=described.place)


def _read_rules(block: Block, names: Names) -> Iterator[Rule]:
    parsers: dict[str, Callable[[Node], Formula]] = {
        "attribute_constraints": lambda node: names.attribute_constraint(node, block.log),
        "input_dim_constraints": names.formula,
    }
    for key, parse in parsers.items():
        for node in block.items(key):
            with block.log.recovering():
                if isinstance(node.value, str):
                    yield Rule(parse(node))
                else:
                    entry = Block(node, block.log, RULE_KEYS)
                    message, fix = (entry.get(part, Node.text, "") for part in ("message", "fix"))
                    is_unchecked = entry.get("unchecked", Node.flag, False)
                    yield Rule(parse(node.required("rule")), message, fix, is_unchecked)
    for name, node in block.table("attribute_options").items():
        if is_from_shape(node) and name in names.operands:
            with block.log.recovering():
                source = node.record(("from_shape",), block.log)["from_shape"]
                yield Rule(names.formula(Node(f"{name} == {source.text()}", source.place)))


def _with_nvidia_conventions(spec: Spec) -> Spec:
    """Adds what NVIDIA's files mean but cannot say. A file with `extensions` says it itself."""
    # A config that omits the last inputs shows that they are optional.
    order = [described.name for described in spec.inputs]
    counts = [
        len(config.input_types)
        for config in spec.configs
        if config.input_types and set(config.input_types) == set(order[: len(config.input_types)])
    ]
    inputs = tuple(
        replace(described, is_optional=True)
        if index >= min(counts, default=index + 1)
        else described
        for index, described in enumerate(spec.inputs)
    )
    rules = spec.rules
    for attribute in spec.attributes:
        if (
            attribute.name == "type_id"
            and attribute.is_scalar
            and inputs
            and order[0].isidentifier()
        ):
            names = Names({attribute.name: attribute, order[0]: inputs[0]})
            with Log().recovering():
                formula = names.formula(Node(f"type_id == type_code({order[0]})", attribute.place))
                rules += (Rule(formula, f"type_id is not the type of {order[0]}."),)
    return replace(spec, inputs=inputs, rules=rules)
