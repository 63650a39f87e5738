# Each extension that describes a vendor's plugin, in one contract that lint passes.
name: Everything
interface: IPluginV3
extensions: 1
domains: [ours]
source: {library: Example, release: "2.1", files: [everything.cpp]}
releases: {added: "8.6", deprecated: "10.2", replacement: Use Else.}
versions:
  "1":
    source: {fuzzed: true}
    releases: {removed: "10.12"}
    inputs: [table, size, maps]
    inputs_repeated: {maps: {min: "=1", max: "=3"}}
    shape_inputs: [size]
    outputs: [joined, found, length, extra]
    outputs_when: {extra: scale > 1}
    data_sizes: {kept: {max: maps0_0 * 2, output: length}}
    input_dims: {table: 1, size: 1, maps: 2}
    input_dim_range: {size: {min: "=2", max: "=2"}}
    supported_input_types:
      single: {table: int32, size: int64, maps: float32}
      half: {table: int32, size: int64, maps: float16}
    attributes: [scale, half]
    attributes_ignored: [step]
    attribute_types: {scale: float32, half: int32}
    attribute_length: {scale: 1, half: 1}
    attribute_options: {scale: {min: "=1", max: "=4"}, half: [0, 1]}
    attribute_defaults: {scale: 1.0, half: 0}
    input_dim_constraints:
      - table_0 == count(maps)
      - rule: all(maps[i][0] == maps0_0 for i in range(count(maps)))
        unchecked: true
      - value(size, 0) >= 1 and value(size, 1) > value(size, 0)
      - all(value(table, i) <= maps[i][1] and maps[i][1] != 5 for i in range(count(maps)))
    output_dims:
      joined: maps0_0, sum(maps[i][1] for i in range(count(maps)))
      found: kept, *(value(size, i) for i in range(2))
      length: []
      extra: floor(float32(scale * 10))
    output_types:
      joined: like maps0
      found: "'float16' if half else 'float32'"
      length: int32
      extra: int8
    warnings:
      - {kind: drops-candidates, when: maps0_0 > 100, message: Rows are dropped., fix: Use fewer.}
      - {kind: allocates, when: "dynamic(maps0, 1)", message: It allocates.}
    known_faults:
      - {finding: [wrongly-accepted, crash], breaks: [input-rank], message: No rank is checked.}
      - {finding: output-shape, when: half == 1, message: Halves are miscounted.}
