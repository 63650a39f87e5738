import hashlib
import json
from importlib import metadata

import pytest

from evidence.context import ROOT
from safe_plugins._runtime import library

pytest.importorskip("cyclonedx", reason="the `evidence` extra is not installed")

from cyclonedx.schema import SchemaVersion

from evidence.bill_of_materials import bill_of_materials


@pytest.fixture(scope="module")
def text():
    paths = [library.DIRECTORY / name for name in (library.CORE, library.THREADS)]
    return bill_of_materials(paths, {"g++": "g++ (Debian 12.2.0-14) 12.2.0"})


def test_it_meets_the_schema(text):
    from cyclonedx.validation.json import JsonStrictValidator  # which takes seconds

    validator = JsonStrictValidator(SchemaVersion.V1_6)
    assert validator.validate_str(text) is None
    assert validator.validate_str(text.replace('"SHA-256"', '"SHA-0"')) is not None


def test_it_lists_libraries_packages_and_tools(text):
    bill = json.loads(text)
    root = bill["metadata"]["component"]
    components = {entry["name"]: entry for entry in (root, *bill["components"])}
    names = {entry["bom-ref"]: name for name, entry in components.items()}
    uses = {
        names[entry["ref"]]: {names[used] for used in entry.get("dependsOn", [])}
        for entry in bill["dependencies"]
    }
    digest = hashlib.sha256((library.DIRECTORY / library.CORE).read_bytes()).hexdigest()
    soname = f"{library.CORE}.0"
    assert components[soname]["hashes"] == [{"alg": "SHA-256", "content": digest}]
    assert {soname, "cffi", "numpy"} <= uses["safe-plugins"]
    assert "libc.so.6" in uses[soname]
    assert uses["cffi"] == {"pycparser"}
    assert components["rich"]["purl"] == f"pkg:pypi/rich@{metadata.version('rich')}"
    assert components["rich"]["licenses"][0]["license"]["id"] == "MIT"
    assert "pytest" not in components
    assert [tool["name"] for tool in bill["metadata"]["tools"]["components"]] == ["g++"]


def test_it_says_nothing_of_the_machine(text):
    bill = json.loads(text)
    del bill["$schema"]
    assert str(ROOT) not in text
    assert "://" not in json.dumps(bill)
