import pytest

from checkers import Code, Finding, Place, Registry, SpecError, builtin_specs, load_specs
from checkers.registry import spec_files


def write(path, name="P", version=1, namespaces=("",)):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"name: {name}\nnamespaces: {list(namespaces)}\nversions: {{{version}: }}")
    return path


@pytest.fixture
def registry(tmp_path):
    write(tmp_path / "a.yaml", "Pool", 1, ["", "ours"])
    write(tmp_path / "b.yaml", "Pool", 2, ["theirs"])
    write(tmp_path / "c.yaml", "Norm", 3)
    return load_specs(tmp_path, base=Registry())


def test_a_spec_counts_once_in_however_many_namespaces(registry):
    assert (len(registry), list(map(str, registry))) == (3, ["Pool 1", "Pool 2", "Norm 3"])
    assert list(map(str, registry.named("Pool"))) == ["Pool 1", "Pool 2"]
    assert registry.find("Pool", "1") is registry.find("Pool", "1", "ours") is not None
    assert registry.find("Pool", "2") is None


@pytest.mark.parametrize(
    ("name", "version", "message", "fix"),
    [
        ("Pools", "1", "No plugin is named 'Pools'.", "Did you mean 'Pool'?"),
        ("Pool", "3", "Pool exists, but not in version '3'.", "Set the version to '1' or '2'."),
        (
            "Pool",
            "2",
            "Pool 2 exists, but not in the namespace ''.",
            "Set the namespace to 'theirs'.",
        ),
    ],
)
def test_a_missing_plugin_is_explained(registry, name, version, message, fix):
    actual = {"name": repr(name), "version": repr(version), "namespace": "''"}
    finding = Finding(Code.UNKNOWN_PLUGIN, message, "", actual, fix)
    assert registry.explain_missing(name, version) == finding


def test_a_folder_gives_its_visible_yaml_files(tmp_path):
    names = ["a.YAML", "b/c.yml", ".d.yaml", ".e/f.yaml", "g.yaml/h.txt"]
    files = [write(tmp_path / name) for name in names]
    assert spec_files(tmp_path) == files[:2]
    assert spec_files(tmp_path / ".e") == [files[3]]


def test_a_folder_with_no_spec_is_refused(tmp_path):
    with pytest.raises(SpecError) as refusal:
        load_specs(tmp_path)
    message, place = "The folder holds no .yaml or .yml file.", Place(file=str(tmp_path))
    assert refusal.value.finding == Finding(Code.SPEC_UNREADABLE, message, place=place)


def test_two_files_cannot_claim_one_plugin(tmp_path):
    first, second = write(tmp_path / "a.yaml"), write(tmp_path / "b.yaml")
    assert len(load_specs(first, tmp_path / "." / "a.yaml").named("P")) == 1
    with pytest.raises(SpecError) as refusal:
        load_specs(tmp_path)
    message, place = f"P 1 is already specified at {first}:3.", Place(None, str(second), 3)
    assert refusal.value.finding == Finding(Code.DUPLICATE_KEY, message, place=place)


def test_a_users_specs_come_over_ours(tmp_path):
    ours = list(map(str, builtin_specs()))
    assert ours == sorted(ours)
    registry = load_specs(path := write(tmp_path / "a.yaml", "ROI_Pool"))
    assert registry.find("ROI_Pool", "1").place.file == str(path)
    assert registry.find("MaxPoolPlugin", "1") is builtin_specs().find("MaxPoolPlugin", "1")
