"""The tests of the manual can fail."""

import pytest

from tests.docs.name_checks import broken_links, unknown_names
from tests.docs.pages import Page
from tests.docs.sample_runner import SampleRunner, needs_of


@pytest.fixture
def page_of(tmp_path):
    def write(text):
        (path := tmp_path / "page.md").write_text(text)
        return Page(path, tmp_path)

    return write


def fenced(*parts):
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return "".join(f"```{language}\n{text}\n```\n" for language, text in pairs)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (fenced("sh", "true\nfalse\ntrue"), "exited with 1"),
        (fenced("sh", "true  # exits with 1"), "exited with 0"),
        (fenced("sh", "false | cat"), "exited with 1"),
        (fenced("sh", "safe-plugins check model.onnx"), "exited with 2"),
        (fenced("sh", "echo one two", "text", "one"), "not in its place"),
        (fenced("sh", "echo one; echo two", "text", "two\none"), "not in its place"),
        (fenced("sh", "echo one", "text", "..."), "shows nothing"),
        (fenced("sh", """echo '{"a": [1, 2]}'""", "json", '{"a": [3]}'), "the real one"),
        (fenced("sh", "echo {}", "json", '{"a": "..."}'), "the real one"),
        (fenced("text", "a diagram"), "ran nothing"),
        (fenced("python", "print(1)", "text", "2"), "not in its place"),
        (fenced("python", "def test_it(): raise ValueError('called')"), "called"),
        (fenced("python", "# examples/fuzzing/subsample.py\nimport this"), "not in its place"),
        (fenced("c", "int f(void) { return g; }"), "exited with 1"),
        (fenced("yaml", "name: NoVersions"), "spec-structure"),
        (fenced("yaml", "hooks: [{id: safe-plugins-check}]"), "exited with 2"),
        (fenced("onnx", "not a model"), "ParseError"),
        (fenced("rust", "fn main() {}"), "no way to run"),
        ("    indented\n", "no way to run"),
        ("1. In a list:\n\n   ```sh\n   false\n   ```\n", "exited with 1"),
    ],
)
def test_a_wrong_block_fails(text, complaint, page_of, built_tree):
    *earlier, last = page_of(text).blocks
    runner = SampleRunner(built_tree)
    for block in earlier:
        runner.run(block)
    with pytest.raises(Exception, match=complaint):
        runner.run(last)


def test_only_a_visible_mark_sets_a_block_aside_for_a_gpu(page_of):
    page = page_of(fenced("python", "# Needs a GPU.", "text", "1", "python", "device = 'cuda'"))
    assert list(needs_of(page.blocks)) == [{"gpu"}, {"gpu"}, set()]


@pytest.mark.parametrize(
    "span",
    [
        "safe-plugins certify",
        "safe-plugins lint --shapes",
        "--no-such-option",
        "make coffee",
        "native/ops/OPERATOR/absent.cpp",
        "sp.absent",
        "sp_absent",
        "MEM-99",
    ],
)
def test_a_wrong_name_is_found(span, page_of):
    assert len(list(unknown_names(page_of(f"| A |\n|---|\n| `{span}` |\n")))) == 1


def test_a_wrong_link_is_found(page_of):
    page = page_of("# A `b`, c\n[x](#a-b-c) [x](page.md#d) [x](absent.md) ![x](absent.png)")
    assert len(list(broken_links(page))) == 3
