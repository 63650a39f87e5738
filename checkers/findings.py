"""Findings, and the one catalogue of their codes. docs/findings.md lists the same codes."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from checkers.enums import StrEnum


class Severity(StrEnum):
    ERROR = "error"  # something is violated
    UNPROVED = "unproved"  # nothing is known to be violated, but it was not shown to hold
    WARNING = "warning"


class Code(StrEnum):
    """A stable name for a kind of finding, with its severity and a one-line summary."""

    severity: Severity
    summary: str

    def __new__(cls, value: str, severity: str = "error", summary: str = "") -> Code:
        code = str.__new__(cls, value)
        code._value_, code.severity, code.summary = value, Severity(severity), summary
        return code

    # Calls
    UNKNOWN_PLUGIN = "unknown-plugin", "error", "No contract has this name, version and namespace."
    INPUT_COUNT = "input-count", "error", "The call has too few or too many inputs."
    INPUT_RANK = "input-rank", "error", "An input has the wrong number of dimensions."
    INPUT_TYPE = "input-type", "error", "The input types are not an accepted combination."
    INPUT_FORMAT = "input-format", "error", "An input's format is not accepted for its type."
    DIMENSION_RANGE = "dimension-range", "error", "A dimension lies outside its range."
    TENSOR_SIZE = "tensor-size", "error", "A tensor has more elements than the plugin can index."
    UNKNOWN_ATTRIBUTE = "unknown-attribute", "error", "The contract has no such attribute."
    MISSING_ATTRIBUTE = "missing-attribute", "error", "A required attribute is absent."
    ATTRIBUTE_TYPE = "attribute-type", "error", "An attribute has the wrong type."
    ATTRIBUTE_SHAPE = "attribute-shape", "error", "An attribute has the wrong length or shape."
    ATTRIBUTE_VALUE = "attribute-value", "error", "An attribute's value is not allowed."
    CONSTRAINT = "constraint", "error", "A rule of the contract is broken."
    RULE_SKIPPED = "rule-skipped", "warning", "A rule reads something that the call leaves out."
    INCOMPLETE_CONTRACT = (
        "incomplete-contract",
        "unproved",
        "The contract leaves something out.",
    )
    DEFECTIVE_SPEC = "defective-spec", "unproved", "The contract itself has an error."

    # Hazards and releases of a plugin
    ENQUEUE_ALLOCATES = "enqueue-allocates", "warning", "The plugin allocates memory in enqueue."
    ENQUEUE_WAITS = "enqueue-waits", "warning", "The plugin waits for the device in enqueue."
    NOT_REPEATABLE = "not-repeatable", "warning", "The plugin's results differ between runs."
    DROPS_CANDIDATES = "drops-candidates", "warning", "The plugin silently drops candidates."
    KNOWN_WRONG_RESULT = "known-wrong-result", "warning", "The plugin is known to miscompute."
    PLUGIN_DEPRECATED = "plugin-deprecated", "warning", "TensorRT has deprecated the plugin."
    PLUGIN_ABSENT = "plugin-absent", "error", "This release of TensorRT lacks the plugin."
    DYNAMIC_SHAPE = "dynamic-shape", "error", "The plugin's interface takes only static shapes."

    # Spec files
    SPEC_UNREADABLE = "spec-unreadable", "error", "The file is not one YAML document."
    SPEC_LIMIT = "spec-limit", "error", "The file exceeds a limit of the reader."
    SPEC_STRUCTURE = "spec-structure", "error", "A key is missing, or its value is malformed."
    UNKNOWN_KEY = "unknown-key", "error", "The dialect has no such key."
    DUPLICATE_KEY = "duplicate-key", "error", "A key or a name is given twice."
    UNDECLARED_NAME = "undeclared-name", "error", "A name is not declared, or is misspelt."
    AMBIGUOUS_NAME = "ambiguous-name", "error", "A name has two meanings."
    BAD_EXPRESSION = "bad-expression", "error", "An expression cannot be parsed or evaluated."
    RANK_MISMATCH = "rank-mismatch", "error", "A rank or length disagrees with its range or use."
    BAD_DEFAULT = "bad-default", "error", "A default breaks its attribute's own rules."
    BAD_CONFIG = "bad-config", "error", "A config breaks the rules of its own spec."
    UNREACHABLE_OPTION = "unreachable-option", "error", "No valid call has this option or type."
    UNSATISFIABLE = "unsatisfiable", "error", "No call can meet these rules."
    UNTIED_DIMENSION = "untied-dimension", "warning", "A dimension is tied to nothing."
    OPTIONAL_IN_RULE = "optional-in-rule", "warning", "A rule rests on something optional."
    UNSPECIFIED = "unspecified", "warning", "A part of the contract is left unspecified."
    FREE_NAME = "free-name", "warning", "An undeclared name is read as 'for some integer'."
    EXCLUSIVE_BOUND = "exclusive-bound", "warning", "A bound without '=' may be meant inclusively."
    NOT_GENERATED = "not-generated", "error", "`new` cannot generate a plugin's rules from this."
    LINT_UNDECIDED = "lint-undecided", "unproved", "The search for a valid call was cut short."

    # Proofs
    UNPROVED = "unproved", "unproved", "A rule was not decided."

    # Models
    INVALID_NODE = "invalid-node", "error", "A node does not accept its inputs or attributes."
    DECLARED_OUTPUT = "declared-output", "error", "A graph output is not as the model declares it."
    NO_RULE = "no-rule", "unproved", "There is no shape rule for an operator."
    PARSER_REFUSAL = "parser-refusal", "error", "TensorRT's parser is known to refuse a node."
    SAFETY_RESTRICTION = "safety-restriction", "error", "The safety runtime does not allow it."
    NO_IMPORTER = "no-importer", "unproved", "TensorRT's parser may not know an operator."
    SPEC_REPLACED = "spec-replaced", "warning", "A spec of yours replaces a built-in contract."
    OUTPUT_COUNT = "output-count", "error", "A node has other outputs than its plugin."
    AMBIGUOUS_PADS = "ambiguous-pads", "error", "Runtimes disagree on a node's automatic pads."
    LAST_WINDOW = "last-window", "warning", "Others infer one more window than the plugin gives."
    MISLEADING_OUTPUT = "misleading-output", "warning", "An output's declared shape misleads."
    SPEC_NOT_APPLIED = "spec-not-applied", "warning", "A spec is named like a standard node."
    NO_CONTRACT = "no-contract", "unproved", "A node needs a plugin for which there is no spec."
    NOTHING_CHECKED = "nothing-checked", "unproved", "The model has no node for a plugin."
    NOT_RUN = "not-run", "unproved", "A node was checked, but not compared with the reference."
    WRONG_RESULT = "wrong-result", "error", "A plugin's output differs from the reference."

    # Fuzzing
    FIELD_MISMATCH = "field-mismatch", "error", "A creator's fields are not the spec's attributes."
    WRONGLY_REFUSED = "wrongly-refused", "error", "The plugin refuses a valid call."
    WRONGLY_ACCEPTED = "wrongly-accepted", "error", "The plugin accepts a call that is not valid."
    OUTPUT_SHAPE = "output-shape", "error", "An output's shape is not the spec's."
    OUTPUT_TYPE = "output-type", "error", "An output's type or format is not the spec's."
    STRAY_WRITE = "stray-write", "error", "A kernel writes outside its outputs and workspace."
    SANITIZER = "sanitizer", "error", "A sanitizer or the CUDA host executor stops a kernel."
    LIFE_CYCLE = "life-cycle", "error", "A sequence of life-cycle calls goes wrong."
    CRASH = "crash", "error", "The plugin ends its process."
    HANG = "hang", "error", "The plugin does not return."
    ALLOCATION_IN_ENQUEUE = "allocation-in-enqueue", "error", "Enqueue allocates or frees memory."
    WAIT_IN_ENQUEUE = "wait-in-enqueue", "error", "Enqueue waits for the device, or polls it."
    BLOCKING_COPY = "blocking-copy", "error", "Enqueue makes a copy that can block the host."
    WRONG_STREAM = "wrong-stream", "error", "Enqueue's work is not ordered on the given stream."
    INVALID_LAUNCH = "invalid-launch", "error", "CUDA would refuse a kernel's launch."
    OUT_OF_BOUNDS = "out-of-bounds", "error", "A copy or a fill goes beyond its buffer."
    STATE_LOST = "state-lost", "error", "A restored, cloned or reshaped plugin acts differently."
    DEVICE_LEAK = "device-leak", "error", "A destroyed plugin leaves device memory allocated."
    UNWRITTEN_OUTPUT = "unwritten-output", "error", "No kernel writes a part of an output."
    DIFFERENT_BITS = "different-bits", "error", "A second run gives other bits."
    NOT_CAPTURABLE = "not-capturable", "error", "Enqueue does not work in a CUDA graph."
    UNSEEN_CALLS = "unseen-calls", "unproved", "The plugin's CUDA calls could not be followed."
    FIELD_DIFFERS = "field-differs", "warning", "A creator's field differs, to no effect."
    NOT_EXERCISED = "not-exercised", "unproved", "No valid call reached the plugin."

    # Engines
    PLUGIN_BYPASSED = "plugin-bypassed", "error", "TensorRT gives a plugin's node to other code."
    TENSORRT_WARNING = "tensorrt-warning", "warning", "TensorRT warned while building."
    MANIFEST_MISMATCH = "manifest-mismatch", "error", "A file is not the one in the manifest."
    OTHER_INSTALLATION = "other-installation", "unproved", "Other specs or libraries made it."

    # Audits
    HEAP_CALL = "heap-call", "error", "The library calls what allocates or frees memory."
    EXCEPTION_CALL = "exception-call", "error", "The library throws, catches or unwinds exceptions."
    ABORT_CALL = "abort-call", "error", "The library calls what ends the process."
    LOCK_CALL = "lock-call", "error", "The library takes a lock, waits or starts a thread."
    IO_CALL = "io-call", "error", "The library uses files, streams, sockets or processes."
    LOADER_CALL = "loader-call", "error", "The library loads code, or looks it up, at run time."
    CUDA_ALLOCATION = "cuda-allocation", "error", "The library makes or frees a CUDA resource."
    CUDA_COPY = "cuda-copy", "error", "The library has CUDA copy memory."
    CUDA_SYNC = "cuda-sync", "error", "The library waits for the device, or polls it."
    UNKNOWN_IMPORT = "unknown-import", "unproved", "An import is not known to be harmless."
    HIDDEN_CALLS = "hidden-calls", "unproved", "Code is linked in, so its calls are not imports."
    HARDENING_ABORT = "hardening-abort", "warning", "A compiler's check aborts on a memory error."
    ASSUMED_IMPORT = "assumed-import", "warning", "The verdict assumes that an import behaves."


def _between(first: Code, last: Code) -> tuple[Code, ...]:
    codes = tuple(Code)
    return codes[codes.index(first) : codes.index(last) + 1]


CALL_CODES = _between(Code.INPUT_COUNT, Code.CONSTRAINT)
"""The ways in which a call can break its contract."""
FUZZING_CODES = (
    *_between(Code.FIELD_MISMATCH, Code.NOT_CAPTURABLE),
    Code.WRONG_RESULT,
    Code.FIELD_DIFFERS,
)
"""The ways in which a plugin can."""


@dataclass(frozen=True, slots=True)
class Place:
    """A node of a model, or a line of a file. A bare call has neither."""

    node: str | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        parts = (self.file, self.line, self.node)
        return ":".join(str(part) for part in parts if part is not None)


@dataclass(frozen=True, slots=True)
class Finding:
    code: Code
    message: str
    """What is wrong, in one sentence that can stand alone."""
    rule: str = ""
    """The rule, as the contract states it."""
    actual: Mapping[str, str] = field(default_factory=dict)
    """The values that the rule met, by name, as text."""
    fix: str = ""
    place: Place = Place()
    spec: Place | None = field(default=None, compare=False)
    """The line of the contract that it came from, if it came from one."""

    @property
    def severity(self) -> Severity:
        return self.code.severity

    def at(self, place: Place) -> Finding:
        return replace(self, place=place)

    def __str__(self) -> str:
        place = f"{self.place}: " if str(self.place) else ""
        values = ", ".join(f"{name} = {value}" for name, value in self.actual.items())
        details = {"rule": self.rule, "actual": values, "fix": self.fix, "spec": self.spec}
        lines = [f"  {label}: {text}" for label, text in details.items() if text]
        return "\n".join([f"{place}{self.severity} [{self.code}] {self.message}", *lines])


class Verdict(StrEnum):
    """From best to worst."""

    UNREACHED = "unreached"  # in a branch or a loop that no shape of the profile enters
    VERIFIED = "verified"
    PROVED = "proved"
    DECLINED = "declined"  # left as standard nodes, so no plugin is called
    UNPROVED = "unproved"
    VIOLATED = "violated"

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> Verdict:
        severities = {finding.severity for finding in findings}
        if Severity.ERROR in severities:
            return cls.VIOLATED
        return cls.UNPROVED if Severity.UNPROVED in severities else cls.PROVED

    def is_worse_than(self, other: Verdict) -> bool:
        return list(Verdict).index(self) > list(Verdict).index(other)


class SpecError(ValueError):
    """A spec file, or a part of one, cannot be used."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        place = f"{self.finding.place}: " if str(self.finding.place) else ""
        return f"{place}{self.finding.message} {self.finding.fix}".rstrip()


def suggest(name: str, known: Iterable[str]) -> str:
    """A fix for an unknown name: the nearest known one, or else the choice."""
    names = sorted(known)
    for nearest in difflib.get_close_matches(name[:100], names[:200], n=1, cutoff=0.7):
        return f"Did you mean {nearest!r}?"
    return f"Use one of: {', '.join(names[:40])}." if names else "Remove it."
