import re
import subprocess

from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "c-interface.md").read_text()


def test_the_example_builds_as_c_and_prints_what_the_page_says(tmp_path):
    (commands,) = re.findall(r"(?ms)^```sh\n(.*?)^```", PAGE)
    for folder in "examples", "safe_plugins":
        (tmp_path / folder).symlink_to(ROOT / folder)
    (tmp_path / "build").mkdir()

    printed = subprocess.check_output(["sh", "-ec", commands], cwd=tmp_path, text=True)

    assert f"That prints `{printed.strip()}`." in PAGE
