"""Finds what a page names and the repository lacks: in links, and in code that is not a sample."""

import re
from functools import cache

import safe_plugins as sp
from safe_plugins.cli import _app
from tests.conftest import ROOT
from tests.docs.pages import Page, repository_files

# Of trtexec and Polygraphy.
FOREIGN_OPTIONS = {"--consistency", "--dynamicPlugins", "--load-inputs", "--load-outputs"}
OPTION = r"(?<![\w-])--[A-Za-z][\w-]*"


def broken_links(page):
    for path, anchor in page.links:
        if not path.exists() or (anchor and anchor not in Page(path).anchors):
            yield f"{path}#{anchor}"


def unknown_names(page):
    for span in page.code_spans + [of.text for of in page.blocks if of.language == "sh"]:
        for command, rest in re.findall(r"^safe-plugins ([a-z][\w-]*)(.*)", span):
            if command not in commands() or {*re.findall(OPTION, rest)} - commands()[command]:
                yield span
        targets = re.findall(r"(?m)(?:^| )make ([a-z][\w-]*)", span)
        yield from (f"make {name}" for name in targets if f"\n{name}:" not in _makefile())
    for span in page.code_spans:
        yield from (name for name in re.findall(OPTION, span) if name not in _options())
        yield from (path for path in _paths(span) if not any(ROOT.glob(path)))
        yield from (name for name in re.findall(r"\bsp\.(\w+)", span) if not hasattr(sp, name))
        names = re.findall(r"\b(?:sp|SP|SAFE_PLUGINS)_\w+", span)
        yield from (name for name in names if name not in _source_words())
    yield from sorted(_cited_requirements(page.text) - _requirements())


@cache
def commands():
    """Each with its options."""
    found = _app.commands.items()
    return {name: {"--help", *_options_of(command)} for name, command in found}


def _options_of(command):
    return {name for of in command.params for name in of.opts if name.startswith("--")}


@cache
def _options():
    """Those of the product, and those that its tools spell out."""
    return FOREIGN_OPTIONS.union(*commands().values(), re.findall(OPTION, _source()))


def _paths(span):
    """As patterns: a part in capitals, such as OPERATOR, stands for any."""
    folders = "|".join({path.parts[0] for path in repository_files() if path.parent.name})
    for path in re.findall(rf"(?<![\w./-])(?:{folders})/[\w./*-]*", span):
        if not path.startswith("safe_plugins/lib"):  # built, and with parts that are optional
            yield re.sub(r"\b[A-Z]{4,}\b", "*", path).rstrip("/")


@cache
def _makefile():
    return (ROOT / "Makefile").read_text()


@cache
def _source():
    """Of all but the manual and its tests."""
    paths = (ROOT / path for path in repository_files() if "docs" not in path.parts)
    return "\n".join(path.read_text(errors="replace") for path in paths if path.suffix != ".md")


@cache
def _source_words():
    return set(re.findall(r"(?:sp|SP|SAFE_PLUGINS)_\w+", _source()))


@cache
def _requirements():
    page = (ROOT / "docs" / "requirements.md").read_text("utf-8")
    return set(re.findall(r"(?m)^\| ([A-Z]+-\d+) ", page))


def _cited_requirements(text):
    groups = "|".join({identifier.partition("-")[0] for identifier in _requirements()})
    return set(re.findall(rf"\b(?:{groups})-\d+", text))
