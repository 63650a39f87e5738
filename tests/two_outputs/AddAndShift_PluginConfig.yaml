name: AddAndShift
interface: IPluginV3
extensions: 1
namespaces: ["", safe_plugins]
description: Two unrelated results, for the tests of an operator with several outputs.
versions:
  "1":
    inputs: [a, b, c, keys]
    outputs: [sum, shifted]
    descriptions:
      sum: (a + b) + c in float32, rounded to a's type.
      shifted: keys + offset.

    input_dims: {a: 3, b: 3, c: 3, keys: 1}
    max_extent: 2147483647
    max_elements: 281474976710656
    supported_input_types:
      single: {a: float32, b: float32, c: float32, keys: int32}
      brain: {a: bfloat16, b: bfloat16, c: float32, keys: int32}
    supported_formats:
      a: &formats {float32: [linear, HWC], bfloat16: [linear]}
      b: *formats
      c: {float32: [linear, HWC]}

    attributes: [offset]
    attributes_required: [offset]
    attribute_types: {offset: int32}
    attribute_length: {offset: 1}
    attribute_options:
      offset: {min: "=0", max: "=2147483647"}

    input_dim_constraints:
      - rule: all(b[axis] == a[axis] and c[axis] == a[axis] for axis in range(3))
        message: The terms differ in shape.
        fix: Give a, b and c one shape.
      - rule: format(b) == format(a) and format(c) == format(a)
        message: The terms differ in format.
        fix: Give a, b and c one format.

    output_dims:
      sum: a_0, a_1, a_2
      shifted: keys_0
    output_types: {sum: like a, shifted: int64}

    test_values:
      a: &unit {min: -1, max: 1}
      b: *unit
      c: *unit
      keys: {min: -2147483648, max: 2147483647}
    tolerances:
      float32: &exact {abs: 0, rel: 0, reason: The reference rounds as the kernels do.}
      bfloat16: *exact
      int64: *exact
