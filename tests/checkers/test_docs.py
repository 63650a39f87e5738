import re
from pathlib import Path

from checkers import Code
from checkers.dialect.block import EXTENSION_KEYS, NVIDIA_KEYS
from checkers.lint import lint

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_of_findings_lists_the_catalogue():
    page = (DOCS / "findings.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \| (\w+) \| (.+?) \|", page, re.MULTILINE)
    assert sorted(rows) == sorted((code, code.severity, code.summary) for code in Code)


def test_the_page_of_specs_has_every_key_and_a_clean_example(tmp_path):
    page = (DOCS / "specs.md").read_text(encoding="utf-8")
    assert [key for key in NVIDIA_KEYS + EXTENSION_KEYS if f"`{key}`" not in page] == []
    (path := tmp_path / "example.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    assert lint(path) == ()
