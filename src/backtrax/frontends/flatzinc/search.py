"""The search annotations of a solve item, as `SolveOptions`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from backtrax.core.engine import SolveOptions
from backtrax.formats.flatzinc import Annotation, Declaration
from backtrax.model.expression import Variable

VARIABLE_RULES = {
    **{name: name for name in ("input_order", "first_fail", "smallest", "largest")},
    "most_constrained": "first_fail",
    "dom_w_deg": "first_fail",
}
VALUE_RULES = {
    "indomain": "min",
    "indomain_min": "min",
    "indomain_max": "max",
    "indomain_split": "split",
    "indomain_reverse_split": "reverse_split",
    "outdomain_min": "reverse_split",
    "outdomain_max": "split",
}
DEFAULT_VARIABLE_RULE, DEFAULT_VALUE_RULE = "first_fail", "min"


class SearchAnnotations:
    def __init__(self, annotations: Sequence[Annotation]) -> None:
        self._groups: list[tuple[list[Declaration], str, str]] = []
        self._hints: dict[Declaration, int] = {}
        self.unsupported_names: dict[str, None] = {}
        """The annotations that are ignored, and the rules that a default replaces."""

        for annotation in _flatten_sequences(annotations):
            match annotation:
                case "int_search" | "bool_search", [
                    list(terms),
                    Annotation() as first,
                    Annotation() as second,
                    *_,
                ]:
                    variable_rule = self._translate_rule(first, VARIABLE_RULES, DEFAULT_VARIABLE_RULE)
                    value_rule = self._translate_rule(second, VALUE_RULES, DEFAULT_VALUE_RULE)
                    declarations = [term for term in terms if isinstance(term, Declaration)]
                    self._groups.append((declarations, variable_rule, value_rule))
                case "warm_start", [list(terms), list(values)]:
                    pairs = zip(terms, values, strict=False)
                    self._hints |= {
                        a: b for a, b in pairs if isinstance(a, Declaration) and isinstance(b, int)
                    }
                case _:
                    self.unsupported_names[annotation.name] = None

    def list_declarations(self) -> list[Declaration]:
        return [
            *self._hints,
            *(declaration for declarations, _, _ in self._groups for declaration in declarations),
        ]

    def build_options(self, variables: Mapping[Declaration, Variable]) -> SolveOptions:
        """`variables` has an entry for each of `list_declarations()`."""
        hints = [(variables[declaration], int(value)) for declaration, value in self._hints.items()]
        return SolveOptions(
            hint={variable.position: value for variable, value in hints if value in variable.domain},
            branching=[
                ([variables[member] for member in group], a, b) for group, a, b in self._groups if group
            ],
        )

    def _translate_rule(self, rule: Annotation, rules: Mapping[str, str], default: str) -> str:
        if rule.name not in rules:
            self.unsupported_names[rule.name] = None
        return rules.get(rule.name, default)


def _flatten_sequences(values: Sequence[Any]) -> Iterator[Annotation]:
    for value in values:
        match value:
            case Annotation("seq_search" | "warm_start_array", [list(members)]):
                yield from _flatten_sequences(members)
            case Annotation():
                yield value
