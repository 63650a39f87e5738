"""The ways in which a model, or one of its nodes, can be unusable."""

from checkers import Finding


class ModelError(ValueError):
    """The model cannot be read, or the given shapes do not fit it. The message is one line."""


class InvalidNodeError(Exception):
    """A node is wrong whatever the input shapes are. The message completes "The node ..."."""


class UnknownShapeError(Exception):
    """A node's output cannot be worked out. The message says what stands in the way."""


class NoRuleError(UnknownShapeError):
    """There is no shape rule for a node's operator."""


class DeclinedError(Exception):
    """No plugin can serve a standard node without changing its meaning. The message says why."""


class RefusedError(Exception):
    """A node cannot be put in a plugin's terms, for the faults in `findings`."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings
