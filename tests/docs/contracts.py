"""Writes each spec into its page of the manual: `make docs`."""

from pathlib import Path

from benchmarks.markdown import table, with_section
from checkers import builtin_specs
from safe_plugins.reports.contracts import sections

FOLDER = Path(__file__).parents[2] / "docs" / "plugins"
END = "<!-- make docs: end -->"

# For each section, the parts of an entry that are shown, and their headings.
COLUMNS = {
    "Inputs": {"name": "Input", "remark": "Holds", "terms": "Shape and formats"},
    "Outputs": {"name": "Output", "remark": "Holds", "terms": "Shape and type"},
    "Types": {"terms": "Accepted types"},
    "Attributes": {"name": "Field", "remark": "Meaning", "terms": "Type, default and range"},
    "Rules": {"terms": "Rule", "remark": "Message when it is broken"},
    "Where": {"terms": "Definition"},
    "Tolerances": {"name": "Output type", "terms": "Tolerance", "remark": "Reason"},
}


def refreshed_pages():
    """What each page should hold. A page names its plugin in the line that opens the section."""
    pages = {}
    for name in sorted({spec.name for spec in builtin_specs()}):
        begin = f"<!-- make docs: {name} -->"
        paths = [path for path in FOLDER.glob("*.md") if begin in path.read_text("utf-8")]
        assert len(paths) == 1, f"one page in {FOLDER} needs the line {begin}"
        contract = "\n\n".join(paragraphs(builtin_specs().named(name)))
        pages[paths[0]] = with_section(paths[0].read_text("utf-8"), begin, END, contract)
    return pages


def paragraphs(versions):
    """The latest version in full, and of the others the tables that differ."""
    latest, *earlier = sorted(versions, key=lambda spec: int(spec.version), reverse=True)
    for spec in latest, *earlier:
        file = Path(spec.place.file).name
        namespaces = " and ".join(f'`"{namespace}"`' for namespace in spec.namespaces)
        yield f"## Contract of version {spec.version}"
        yield (
            f"`{spec.name}`, in the namespaces {namespaces}. Generated from"
            f" [its spec](../../specs/{file}), whose [notation](../specs.md#expressions) it uses."
            if spec is latest
            else f"As version {latest.version}, but for these tables."
        )
        for title, entries in sections(spec).items():
            if spec is latest or entries != sections(latest).get(title):
                yield tabulated(COLUMNS[title], entries)


def tabulated(columns, entries):
    def row(entry):
        terms = "<br>".join(f"`{term}`" for term in entry.terms if term)
        cells = {"name": f"`{entry.name}`", "remark": entry.remark, "terms": terms}
        return [cells[part].replace("|", r"\|") for part in columns]

    return table(list(columns.values()), map(row, entries), text_columns=len(columns))


if __name__ == "__main__":
    for path, text in refreshed_pages().items():
        path.write_text(text, "utf-8")
