"""Writes the folder that a safety engineer files."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2

from evidence.bill_of_materials import bill_of_materials
from evidence.provenance import checksum_list, hashes
from evidence.results import EvidenceReport

REPORT = "report.html"
_SUMS = "SHA256SUMS"


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder that takes this one's place on success, so that two runs never mix."""
    _require_only_evidence(folder)
    if folder.is_file():
        raise FileExistsError(f"{folder} is a file; name a folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f"{folder.name}-", dir=folder.parent) as temporary:
        new = Path(temporary) / "new"
        new.mkdir()
        yield new
        if folder.exists():
            folder.rename(Path(temporary) / "old")
        new.rename(folder)


def _require_only_evidence(folder: Path) -> None:
    """Notes and signatures that were filed with an earlier run are not ours to delete."""
    sums = folder / _SUMS
    is_evidence = sums.exists() and (folder / REPORT).exists()
    listed = sums.read_text("utf-8").splitlines() if is_evidence else []
    ours = {sums, *(folder / line.partition("  ")[2] for line in listed)}
    if others := [path for path in folder.rglob("*") if path.is_file() and path not in ours]:
        raise FileExistsError(f"{min(others)} is not evidence; move it, or name another folder")


def write(
    folder: Path, report: EvidenceReport, sources: Mapping[str, str], libraries: Sequence[Path]
) -> None:
    """The steps have left their records in the folder already."""
    (folder / "libraries").mkdir()
    for library in libraries:
        shutil.copy(library, folder / "libraries")
    tools = dict(report.subject.tools)
    for step in report.steps:
        tools |= step.tools
    # A file that is named after a soname only loads its library.
    components = [library for library in libraries if library.suffix == ".so"]
    (folder / "bom.cdx.json").write_text(bill_of_materials(components, tools), "utf-8")
    (folder / "sources.sha256").write_text(checksum_list(sources), "utf-8")
    (folder / "evidence.json").write_text(report.as_json(), "utf-8")
    (folder / REPORT).write_text(html(report, tools, hashes(folder, folder.rglob("*"))), "utf-8")
    (folder / _SUMS).write_text(checksum_list(hashes(folder, folder.rglob("*"))), "utf-8")


def html(report: EvidenceReport, tools: Mapping[str, str], files: Mapping[str, str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("evidence"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(REPORT).render(report=report, tools=tools, files=files)
