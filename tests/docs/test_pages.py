"""The manual names only what exists, and leaves out nothing that a user can name."""

import csv
import re

import pytest

from checkers import Code
from checkers.dialect.version_block import EXTENSION_KEYS, NVIDIA_KEYS
from tests.conftest import ROOT
from tests.docs.contracts import refreshed_pages
from tests.docs.name_checks import OPTION, broken_links, commands, unknown_names
from tests.docs.pages import PAGES, README, Page, repository_files


def text_of(name):
    return Page(ROOT / "docs" / name).text


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_link_resolves(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_command_option_path_and_identifier_exists(page):
    assert list(unknown_names(page)) == []


def test_every_page_is_reached_from_the_readme():
    unreached, reached = {page.path: page for page in PAGES[1:]}, [README]
    for page in reached:
        reached += [unreached.pop(path) for path, _ in page.links if path in unreached]
    assert list(unreached) == []


def test_the_source_cites_only_pages_that_exist():
    sources = (path for path in repository_files() if path.parts[0] != "tests")
    texts = ((ROOT / path).read_text(errors="replace") for path in sources)
    cited = {page for text in texts for page in re.findall(r"\bdocs/[a-z/-]+\.md", text)}
    assert cited <= set(map(str, PAGES))


@pytest.mark.verifies("TOOL-8")
def test_the_plugin_pages_are_in_step_with_the_specs():
    stale = [path.name for path, text in refreshed_pages().items() if Page(path).text != text]
    assert not stale, "run `make docs`"


def test_every_command_and_option_is_described():
    options = {name for page in PAGES for name in re.findall(OPTION, " ".join(page.code_spans))}
    assert set().union(*commands().values()) - options == set()
    assert [of for of in commands() if f"`safe-plugins {of}" not in text_of("commands.md")] == []


def test_the_page_of_specs_has_every_key():
    page = text_of("specs.md")
    assert [key for key in NVIDIA_KEYS + EXTENSION_KEYS if f"`{key}`" not in page] == []


def test_every_finding_code_is_listed_once_under_its_severity():
    text = text_of("findings.md") + text_of("audit.md")
    lists = re.findall(r"(?m)^- \*\*(\w+)\*\*:(.*(?:\n  .*)*)", text)
    listed = [
        (code, severity)
        for severity, codes in lists
        for code in re.findall(r"`([a-z-]+)`", re.sub(r"\([^)]*\)", "", codes))
    ]
    assert sorted(listed) == sorted((code, code.severity) for code in Code)


def test_the_readme_gives_the_whole_range_of_each_speed_up():
    speedups = {}
    for row in csv.DictReader(text_of("performance.csv").splitlines()):
        if row["speed-up"] and row["variant"] != "channels-last":
            speedups.setdefault(row["function"], []).append(float(row["speed-up"]))

    def rounded(speedup):
        return f"{speedup:.{int(speedup < 10)}f}"

    section = README.text.partition("## Speed")[2].partition("##")[0]
    shown = zip(re.findall(r"`(\w+)`", section), re.findall(r"\S+ to \S+x", section), strict=True)
    assert dict(shown) == {
        name: f"{rounded(min(of))} to {rounded(max(of))}x" for name, of in speedups.items()
    }
