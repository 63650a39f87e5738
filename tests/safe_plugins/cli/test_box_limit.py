"""Each region operator builds into an engine with the most boxes that its contract allows."""

import onnx.parser
import pytest

from tests.safe_plugins.tensorrt import support

MOST = 2**31 - 1
MODEL = f"""
<ir_version: 10, opset_import: ["" : 18, "safe_plugins" : 1]>
regions (float[1, 1, 8, 8] x, float[{MOST}, 5] boxes,
         float[{MOST}, 4] corners, int64[{MOST}] images)
  => (float[{MOST}, 1, 1, 1] pooled, float[{MOST}, 1, 1, 1] aligned, float[1, 1, 8, 8] gradient) {{
  pooled = MaxRoiPool <pooled_shape = [1, 1]> (x, boxes)
  aligned = RoiAlign <sampling_ratio = 0> (x, corners, images)
  gradient = safe_plugins.ROIAlignGrad
    <xdiff_shape = [1, 1, 8, 8], pooled_height = 1, pooled_width = 1, spatial_scale = 1.0>
    (aligned, boxes)
}}
"""


@pytest.mark.verifies("MEM-5")
def test_the_region_operators_build_with_the_most_boxes(run, tmp_path):
    support.require_builder()
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "model.onnx")
    status, output, error = run("build", tmp_path / "model.onnx", "-o", tmp_path / "engine")
    assert status == 0, output + error
    assert (tmp_path / "engine").stat().st_size > 0
