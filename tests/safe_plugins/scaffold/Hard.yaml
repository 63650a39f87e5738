# Every kind of field, tensor and expression, with names and text that try to become code.
name: "Hard\"; #error \\"
interface: IPluginV3
extensions: 1
versions:
  "1": &first
    inputs: [x, mask, new]
    inputs_optional: [new]
    outputs: [y, "kept count", x]
    outputs_when: {x: mode == 'both'}
    descriptions: {mask: "*/ \\\n#error ??/"}
    input_dims: {x: {min: "=1", max: "=5"}, mask: 1, new: 0}
    max_elements: 1099511627776
    supported_input_types:
      floats: {x: [float32, float16, bfloat16], mask: bool, new: int64}
      bytes: {x: uint8, mask: bool, new: int64}
    supported_formats: {x: {float16: [linear, CHW2, DHWC8], uint8: [linear, NC1HWC0]}}
    attributes: [mode, note, step, scales, sizes, stream, table]
    attributes_required: [step]
    weights: [table]
    attribute_types: {mode: char, note: char, step: int64, scales: float32, sizes: int32,
                      stream: float32, table: [float16, int8]}
    attribute_length: {step: 1, scales: -1, sizes: [2, 6], stream: 1}
    attribute_options:
      mode: [one, both]
      step: {min: "=-4611686018427387904", max: "=pinf"}
      stream: {min: "0", max: "=8"}
    attribute_defaults: {mode: one, scales: [0.5, 2.0, 4.0], sizes: [3, -2]}
    definitions:
      pair(a, b): (a, b)
      last: x[-1]
    attribute_constraints:
      - rule: step * step * sizes_0 != 16 or mode in ('both',)
        message: "A \"quoted\" %s\\n */ größe"
        fix: "??/ \\"
      - rule: -3 < sizes[-1] / 2 <= 1e6 and stream * 3 != 1.5
      - rule: not present(table) or size(table) MULTIPLE_OF 2 or dtype(table) == 'int8'
      - rule: sum(floor(float32(scales[i] * 0.1)) for i in range(min(size(scales), 3))) < 1000
    input_dim_constraints:
      - rule: mask_0 == x_0
        message: The mask needs one flag for each row.
      - rule: format(x) == 'linear' or mode == 'one'
      - rule: size(x) * 9223372036854775808 // 4 < 170141183460469231731687303715884 or size(x) < 9
      - rule: any(x[i] % sizes_1 == 0 for i in range(rank(x))) or pair(last, 1) != (2, 1)
    output_dims:
      y: "*shape(x)"
      kept count: []
      x: "*(max(x[i] // sizes_1, ceil_div(7, x_0 - 2), 0) % 5 for i in range(min(rank(x), 2))),
          2 if last > 3 and not last == 5 else present(new)"
    output_types: {y: like x, kept count: "'int64' if step > 0 else 'int32'", x: bool}
    test_values: {x: [{min: -4, max: 4}, {when: "dtype(x) == 'uint8'", min: 0, max: 255}]}
    tolerances:
      float32: &half {abs: 0, rel: 0, reason: The reference rounds as the kernel does.}
      float16: *half
      bfloat16: *half
  2-beta:
    inputs: [x]
    outputs: [y]
    input_dims: {x: 1}
    supported_input_types: {floats: {x: float32}}
    output_dims: {y: "x_0, 2"}
    output_types: {y: float16}
