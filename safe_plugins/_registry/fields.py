"""Maps an array function's settings to its plugin's fields, and back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from checkers import Tensor
from safe_plugins._runtime.arguments import choice


class Enumerated:
    """A field that holds the position of a string among `options`."""

    def __init__(self, field: str, options: tuple[str, ...]) -> None:
        self.field, self.options = field, options


class FieldMap:
    def __init__(
        self,
        settings: Mapping[str, str | tuple[str, ...] | Enumerated],
        derived: Callable[[Tensor], Mapping[str, Any]] = lambda first: {},
    ) -> None:
        """`settings` gives each setting's field, or a field for each of its elements.

        Their order is that in which the function passes them to `run`. `derived` gives the fields
        that have no setting, from the first input.
        """
        self.settings, self._derived = settings, derived

    def __call__(self, first: Tensor, *values: object) -> dict[str, Any]:
        return self.from_settings(first, dict(zip(self.settings, values, strict=True)))

    def from_settings(self, first: Tensor, values: Mapping[str, Any]) -> dict[str, Any]:
        """A setting that is None, or is left out, gives no field."""
        fields: dict[str, Any] = {}
        for name, value in values.items():
            target = self.settings[name]
            if value is None:
                continue
            if isinstance(target, Enumerated):
                fields[target.field] = target.options.index(choice(name, value, target.options))
            elif isinstance(target, tuple):
                fields.update(zip(target, value, strict=True))
            else:
                fields[target] = int(value) if isinstance(value, bool) else value
        return {**fields, **self._derived(first)}

    def to_settings(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A setting whose fields are absent is None."""
        values: dict[str, Any] = {}
        for name, target in self.settings.items():
            if isinstance(target, Enumerated):
                values[name] = target.options[fields[target.field]]
            elif isinstance(target, tuple):
                values[name] = tuple(fields[one] for one in target if one in fields) or None
            else:
                values[name] = fields.get(target)
        return values
