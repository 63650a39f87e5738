"""Reports for people."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from checkers import Finding, Severity, Verdict
from safe_plugins.engine import Report
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.ir.profile import Profile
from safe_plugins.reports.messages import details
from safe_plugins.reports.terminal import columns, styled

_COLOURS: dict[str, str] = {
    Verdict.VERIFIED: "green",
    Verdict.PROVED: "green",
    Verdict.UNREACHED: "dim",
    Verdict.DECLINED: "dim",
    Verdict.UNPROVED: "yellow",
    Verdict.VIOLATED: "red",
    Severity.ERROR: "red",
    Severity.WARNING: "magenta",
}


def render(report: Report) -> Iterator[Text]:
    model = report.model
    if model:
        yield from _heading(model)
        yield from _nodes(model.results)
    yield from _findings(report.findings, is_model=model is not None)
    summary = _model_summary(model) if model else _files_summary(report)
    yield styled(summary, f"bold {_COLOURS[report.verdict]}")
    if report.writes_files:
        yield from _written(report)


def _written(report: Report) -> Iterator[Text]:
    if not report.written:
        is_open = report.verdict is Verdict.UNPROVED
        hint = " --accept-unproved goes on without the proof." if is_open else ""
        yield styled(f"Nothing was written.{hint}", "bold")
        return
    yield Text()
    yield styled(f"Rewrote {_count(len(report.rewritten), 'node')}, and left {len(report.left)}.")
    listed = {(node.name, node.reason) for node in report.model.declined} if report.model else ()
    left = (row for row in report.left if row not in listed)
    yield from columns([[styled(name), styled(reason, "dim")] for name, reason in left])
    yield styled(f"Wrote {' and '.join(map(str, report.written))}.", "bold")


def _heading(model: ModelResult) -> Iterator[Text]:
    yield styled(model.path, "bold")
    if len(model.profiles) == 1:
        yield from columns(list(_ranges(model.profiles[0])))
    else:
        for index, profile in enumerate(model.profiles):
            yield styled(f"  profile {index}", "dim")
            yield from columns(list(_ranges(profile)), indent=4)
    yield Text()


def _ranges(profile: Profile) -> Iterator[list[Text]]:
    smallest, _, largest = profile.corners
    for name in smallest:
        ends = zip(smallest[name], largest[name], strict=True)
        dims = [str(low) if low == high else f"{low}..{high}" for low, high in ends]
        shown = f"values {', '.join(dims)}" if name in profile.values else " x ".join(dims)
        yield [styled(name), styled(shown or "scalar", "cyan")]


def _nodes(results: Sequence[NodeResult]) -> Iterator[Text]:
    by_plugin = defaultdict(list)
    for node in results:
        vendor = f" ({node.match.vendor}'s)" if node.match.vendor else ""
        by_plugin[f"{node.match.plugin} {node.match.version}{vendor}"].append(node)
    for plugin, nodes in by_plugin.items():
        yield styled(plugin, "bold")
        yield from columns([_row(node) for node in nodes])
        yield Text()


def _row(node: NodeResult) -> list[Text]:
    row = [styled(node.verdict, _COLOURS[node.verdict]), styled(node.name)]
    if node.run is None:
        shapes = dict.fromkeys(filter(None, (*node.inputs[:1], ", ".join(node.outputs))))
        if node.verdict is Verdict.DECLINED:
            return [*row, styled(node.reason, "dim")]
        move = "  rewrite can serve it" if node.moves_to else ""
        return [*row, styled(_flow(list(shapes)) + move, "dim")]
    return [
        *row,
        styled(node.inputs[0], "dim"),
        styled(f"error {node.run.max_error:<7.2g}"),
        styled(f"{node.run.seconds * 1e3:7.3f} ms"),
        styled(node.run.backend, "dim"),
    ]


def _flow(tensors: list[str]) -> str:
    """Such as `float32[1,8,4,4] -> [1,8,2,2]`: an output's type is given if it differs."""
    dtype = tensors[0].partition("[")[0] if tensors else ""
    return " -> ".join([*tensors[:1], *(rest.removeprefix(dtype) for rest in tensors[1:])])


def _findings(findings: Sequence[Finding], *, is_model: bool) -> Iterator[Text]:
    """A model's nodes often share a finding, which is then given once."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for index, finding in enumerate(findings):
        alike = (finding.code, finding.message, *details(finding).values())
        groups[alike if is_model else index].append(finding)
    for first, *others in groups.values():
        code = "" if first.code.value == first.severity else f" [{first.code}]"
        label = styled(f"{first.severity}{code}", f"bold {_COLOURS[first.severity]}")
        lines = details(first)
        if not is_model:
            yield Text(" ").join([styled(f"{first.place}:", "bold"), label, styled(first.message)])
        else:
            nodes = {one.place.node for one in others} - {first.place.node}
            more = f" and {_count(len(nodes), 'other node')}" if nodes else ""
            where = styled(f"{first.place.node or first.place}{more}", "bold")
            yield Text(" ").join([label, where])
            yield styled(f"  {first.message}")
        yield from columns([[styled(name, "dim"), styled(text)] for name, text in lines.items()])
        yield Text()


def _model_summary(model: ModelResult) -> str:
    counts = Counter(node.verdict for node in model.results)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    match model.verdict:
        case Verdict.VIOLATED:
            errors = sum(finding.severity is Severity.ERROR for finding in model.findings)
            outcome = f"Refused with {_count(errors, 'error')}"
        case Verdict.UNPROVED:
            outcome = "Nothing is violated, but not all is proved"
        case Verdict.VERIFIED:
            outcome = "Matches the float64 reference"
        case _ if any(profile.spans for profile in model.profiles):
            outcome = "Holds for every shape in the range"
        case _:
            outcome = "Holds at these shapes"
    plugins = f"for plugins, {tally}" if tally else "none for a plugin"
    return f"{outcome}: {_count(model.node_count, 'node')} checked; {plugins}."


def _files_summary(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    nouns = {kind: "unproved check" if kind is Severity.UNPROVED else kind for kind in Severity}
    tally = ", ".join(_count(counts[kind], noun) for kind, noun in nouns.items() if counts[kind])
    return f"{tally or 'No findings'} in {_count(len(report.files), 'file')}."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
