import json

from tests.conftest import ROOT


def changed_spec(folder, rule):
    text, path = (ROOT / "specs/MaxPoolPlugin_PluginConfig.yaml").read_text(), folder / "own.yaml"
    path.write_text(text.replace("all(windows(axis) >= 1 for axis in range(2))", rule))
    return path


def findings_of(text):
    return [(one["code"], one["place"]["node"]) for one in json.loads(text)["findings"]]
