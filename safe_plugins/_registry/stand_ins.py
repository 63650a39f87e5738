"""Which of our plugins can take the place of another vendor's."""

from __future__ import annotations

from checkers import Spec, builtin_specs
from safe_plugins._registry import PLUGINS
from safe_plugins._registry.vendor_forms import VendorForm


def stand_in(theirs: Spec) -> tuple[Spec, VendorForm] | None:
    if not theirs.vendor:
        return None
    for op in PLUGINS.values():
        for form in op.serves:
            if form.plugin == theirs.name and theirs.version in form.versions:
                ours = builtin_specs().find(op.plugin, form.our_version or op.version)
                assert ours is not None
                return ours, form
    namesake = builtin_specs().find(theirs.name, theirs.version)
    return (namesake, VendorForm(theirs.name, (theirs.version,))) if namesake else None
