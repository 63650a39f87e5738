"""`safe-plugins audit` reads the imports of the installed kernel libraries, without loading them.
Each import must be known to be harmless, or be listed below as an assumption. The thread pool's and
TensorRT's libraries allocate at set-up. They are not kernel libraries, and are not audited.

To show that the audit can fail, it is also run on small libraries with one planted call each.

It cannot see statically linked or inlined code, direct system calls, calls through pointers, what
the libraries that ours need do, or device code.
"""

import json
import sys
from pathlib import Path
from typing import Any

from evidence.context import StepContext
from evidence.outcome import Cell, Outcome, Table
from safe_plugins._runtime.library import CUDA

TITLE = "Audit of the imports"

# The source of each, and the code of the finding that it must cause.
_PLANTED_CALLS = {
    "malloc": ("void* f() { return __builtin_malloc(8); }", "heap-call"),
    "operator new": ("int* f() { return new int; }", "heap-call"),
    "throw": ("void f() { throw 1; }", "exception-call"),
    "cudaStreamSynchronize": (
        'extern "C" int cudaStreamSynchronize(void*); int f() { return cudaStreamSynchronize(0); }',
        "cuda-sync",
    ),
}


def run(context: StepContext) -> Outcome:
    report = _audit(context)
    names = [Path(file).name for file in report["files"]]
    imports: list[list[Cell]] = [
        [name, entry["name"], entry["code"] or "harmless"]
        for name, library in zip(names, report["libraries"], strict=True)
        for entry in library["imports"]
    ]
    findings: list[list[Cell]] = [
        [Path(entry["place"]["file"]).name, entry["severity"], entry["code"], entry["message"]]
        for entry in report["findings"]
    ]
    compiler = context.tool("g++", "g++")
    caught = {name: _is_caught(context, compiler, *call) for name, call in _PLANTED_CALLS.items()}
    assumed = sum(state != "harmless" for *_, state in imports)
    is_clean = report["exit_status"] == 0
    state = f"clean, with {assumed} of them assumed" if is_clean else "not clean"
    return Outcome(
        passed=is_clean and all(caught.values()),
        summary=f"The {len(imports)} imports of {' and '.join(names)} are {state};"
        f" {sum(caught.values())} of {len(caught)} planted calls were caught.",
        figures={
            "libraries": len(names),
            "imports": len(imports),
            "imports not known to be harmless": assumed,
            "plants caught": sum(caught.values()),
        },
        tables=[
            Table("Findings", ["Library", "Severity", "Code", "Message"], findings),
            Table("Imports", ["Library", "Import", "Verdict"], imports),
            Table(
                "Planted calls",
                ["Call", "Verdict"],
                [[name, "caught" if found else "missed"] for name, found in caught.items()],
            ),
        ],
        left_out=[] if CUDA in names else [f"{CUDA}: it was not built"],
    )


def _audit(context: StepContext, *libraries: Path) -> Any:
    command = (sys.executable, "-m", "safe_plugins", "audit", "--format=json")
    return json.loads(context.run(*command, *libraries, check=False).stdout)


def _is_caught(context: StepContext, compiler: str, text: str, code: str) -> bool:
    source, library = context.scratch / "planted.cpp", context.scratch / "planted.so"
    source.write_text(text)
    context.run(compiler, "-shared", "-fPIC", source, "-o", library)
    report = _audit(context, library)
    return report["exit_status"] == 1 and code in {entry["code"] for entry in report["findings"]}
