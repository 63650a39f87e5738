"""A workload as ONNX models, for the peers that read them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from benchmarks.workloads import Array, Workload


def onnx_forms(
    workload: Workload, arrays: tuple[Array, ...], output_shape: tuple[int, ...]
) -> Iterator[tuple[bytes, dict[str, Array]]]:
    """Each model that computes the workload as "y", with its inputs. ONNX has no backward."""
    if workload.channels_last or workload.op == "roi_align_grad":
        return
    inputs, weights = {"x": arrays[0]}, {}
    if workload.op == "skip_layer_norm":
        inputs["skip"] = arrays[1]
        weights = {"gamma": arrays[2], "beta": arrays[3]}
    elif workload.op == "roi_align":
        inputs |= {"rois": arrays[1], "indices": arrays[2].astype(np.int64)}
    elif workload.op == "roi_pool":
        inputs["rois"] = np.column_stack([arrays[2].astype(np.float32), arrays[1]])

    described = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, output_shape)
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    for nodes in _equivalent_nodes(workload, [*inputs, *weights]):
        graph = helper.make_graph(nodes, workload.name, described, [output], constants)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        yield model.SerializeToString(), inputs


def _equivalent_nodes(workload: Workload, inputs: list[str]) -> Iterator[list[NodeProto]]:
    settings = workload.attributes
    if workload.op == "max_pool":
        fields = {
            "kernel_shape": settings["kernel"],
            "strides": settings["stride"],
            "pads": settings["padding"],
        }
        yield [helper.make_node("MaxPool", inputs, ["y"], **fields)]
    elif workload.op == "roi_pool":
        fields = {
            "pooled_shape": settings["output_size"],
            "spatial_scale": settings["spatial_scale"],
        }
        yield [helper.make_node("MaxRoiPool", inputs, ["y"], **fields)]
    elif workload.op == "roi_align":
        fields = {name: settings[name] for name in ("mode", "sampling_ratio", "spatial_scale")}
        fields["output_height"], fields["output_width"] = settings["output_size"]
        fields["coordinate_transformation_mode"] = (
            "half_pixel" if settings["aligned"] else "output_half_pixel"
        )
        yield [helper.make_node("RoiAlign", inputs, ["y"], **fields)]
    else:
        epsilon = settings["epsilon"]
        yield [
            helper.make_node(
                "SkipLayerNormalization", inputs, ["y"], domain="com.microsoft", epsilon=epsilon
            )
        ]
        yield [
            helper.make_node("Add", inputs[:2], ["sum"]),
            helper.make_node("LayerNormalization", ["sum", *inputs[2:]], ["y"], epsilon=epsilon),
        ]
