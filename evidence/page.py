"""Puts a run's findings into the manual."""

from benchmarks.markdown import table, with_section
from evidence.dossier import Dossier
from evidence.workshop import ROOT
from safe_plugins._runtime.library import CORE

_PAGE = ROOT / "docs" / "evidence.md"
_BEGIN, _END = "<!-- python -m evidence: begin -->", "<!-- python -m evidence: end -->"


def findings(dossier: Dossier) -> str:
    rows = [
        [f"`{step.name}`", step.verdict, step.summary.replace("|", r"\|")] for step in dossier.steps
    ]
    gaps = [f"- `{step.name}`: {reason}" for step in dossier.steps for reason in step.left_out]
    subject = dossier.subject
    compiler = subject.tools.get(f"compiler of {CORE}", "an unknown compiler")
    setting = f"From one run on {subject.machine}, built with {compiler}."
    parts = [setting, table(["Step", "Verdict", "Finding"], rows, text_columns=3)]
    return "\n\n".join([*parts, "Left out of that run:", "\n".join(gaps)] if gaps else parts)


def publish(dossier: Dossier) -> None:
    page = with_section(_PAGE.read_text("utf-8"), _BEGIN, _END, findings(dossier))
    _PAGE.write_text(page, "utf-8")
