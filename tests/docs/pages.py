"""The manual, parsed."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from markdown_it import MarkdownIt

from tests.conftest import ROOT


@dataclass(frozen=True)
class Block:
    place: str
    language: str  # empty for a block that is indented, or fenced without one
    text: str


@dataclass(frozen=True)
class Page:
    path: Path
    root: Path = ROOT

    def __str__(self):
        return str(self.path.relative_to(self.root))

    @cached_property
    def text(self):
        return self.path.read_text("utf-8")

    @cached_property
    def _tokens(self):
        return MarkdownIt().enable("table").parse(self.text)

    def _inline(self, *types):
        return [of for token in self._tokens for of in token.children or () if of.type in types]

    @property
    def blocks(self):
        return [
            Block(f"{self}:{token.map[0] + 1}", token.info, token.content)
            for token in self._tokens
            if token.type in ("fence", "code_block")
        ]

    @property
    def code_spans(self):
        return [token.content for token in self._inline("code_inline")]

    @property
    def links(self):
        """Each relative link, as a path and an anchor."""
        tokens = self._inline("link_open", "image")
        targets = (token.attrs.get("href", token.attrs.get("src")) for token in tokens)
        parts = (target.partition("#") for target in targets if "://" not in target)
        return [
            ((self.path.parent / file).resolve() if file else self.path, anchor)
            for file, _, anchor in parts
        ]

    @property
    def anchors(self):
        """As GitHub makes them."""
        pairs = zip(self._tokens, self._tokens[1:], strict=False)
        titles = (title.content for token, title in pairs if token.type == "heading_open")
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@cache
def repository_entries():
    """What git would take. It is asked of an empty repository, as this may be an export."""
    with tempfile.TemporaryDirectory() as empty:
        subprocess.run(["git", "init", "--quiet", "--bare", empty], check=True)
        git = ["git", f"--git-dir={empty}", f"--work-tree={ROOT}"]
        command = [*git, "ls-files", "-z", "--others", "--exclude-standard"]
        names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [Path(name) for name in names if name and (ROOT / name).exists()]


@cache
def repository_files():
    """Without the links to folders."""
    return [path for path in repository_entries() if (ROOT / path).is_file()]


README = Page(ROOT / "README.md")
PAGES = [README, *map(Page, sorted((ROOT / "docs").rglob("*.md")))]
