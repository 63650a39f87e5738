"""Errors that need the whole spec: what it offers, but its own rules forbid."""

from __future__ import annotations

from collections.abc import Iterator

from checkers.attributes import check_attribute
from checkers.findings import Code, Finding, Place
from checkers.inputs import check_types
from checkers.lint.search import Goal, Search
from checkers.solver import SolverGaveUpError
from checkers.spec import Config, Formula, Spec


def find_contradictions(spec: Spec, deadline: float) -> Iterator[Finding]:
    for config in spec.configs:
        for reason in _config_errors(spec, config):
            message = f"The config {config.label!r} breaks its spec: {reason.message}"
            yield Finding(Code.BAD_CONFIG, message, reason.rule, reason.actual, place=config.place)
    try:
        yield from _search(spec, Search(spec, deadline))
    except SolverGaveUpError as error:
        message = f"Version {spec.version} was not fully searched for contradictions: {error}."
        yield Finding(Code.LINT_UNDECIDED, message, place=spec.place)


def _search(spec: Spec, search: Search) -> Iterator[Finding]:
    if not search.exists(spec.formulas, Goal()):
        yield _unsatisfiable(spec, search, _minimal_conflict(spec, search, Goal()))
        return
    for goal, code, subject, place in _declared_options(spec):
        if not search.exists(spec.formulas, goal):
            conflict = _minimal_conflict(spec, search, goal)
            rule = "; ".join(map(str, conflict)) or "supported_input_types"
            fix = "Remove it, or add the types or relax the rules that exclude it."
            yield Finding(code, f"No valid call has {subject}.", rule, fix=fix, place=place)


def _minimal_conflict(spec: Spec, search: Search, goal: Goal) -> list[Formula]:
    """Formulas that cannot hold together, but can without any one of them."""
    conflict = spec.formulas
    for formula in spec.formulas:
        others = [other for other in conflict if other is not formula]
        if not search.exists(others, goal):
            conflict = others
    return conflict


def _unsatisfiable(spec: Spec, search: Search, formulas: list[Formula]) -> Finding:
    if len(formulas) == 1 and formulas[0] in search.errors:
        message = f"The expression cannot be evaluated: {search.errors[formulas[0]]}."
        return Finding(Code.BAD_EXPRESSION, message, str(formulas[0]), place=formulas[0].place)
    lines = ", ".join(str(formula.place.line) for formula in formulas)
    message = f"No call within the stated types and ranges meets line(s) {lines}."
    place = formulas[-1].place if formulas else spec.place
    return Finding(Code.UNSATISFIABLE, message, "; ".join(map(str, formulas)), place=place)


def _declared_options(spec: Spec) -> Iterator[tuple[Goal, Code, str, Place]]:
    """Each thing that the spec presents as possible."""
    unreachable = Code.UNREACHABLE_OPTION
    for combination in spec.type_combinations:
        subject = f"the types of {combination.label!r}"
        yield Goal(combination.dtypes), unreachable, subject, combination.place
    for described in spec.inputs:
        name = described.name
        if described.is_optional:
            yield Goal(present=frozenset({name})), unreachable, repr(name), described.place
        for dtype, formats in (described.formats or {}).items():
            for format in formats:
                goal = Goal({name: [dtype]}, {name: format}, present=frozenset({name}))
                yield goal, unreachable, f"{name} as {dtype} {format}", described.place
    for attribute in spec.attributes:
        name = attribute.name
        if name in spec.omissible:
            yield Goal(present=frozenset({name})), unreachable, repr(name), attribute.place
        for option in attribute.options or () if attribute.is_scalar else ():
            place = attribute.options_place or attribute.place
            yield Goal(attributes={name: option}), unreachable, f"{name} = {option!r}", place
    for config in spec.configs:
        if not any(_config_errors(spec, config)):
            for goal, alternative in _config_goals(spec, config):
                subject = f"the settings of the config {config.label!r}{alternative}"
                yield goal, Code.BAD_CONFIG, subject, config.place


def _config_goals(spec: Spec, config: Config) -> Iterator[tuple[Goal, str]]:
    """The config's fixed settings, alone and then with each of its alternatives."""
    dtypes = {name: [dtype] for name, dtype in config.input_types.items()}
    settings = {
        attr.name: [check_attribute(attr, value)[0] for value in config.attributes[attr.name]]
        for attr in spec.attributes
        if attr.name in config.attributes
    }
    fixed = {name: values[0] for name, values in settings.items() if len(values) == 1}
    present = frozenset(dtypes)
    yield Goal(dtypes, {}, fixed, present), ""
    for name, values in settings.items():
        for value in values if len(values) > 1 else ():
            yield Goal(dtypes, {}, {**fixed, name: value}, present), f" with {name} = {value!r}"


def _config_errors(spec: Spec, config: Config) -> Iterator[Finding]:
    """What is wrong with each setting on its own."""
    yield from check_types(spec, config.input_types)
    for attribute in spec.attributes:
        for value in config.attributes.get(attribute.name, ()):
            yield from check_attribute(attribute, value)[1]
    for output in spec.outputs:
        stated = config.output_types.get(output.name)
        derived = config.input_types.get(output.like) if output.like else output.dtype
        if stated and derived and stated is not derived:
            yield Finding(
                Code.BAD_CONFIG, f"The output {output.name!r} is {derived}, not {stated}."
            )
