"""Loads the models and solutions that release 0.1.0 pickled, which refer to names that have since changed."""

import sys
from types import ModuleType
from typing import Any

lazy from backtrax.core import picture
lazy from backtrax.model import constraints, expression, functions

_MERGED_MODULES = (
    "variable",
    "arithmetic",
    *(
        f"constraints.{name}"
        for name in ("all_different", "comparison", "logic", "pairwise", "table", "where")
    ),
)
_RENAMED_ATTRIBUTES = {
    "_named": "_namespace",
    "shown": "output_spec",
    "named": "namespace",
    "absurd": "false_constraint",
}


def register_legacy_modules() -> None:
    """Give `pickle` a module under each removed name."""
    for name in "picture", *(f"model.{name}" for name in _MERGED_MODULES):
        module = sys.modules[f"backtrax.{name}"] = ModuleType(f"backtrax.{name}")
        vars(module)["__getattr__"] = _resolve_legacy_name


def migrate_attributes(instance: object, state: dict[str, Any]) -> None:
    """The `__setstate__` of `Model` and `Network`."""
    renames = _RENAMED_ATTRIBUTES if "_named" in state or "absurd" in state else {}
    vars(instance).update({renames.get(name, name): value for name, value in state.items()})


def _resolve_legacy_name(name: str) -> Any:
    if name.startswith("__"):  # tools probe every entry of `sys.modules` for `__file__` and the like
        raise AttributeError(name)
    return (
        _LegacyLookup if name == "_Lookup" else getattr(picture, name, None) or type(name, (_LegacyNode,), {})
    )


class _LegacyNode:
    """An object of a removed class. It becomes its current equivalent when its state is loaded."""

    result = _holds = _has = _chosen = None  # methods that the state refers to, and that nothing calls

    def __setstate__(self, state: dict[str, Any]) -> None:
        node = _rebuild_node(type(self).__name__, state)
        self.__class__, self.__dict__ = type(node), vars(node)


def _rebuild_node(class_name: str, state: dict[str, Any]) -> Any:
    name, operands = state.get("name", ""), state.get("operands", ())
    match class_name:
        case "Variable":
            return expression.Variable(name, state["position"], state["domain"])
        case "Table":
            return expression.Table(operands, state["rows"])
        case "Extreme":
            return functions.Extremum(name, operands)
        case "Call":
            return functions.apply(
                callee.entries if isinstance(callee := state["called"], _LegacyLookup) else callee, *operands
            )
        case "Where":
            return constraints.where(state["called"], *operands)
        case "Pairwise":
            return constraints.pairwise(operands, state["rule"])
        case "AllDifferent":
            return constraints.all_different(operands)
    return getattr(expression, class_name)(name, *operands)


class _LegacyLookup:
    entries: Any
