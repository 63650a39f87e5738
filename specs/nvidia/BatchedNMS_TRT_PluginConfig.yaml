# yaml-language-server: $schema=../PluginConfig.schema.json
name: BatchedNMS_TRT
interface: IPluginV2Ext
extensions: 1
description: Non-maximum suppression within each of C classes, into K slots for each image.
source:
  library: TensorRT
  release: "10.16"
  files:
    - plugin/batchedNMSPlugin/batchedNMSPlugin.cpp
    - plugin/batchedNMSPlugin/batchedNMSInference.cu
    - plugin/batchedNMSPlugin/gatherNMSOutputs.cu
    - plugin/common/kernels/allClassNMS.cu
  fuzzed: true
releases: {deprecated: "9.0", removed: "11.0", replacement: Use ONNX's NonMaxSuppression.}
versions:
  "1":
    inputs: [boxes, scores]
    outputs: [num_detections, nmsed_boxes, nmsed_scores, nmsed_classes]
    descriptions:
      boxes: "[B, A, 1, 4] if the classes share them, or else [B, A, C, 4]."
      scores: "[B, A, C]."
      num_detections: How many slots of each image are filled.
      nmsed_boxes: The corners of the kept boxes, best first. Free slots are zero.
      nmsed_scores: Their scores.
      nmsed_classes: Their classes, as floats. A free slot has -1.
      shareLocation: 1 if the classes share their boxes.
      backgroundLabelId: A class that is never kept, or -1.
      numClasses: C.
      topK: How many of the best boxes of each class are considered.
      keepTopK: K.
      scoreThreshold: A score must be above this.
      iouThreshold: A greater overlap suppresses a box.
      isNormalized: 1 if the corners lie in [0, 1].
      clipBoxes: 1 clips the corners to [0, 1].
      scoreBits: From 1 to 10, how many bits of a float16 score are sorted by.
      caffeSemantics: 1 adds a pixel to each side length of a box that is not normalised.

    input_dims: {boxes: 4, scores: {min: "=3", max: "=4"}}
    input_dim_range:
      boxes: {min: "=1, =1, =1, =1", max: "=pinf, =pinf, =pinf, =pinf"}
    max_elements: 2147483647 # offsets are 32-bit
    supported_input_types:
      single: {boxes: float32, scores: float32}
    supported_formats: {}

    attributes:
      - shareLocation
      - backgroundLabelId
      - numClasses
      - topK
      - keepTopK
      - scoreThreshold
      - iouThreshold
      - isNormalized
      - clipBoxes
      - scoreBits
      - caffeSemantics
    attributes_required:
      [shareLocation, backgroundLabelId, numClasses, topK, keepTopK, scoreThreshold, iouThreshold]
    attribute_types:
      shareLocation: int32
      backgroundLabelId: int32
      numClasses: int32
      topK: int32
      keepTopK: int32
      scoreThreshold: float32
      iouThreshold: float32
      isNormalized: int32
      clipBoxes: int32
      scoreBits: int32
      caffeSemantics: int32
    attribute_length:
      shareLocation: 1
      backgroundLabelId: 1
      numClasses: 1
      topK: 1
      keepTopK: 1
      scoreThreshold: 1
      iouThreshold: 1
      isNormalized: 1
      clipBoxes: 1
      scoreBits: 1
      caffeSemantics: 1
    attribute_options:
      shareLocation: [0, 1]
      numClasses: {min: "=1", max: "=pinf"}
      topK: {min: "=1", max: "=4096"}
      keepTopK: {min: "=1", max: "=pinf"}
      isNormalized: [0, 1]
      clipBoxes: [0, 1]
      caffeSemantics: [0, 1]
    attribute_defaults: {clipBoxes: 1, scoreBits: 16, caffeSemantics: 1}

    attribute_constraints:
      - rule: keepTopK <= topK
        message: keepTopK is above topK, so no output is written.
        fix: Lower keepTopK, or raise topK.
        unchecked: true
      - rule: present(isNormalized) or not caffeSemantics
        message: Without isNormalized, the overlaps depend on an uninitialised flag.
        fix: Set isNormalized.
        unchecked: true
    input_dim_constraints:
      - rule: boxes_2 == (1 if shareLocation else numClasses) and boxes_3 == 4
        message: The boxes do not have the shape that shareLocation says.
        fix: Pass [B, A, 1, 4] if shareLocation is 1, and [B, A, C, 4] if it is 0.
      - rule: rank(scores) == 3 or scores_3 == 1
        message: The scores have a fourth dimension that is not 1.
        fix: Pass scores as [B, A, C].
      - rule: scores_0 == boxes_0
        message: The boxes and the scores have different batch sizes.
        fix: Give both the same first dimension.
        unchecked: true
      - rule: scores_1 == boxes_1
        message: The numbers of boxes and of rows of scores differ.
        fix: Pass scores as [B, A, C], with the classes last.
        unchecked: true
      - rule: scores_2 == numClasses
        message: numClasses is not the number of scores for a box.
        fix: Set numClasses to the C of scores.
        unchecked: true
      - rule: topK <= boxes_1
        message: topK is above the number of boxes, so the kernel reads beyond each class.
        fix: Lower topK to the number of boxes.
        unchecked: true

    output_dims:
      num_detections: boxes_0
      nmsed_boxes: boxes_0, keepTopK, 4
      nmsed_scores: boxes_0, keepTopK
      nmsed_classes: boxes_0, keepTopK
    output_types:
      num_detections: int32
      nmsed_boxes: like boxes
      nmsed_scores: like boxes
      nmsed_classes: like boxes

    known_faults:
      - finding: state-lost
        when: not present(isNormalized)
        message: Reads isNormalized uninitialised.
      - finding: wrongly-accepted
        breaks: [input-type, tensor-size, attribute-type, attribute-shape, attribute-value]
        message: Can accept a wrong input type, tensor size, field type, field length or field value.
      - finding: crash
        breaks: [input-count, constraint, attribute-type]
        message: >-
          Can end the process, instead of refusing, on a wrong number of inputs, relation between
          its arguments or field type.
