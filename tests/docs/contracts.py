"""Writes a summary of each spec into its page of the manual: `make docs`."""

import os
from pathlib import Path

from benchmarks.markdown import table, with_section
from checkers import builtin_specs, vendor_specs
from safe_plugins._registry import PLUGINS

FOLDER = Path(__file__).parents[2] / "docs" / "plugins"
VENDORS = FOLDER.parent / "vendor-plugins.md"
VENDORS_BEGIN = "<!-- make docs: vendors -->"
END = "<!-- make docs: end -->"


def refreshed_pages():
    """What each page should hold. A page names its plugin in the line that opens the section."""
    pages = {}
    for name in sorted(name for name, op in PLUGINS.items() if not op.flag):
        begin = f"<!-- make docs: {name} -->"
        paths = [path for path in FOLDER.glob("*.md") if begin in path.read_text("utf-8")]
        assert len(paths) == 1, f"one page in {FOLDER} needs the line {begin}"
        contract = "\n\n".join([*paragraphs(builtin_specs().named(name)), *_flagged(name)])
        pages[paths[0]] = with_section(paths[0].read_text("utf-8"), begin, END, contract)
    pages[VENDORS] = with_section(VENDORS.read_text("utf-8"), VENDORS_BEGIN, END, vendor_tables())
    return pages


def vendor_tables():
    sections = []
    for vendor in sorted({spec.vendor for spec in vendor_specs()}):
        specs = [spec for spec in vendor_specs() if spec.vendor == vendor]
        rows = {}  # versions that differ in nothing else share a row
        for spec in sorted(specs, key=lambda spec: (spec.name.lower(), spec.version)):
            link = os.path.relpath(Path(spec.place.file).resolve(), VENDORS.parent)
            kinds = sorted({f"`{hazard.code}`" for hazard in spec.hazards})
            tested = "fuzzed" if spec.source.is_fuzzed else "only read"
            row = f"[`{spec.name}`]({link})", str(spec.releases), tested, ", ".join(kinds)
            rows.setdefault(row, []).append(spec.version)
        lines = ([name, ", ".join(versions), *rest] for (name, *rest), versions in rows.items())
        heading = ["Plugin", "Versions", "In TensorRT", "Contract", "May warn of"]
        sections += [f"## {vendor}", table(heading, lines, text_columns=5)]
    return "\n\n".join(sections)


def paragraphs(versions):
    """The latest version's tensors and fields. `describe` prints the rest."""
    spec = max(versions, key=lambda spec: int(spec.version))
    yield "## Contract"
    yield f"From [the spec]({_link(spec)}) of `{spec.name}`, version {spec.version}."
    tensors = [[f"`{of.name}`", of.description] for of in spec.inputs]
    tensors += [[f"`{of.name}` (output)", of.description] for of in spec.outputs]
    yield table(["Tensor", "Holds"], tensors, text_columns=2)
    yield f"Types of `{spec.inputs[0].name}`: {', '.join(dict.fromkeys(_first_types(spec)))}."
    fields = ([f"`{of.name}`", of.description, _default(of)] for of in spec.attributes)
    if spec.attributes:
        yield table(["Field", "Meaning", "Default"], fields, text_columns=3)


def _flagged(name):
    """The plugins that a flag of the same function selects."""
    for op in PLUGINS.values():
        if op.flag and op.function is PLUGINS[name].function:
            fields, outputs = (
                ", ".join(f"`{of.name}`" for of in parts)
                for parts in (op.spec.attributes, op.spec.outputs)
            )
            plugin = f"[`{op.plugin}`]({_link(op.spec)})"
            if fields:
                yield f"{plugin} has the outputs {outputs}, and the fields {fields}."
            else:
                yield f"{plugin} has this output instead: {op.spec.outputs[0].description}"


def _link(spec):
    return os.path.relpath(Path(spec.place.file).resolve(), FOLDER)


def _first_types(spec):
    for combination in spec.type_combinations:
        yield from combination.dtypes[spec.inputs[0].name]


def _default(attribute):
    if attribute.default is None:
        return "required" if attribute.is_required else "none"
    return format(attribute.default, "g" if isinstance(attribute.default, float) else "")


if __name__ == "__main__":
    for path, text in refreshed_pages().items():
        path.write_text(text, "utf-8")
