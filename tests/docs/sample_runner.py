"""Runs a page's samples as a reader would: block by block, in the current folder.

docs/development.md gives the conventions that a page must keep.
"""

import json
import re
import shlex
from pathlib import Path

import onnx
import yaml

import safe_plugins as sp
from benchmarks.operators import read_workloads
from checkers.lint import lint
from tests.conftest import ROOT
from tests.docs.shell import captured

_NEEDS = {
    "gpu": r"\A(#|//|/\*) Needs a GPU",
    "slow": r"^(\S+=\S+ )*(sudo|apt|make|cmake|pip|pytest|qemu|python -m (pip|pytest|evidence))\b",
    "torch": r"^import torch|^make benchmark",
    "builder": r"^safe-plugins (build|fuzz .*--(library|replay)) |assert_conforms",
    "workloads": r"^make benchmark",
    "headers": r"\bSP_TENSORRT_INCLUDE=",
    "aarch64": r"\baarch64(-linux|\.cmake)",
    "apt": r"^(sudo )?apt",
}
_FILE_NAME = re.compile(r"(?:#|//|/\*) ([\w./-]+\.\w+)(?: \*/)?\n")


def needs_of(blocks):
    """What each block needs besides `make test`'s set-up. Output has the needs of its source."""
    needs = frozenset()
    for block in blocks:
        if not _is_output(block):
            found = (need for need, sign in _NEEDS.items() if re.search(sign, block.text, re.M))
            needs = frozenset(found)
        yield needs


def _is_output(block):
    return block.language == "text" or (block.language == "json" and not _is_workloads(block))


def _is_workloads(block):
    return block.language == "json" and block.text.startswith('{"workloads"')


class SampleRunner:
    def __init__(self, shell):
        self._shell = shell
        self._names = {"__name__": "sample"}
        self._printed = None

    def run(self, block):
        try:
            if _is_output(block):
                self._compare(block)
            else:
                self._printed = self._execute(block)
        except Exception as error:
            error.add_note(f"in the block at {block.place}")
            raise

    def _compare(self, block):
        assert self._printed is not None, "it shows output, but the block before it ran nothing"
        if block.language == "text":
            assert_lines_occur(block.text, self._printed)
        else:
            real, _ = json.JSONDecoder().raw_decode(self._printed, self._printed.index("{"))
            assert is_part_of(json.loads(block.text), real), f"the real one is {real}"

    def _execute(self, block):
        named = _FILE_NAME.match(block.text)
        if named and "/" in named[1]:
            return assert_lines_occur(block.text[named.end() :], (ROOT / named[1]).read_text())
        if block.language == "sh":
            return self._shell.run(block.text)
        path = Path(named[1] if named else f"sample.{block.language}")
        path.write_text(block.text, "utf-8")
        match block.language:
            case "python":
                return self._python(path)
            case "c" | "cpp":
                compiler = "cc -std=c11" if block.language == "c" else "c++ -std=c++17"
                self._shell.run(f"{compiler} -Wall -Werror -Inative/include -fsyntax-only {path}")
            case "yaml" if "hooks" in (document := yaml.safe_load(block.text)):
                self._hooks(document["hooks"])
            case "yaml":
                assert not (findings := lint(path)), [f"{of.code}: {of.message}" for of in findings]
            case "onnx":
                onnx.parser.parse_model(block.text)
            case "json":
                for workload in read_workloads(path):
                    getattr(sp, workload.op)(*workload.arrays(), **workload.keywords)
            case _:
                raise AssertionError(f"there is no way to run the language {block.language!r}")
        return None

    def _python(self, path):
        known = set(self._names)
        with captured() as output:
            exec(compile(path.read_text("utf-8"), path.resolve(), "exec"), self._names)
            for name in self._names.keys() - known:
                if name.startswith("test_"):
                    self._names[name]()
        return output.getvalue()

    def _hooks(self, hooks):
        """Runs what pre-commit would, were every spec of ours changed."""
        offered = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
        for hook in hooks:
            (whole,) = (of | hook for of in offered if of["id"] == hook["id"])
            changed = map(str, Path("specs").iterdir()) if whole.get("pass_filenames", True) else ()
            files = [name for name in changed if re.search(whole["files"], name)]
            self._shell.run(f"{whole['entry']} {shlex.join(whole.get('args', []) + files)}")


def assert_lines_occur(shown, real):
    """In order and whole, but for spacing. `...` stands for any text, and lines may be left out."""
    lines = [" ".join(line.split()) for line in shown.splitlines() if line.strip(". ")]
    assert lines, "it shows nothing"
    rest = (" ".join(line.split()) for line in real.splitlines())
    for line in lines:
        pattern = re.compile(".*".join(re.escape(part.strip()) for part in line.split("...")))
        assert any(map(pattern.fullmatch, rest)), f"{line!r} is not in its place in:\n{real}"


def is_part_of(shown, real):
    """Keys and items may be left out, and "..." stands for any value."""
    match shown, real:
        case dict(), dict():
            return all(key in real and is_part_of(shown[key], real[key]) for key in shown)
        case list(), list():
            rest = iter(real)
            return all(any(is_part_of(item, other) for other in rest) for item in shown)
    return shown in ("...", real)
