"""One version's block of keys, most of which map declared names to one property each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from checkers.dialect.document import Log, Node
from checkers.findings import Code, Place, suggest

T = TypeVar("T")

NVIDIA_KEYS = (
    *("interface", "inputs", "outputs", "input_dims", "input_dim_range", "input_dim_constraints"),
    *("supported_input_types", "output_dims", "attributes", "attribute_types", "attribute_length"),
    *("attribute_dims", "attribute_dim_range", "attribute_options", "attribute_constraints"),
    *("attributes_required", "configs", "golden_io_path", "golden_reference_script"),
    *("abs_tol", "rel_tol", "fp16_atol", "fp16_rtol", "bf16_atol", "bf16_rtol"),
)
EXTENSION_KEYS = (
    *("description", "descriptions", "inputs_optional", "supported_formats", "output_types"),
    *("output_dim_range", "attribute_defaults", "weights", "definitions", "max_extent"),
    *("max_elements", "tolerances", "test_values", "inputs_repeated", "shape_inputs"),
    *("outputs_when", "data_sizes", "attributes_ignored", "warnings", "known_faults", "source"),
    "releases",
)


class Block:
    """Reads keys. What is malformed goes to the log, and then counts as absent."""

    def __init__(self, node: Node, log: Log, keys: Collection[str]) -> None:
        self.place, self.log = node.place, log
        self._nodes = node.record(keys, log)
        self.repeated: Mapping[str, Sequence[str]] = {}
        """The tensors of a repeated input. A property given for it is given for each."""

    def __contains__(self, key: str) -> bool:
        return key in self._nodes

    def get(self, key: str, read: Callable[[Node], T], default: T) -> T:
        if key in self._nodes:
            with self.log.recovering():
                return read(self._nodes[key])
        return default

    def items(self, key: str) -> tuple[Node, ...]:
        return self.get(key, Node.items, ())

    def table(self, key: str) -> dict[str, Node]:
        return self.get(key, Node.table, {})

    def names(self, key: str, declared: Collection[str] | None = None) -> dict[str, Place]:
        """A list of distinct names, which must be among `declared` if that is given."""
        names: dict[str, Place] = {}
        for node in self.items(key):
            with self.log.recovering():
                name = node.text()
                if name in names:
                    message = f"{name!r} is listed twice in {key}."
                    self.log.append(node.finding(Code.DUPLICATE_KEY, message))
                elif declared is None or self.is_declared(name, node, key, declared):
                    names[name] = node.place
        return names

    def each(
        self, key: str, declared: Collection[str], read: Callable[[str, Node], T]
    ) -> dict[str, T]:
        """A property of each declared name that `key` mentions."""
        return self.each_in(self.table(key), key, declared, read)

    def each_in(
        self,
        table: dict[str, Node],
        key: str,
        declared: Collection[str],
        read: Callable[[str, Node], T],
    ) -> dict[str, T]:
        values = {}
        for given, node in table.items():
            names = [given] if given in declared else self.repeated.get(given, [given])
            if self.is_declared(names[0], node, key, declared):
                with self.log.recovering():
                    for name in names:
                        if name == given or name not in table:
                            values[name] = read(name, node)
        return values

    def is_declared(self, name: str, node: Node, key: str, declared: Collection[str]) -> bool:
        if name not in declared:
            message = f"{key} mentions {name!r}, which is not declared."
            self.log.append(node.finding(Code.UNDECLARED_NAME, message, suggest(name, declared)))
        return name in declared
