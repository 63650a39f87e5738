from checkers.lint.usage import Use, uses


def test_what_rules_and_outputs_mention_through_their_definitions(toy_spec):
    spec = toy_spec("""
        inputs: [x, y]
        outputs: [z]
        definitions: {unused: x_0, side(i): "y[i]", outer: side(x_1)}
        input_dim_constraints: [outer > 0]
        output_dims: {z: rank(x)}
    """)
    assert uses(spec) == {Use("x", "index", 1), Use("y", "index", None), Use("x", "rank", None)}
