"""Loads the problem that the command line names, from the catalogue or from a user's file."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
lazy from difflib import get_close_matches

from backtrax.cli.exit_status import USER_FILES, print_error
from backtrax.cli.problem_arguments import (
    convert_positional_arguments,
    get_signature,
    parse_problem_arguments,
    reject_options,
)
from backtrax.core.problem import Problem
from backtrax.model.instances import InstanceBatch, InstanceSource
from backtrax.model.model import Model
from backtrax.problems import catalogue
lazy from backtrax.frontends.flatzinc.translation import load_flatzinc

STANDARD_INPUT = "<stdin>"
USER_MODULE_NAME = "__problem__"


class InstanceStream(NamedTuple):
    """An `InstanceSource` of several instances. `batches` can be read only once, as it may be a pipe."""

    source: InstanceSource
    first_instance: InstanceBatch
    batches: Iterator[InstanceBatch]


class SingleProblem(NamedTuple):
    problem: Problem[Any] | Model
    instance: InstanceBatch | None = None
    """The same problem as a batch of one, if it came from an `InstanceSource`."""


def load_problems(name: str, arguments: Sequence[str]) -> SingleProblem | InstanceStream:
    reject_options([name])
    if entry := catalogue.find_entry(name):
        result = _call_factory(name, entry.load_factory(), arguments, entry.example)
    elif isinstance(result := _load_user_attribute(name), Problem | Model):
        if arguments:
            reject_options(arguments)
            raise ValueError(f"{name} is an object, and takes no arguments")
    elif callable(result):
        result = _call_factory(name, result, arguments)
    if isinstance(result, InstanceSource):
        return _open_source(result)
    if not isinstance(result, Problem | Model):
        type_name = type(result).__name__
        raise TypeError(f"{name} gives {type_name}: it must subclass bt.Problem, or return one or a Model")
    return SingleProblem(result)


def load_problem(name: str, arguments: Sequence[str]) -> Problem[Any] | Model:
    """Load one problem: the first, with a warning, if the input has several."""
    loaded_input = load_problems(name, arguments)
    if isinstance(loaded_input, SingleProblem):
        return loaded_input.problem
    hint = " --puzzle K selects another" if catalogue.find_entry(name) else ""
    print_error(f"there are several instances, and this is the first.{hint}")
    return loaded_input.source.build_problem(loaded_input.first_instance)


def reject_single_problem_options(values_by_option: Mapping[str, object]) -> None:
    for option, value in values_by_option.items():
        if value:
            raise ValueError(
                f"{option} is for one problem, and there are several: select one with --puzzle K"
            )


def _open_source(source: InstanceSource) -> SingleProblem | InstanceStream:
    """Read only as far as needed to tell one instance from several."""
    batches = source.iterate_batches()
    if (first_batch := next(batches, None)) is None:
        raise ValueError("the input has no instance")
    if first_batch.size == 1:
        if (second_batch := next(batches, None)) is None:
            return SingleProblem(source.build_problem(first_batch), first_batch)
        batches = chain([second_batch], batches)
    return InstanceStream(source, first_batch.slice_instances(0), chain([first_batch], batches))


def _call_factory(name: str, factory: Any, arguments: Sequence[str], example: str = "") -> Any:
    positional_arguments, keywords = parse_problem_arguments(factory, arguments)
    values = convert_positional_arguments(factory, positional_arguments)
    try:
        get_signature(factory).bind(*values, **keywords)
    except TypeError as error:
        raise TypeError(f"{name}: {error}{example and f', as in: {name} {example}'}") from None
    return factory(*values, **keywords)


def _load_user_attribute(reference: str) -> Any:
    """Return the object that `reference`, of the form `FILE.py:Name` or `FILE.fzn`, names."""
    if reference.lower().endswith(".fzn"):
        return load_flatzinc(reference)
    if reference.lower().endswith(".mzn"):
        raise ValueError(
            f"{reference} is MiniZinc: run it, or compile it to FlatZinc, with `minizinc --solver backtrax`"
        )
    path, colon, attribute = reference.rpartition(":")
    if reference.lower().endswith(".py") or (colon and not attribute):
        path, attribute = reference.removesuffix(":"), ""
    elif not colon:
        hint = ". `backtrax problems` lists them, and FILE.py:Name is one of your own"
        raise ValueError(
            f"unknown problem {reference!r}{_suggest_name(reference, catalogue.ENTRIES) or hint}"
        )
    namespace = vars(_execute_file(path))
    if attribute in namespace:
        return namespace[attribute]
    names = [name for name, value in namespace.items() if _can_be_problem(value)]
    hint = f": it defines {', '.join(names)}" if names else ""
    if not attribute:
        raise ValueError(f"name a problem in {path}, as in {path}:Name{hint}")
    raise ValueError(f"{path} has nothing named {attribute!r}{_suggest_name(attribute, names) or hint}")


def _execute_file(path: str) -> ModuleType:
    """Run the file as `python FILE` would, except for its `if __name__ == "__main__":` block."""
    try:
        source = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in source:  # as in UTF-16, for which Python's own error names no file
        raise ValueError(f"{path} is not plain text: save it as UTF-8")
    module = sys.modules[USER_MODULE_NAME] = ModuleType(USER_MODULE_NAME)
    module.__file__ = path
    sys.path.append(str(Path(path).absolute().parent))  # last, so that a `random.py` there shadows nothing
    USER_FILES.add(path)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _can_be_problem(value: object) -> bool:
    is_user_callable = callable(value) and getattr(value, "__module__", None) == USER_MODULE_NAME
    return is_user_callable or isinstance(value, Problem | Model)


def _suggest_name(name: str, known_names: Iterable[str]) -> str:
    return "".join(f". Did you mean {match}?" for match in get_close_matches(name, list(known_names), 1))
