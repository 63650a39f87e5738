"""NVIDIA's spec files, read as they stand."""

from dataclasses import replace

from checkers import Call, Code, Severity, Tensor, check, load_specs
from checkers.lint import lint

NVIDIA_ERRORS = {
    "CropAndResizeDynamic": (Code.UNDECLARED_NAME, "'input", [28, 29, 87, 88]),
    "CustomEmbLayerNormPluginDynamic": (Code.UNDECLARED_NAME, "word_embedding'", [100]),
    "CustomModulatedDeformConv2d": (Code.RANK_MISMATCH, "rank 2", [114, 117, 120, 243, 246, 249]),
    "CustomQKVToContextPluginDynamic": (Code.UNDECLARED_NAME, "'input_mask'", [135]),
    "CustomSkipLayerNormPluginDynamic": (Code.UNREACHABLE_OPTION, "type_id = 2", [86, 200]),
}


def codes(call, registry):
    return [finding.code for finding in check(call, registry).findings]


def test_nvidias_rules_apply_as_they_stand(shared):
    registry = load_specs(shared / "nvidia_specs")
    x, scale = Tensor("float32", (2, 6, 3, 3)), Tensor("float32", (6,))
    call = Call("GroupNormalizationPlugin", "1", (x, scale, scale), {"num_groups": 3})
    assert check(call, registry).output_shapes == (x.shape,)
    assert codes(replace(call, attributes={"num_groups": 4}), registry) == [Code.CONSTRAINT]
    assert codes(replace(call, attributes={}), registry) == [Code.RULE_SKIPPED]

    attributes = {"type_id": 0, "has_mask": 0, "hidden_size": 10, "num_heads": 4}
    x = Tensor("float32", (2, 2, 30, 1, 1))
    call = Call("CustomQKVToContextPluginDynamic", "4", (x,), attributes)
    assert [f.rule for f in check(call, registry).findings] == ["num_heads * k == hidden_size"]


def test_nvidias_files_have_exactly_their_real_errors(shared):
    files = sorted((shared / "nvidia_specs").glob("*.yaml"))
    assert len(files) == 12
    for file in files:
        code, words, lines = NVIDIA_ERRORS.get(file.name.split("_")[0], (None, "", []))
        errors = [found for found in lint(file) if found.severity is not Severity.WARNING]
        assert [(found.code, found.place.line) for found in errors] == [(code, n) for n in lines]
        assert all(words in found.message and found.place.file == str(file) for found in errors)


def test_nvidias_gamma_and_beta_are_untied(shared):
    findings = lint(shared / "nvidia_specs" / "CustomSkipLayerNormPluginDynamic_PluginConfig.yaml")
    untied = [found.message for found in findings if found.code is Code.UNTIED_DIMENSION]
    assert [message.split()[5] for message in untied] == ["beta_2,", "gamma_2,"] * 2


def test_a_users_spec_takes_only_the_namespace_that_it_claims(shared):
    registry = load_specs(shared / "nvidia_specs")
    assert "nvidia_specs" in registry.find("ROIAlign_TRT", "2").place.file
    assert "nvidia_specs" not in registry.find("ROIAlign_TRT", "2", "safe_plugins").place.file
