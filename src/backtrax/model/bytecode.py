"""The operands of CPython instructions, recovered by symbolic execution of a code object.

A special method such as `__hash__` is not told which operation invoked it. The caller's frame identifies
the instruction, and this module identifies what that instruction operates on. `analyze_names` uses the same
operands to tell how a function uses its global and free names.
"""

import weakref
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from types import CodeType, FrameType
from typing import Any, NamedTuple
lazy import dis
lazy from inspect import getattr_static

from backtrax.util.code_objects import iterate_code_objects

UNKNOWN: Any = object()
"""The value of an operand that cannot be evaluated without side effects."""

ANY_SET: Any = object()
"""The keys of a set whose members cannot be evaluated."""

_NAME_LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_NAME", "LOAD_GLOBAL")
_CONSTANT_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")
_MUTATING_METHODS = ("add", "append", "extend", "setdefault", "update")
_NO_OUTPUT_PREFIXES = (
    *("STORE_", "DELETE_", "POP_", "JUMP", "END_FOR", "RETURN_VALUE", "RAISE_", "RERAISE", "MAKE_CELL"),
    *("NOP", "NOT_TAKEN", "RESUME", "EXTENDED_ARG", "COPY_FREE_VARS"),
    *("LIST_", "SET_ADD", "SET_UPDATE", "MAP_ADD", "DICT_"),
)


class Instruction:
    """An instruction, linked to the instructions that produce its inputs and consume its output."""

    __slots__ = ("argument", "consumers", "inputs", "opname")

    def __init__(self, opname: str, argument: Any = None, inputs: tuple[Instruction, ...] = ()) -> None:
        self.opname, self.argument, self.inputs = opname, argument, inputs
        self.consumers: list[Instruction] = []
        for producer in inputs:
            producer.consumers.append(self)

    @property
    def is_subscript(self) -> bool:
        return self.opname == "BINARY_OP" and self.argument == "[]"

    @property
    def is_call(self) -> bool:
        return self.opname in ("CALL", "CALL_KW")

    @property
    def loaded_name(self) -> str | None:
        return self.argument if self.opname.startswith(_NAME_LOADS) else None

    def evaluate(self, frame: FrameType) -> Any:
        """Return the output if it is a constant, a name, or an attribute or item of one; else `UNKNOWN`."""
        if self.opname in _CONSTANT_LOADS:
            return self.argument
        if (name := self.loaded_name) is not None:
            local_scopes = () if self.opname == "LOAD_GLOBAL" else (frame.f_locals,)
            scopes = *local_scopes, frame.f_globals, frame.f_builtins
            return next((scope[name] for scope in scopes if name in scope), UNKNOWN)
        if self.opname not in ("LOAD_ATTR", "BINARY_OP", "BUILD_TUPLE"):
            return UNKNOWN
        values = [producer.evaluate(frame) for producer in self.inputs]
        if any(value is UNKNOWN for value in values):
            return UNKNOWN
        if self.opname != "BINARY_OP":
            return (
                getattr_static(values[0], self.argument, UNKNOWN)
                if self.opname == "LOAD_ATTR"
                else tuple(values)
            )
        match self.argument, values:
            case "+" | "-", [int(left), int(right)]:
                return left + right if self.argument == "+" else left - right
            case "[]", [list() | tuple() | dict() as container, int() | str() | tuple() as key]:
                with suppress(LookupError, TypeError):
                    return container[key]  # type: ignore[index]
        return UNKNOWN

    def evaluate_keys(self, frame: FrameType) -> Any:
        """Like `evaluate`, but for a set or dict that is built in place, return a collection of its keys."""
        if self.opname in ("BUILD_SET", "BUILD_LIST", "BUILD_TUPLE", "BUILD_MAP"):
            keys = [
                operand.evaluate(frame) for operand in self.inputs[:: 2 if self.opname == "BUILD_MAP" else 1]
            ]
            if keys and all(key is not UNKNOWN for key in keys):
                return keys
            return ANY_SET if self.opname == "BUILD_SET" else UNKNOWN
        if self.opname == "BINARY_OP" and self.argument in ("|", "&", "-", "^"):  # a superset of the keys
            left, right = (operand.evaluate_keys(frame) for operand in self.inputs)
            is_known = isinstance(left, Collection) and isinstance(right, Collection)
            return [*left, *right] if is_known else UNKNOWN
        if self.opname != "CALL":
            return self.evaluate(frame)
        function = self.inputs[0]
        if function.opname == "LOAD_ATTR" and function.argument in ("keys", "copy"):
            return function.inputs[0].evaluate_keys(frame)
        constructor = function.evaluate(frame)
        is_set = constructor is set or constructor is frozenset
        if is_set or constructor is dict or constructor is defaultdict:
            source = self.inputs[-1].evaluate_keys(frame)
            if isinstance(source, dict):
                return source
        return ANY_SET if is_set else UNKNOWN


type Listing = dict[int, list[Instruction]]
"""By bytecode offset, the instruction there. A superinstruction is split into its two parts."""

_listings: dict[int, Listing] = {}  # by id, because hashing a code object takes linear time


def decode_instructions(code: CodeType) -> Listing:
    if id(code) not in _listings:
        _listings[id(code)] = _execute_symbolically(code)
        weakref.finalize(code, _listings.pop, id(code))
    return _listings[id(code)]


def get_current_instruction(frame: FrameType) -> Instruction:
    listing = decode_instructions(frame.f_code)
    # A specialized instruction may leave `f_lasti` in its inline cache.
    return next(listing[offset] for offset in range(frame.f_lasti, -1, -2) if offset in listing)[0]


def _execute_symbolically(code: CodeType) -> Listing:
    listing: Listing = {}
    stack: list[Instruction] = []
    stacks_at_jump_targets: dict[int, list[Instruction]] = {}
    for raw_instruction in dis.get_instructions(code):
        if (jump_stack := stacks_at_jump_targets.pop(raw_instruction.offset, None)) is not None:
            # Where two paths join, a slot that differs between them has no single producer.
            is_join = len(jump_stack) == len(stack)
            pairs = zip(jump_stack, stack if is_join else jump_stack, strict=True)
            stack = [first if first is second else Instruction("PHI") for first, second in pairs]
        listing[raw_instruction.offset] = []
        for opname, argument, effect in _split_superinstruction(raw_instruction):
            output_count = _count_outputs(opname, effect)
            inputs = [stack.pop() if stack else Instruction("PHI") for _ in range(output_count - effect)]
            instruction = Instruction(opname, argument, tuple(reversed(inputs)))
            listing[raw_instruction.offset].append(instruction)
            if output_count:
                stack += [instruction, *(Instruction("PHI") for _ in range(output_count - 1))]
        if raw_instruction.jump_target is not None and raw_instruction.jump_target > raw_instruction.offset:
            stacks_at_jump_targets[raw_instruction.jump_target] = stack.copy()
    return listing


def _split_superinstruction(raw: dis.Instruction) -> list[tuple[str, Any, int]]:
    """Return the opname, the argument and the stack effect of each part of `raw`."""
    if raw.opname.count("_FAST") == 2:
        first_operation = ("LOAD_FAST", 1) if raw.opname.startswith("LOAD") else ("STORE_FAST", -1)
        second_operation = ("STORE_FAST", -1) if raw.opname.endswith("STORE_FAST") else ("LOAD_FAST", 1)
        return [
            (first_operation[0], raw.argval[0], first_operation[1]),
            (second_operation[0], raw.argval[1], second_operation[1]),
        ]
    argument = raw.argrepr if raw.opname == "BINARY_OP" else raw.argval
    return [(raw.opname, argument, dis.stack_effect(raw.opcode, raw.arg, jump=False))]


def _count_outputs(opname: str, effect: int) -> int:
    if opname.startswith(_NO_OUTPUT_PREFIXES):
        return 0
    if opname in ("LOAD_ATTR", "GET_ITER", "UNPACK_SEQUENCE"):
        return effect + 1
    return max(effect, 1)


class NameUsage(NamedTuple):
    global_names: set[str]
    mutated_names: set[str]
    """Of the containers that the code inserts into."""
    read_attributes: dict[str, set[str]]
    """The attributes of each global or free name that the code uses only to read attributes."""


@lru_cache(maxsize=256)
def analyze_names(function_code: CodeType) -> NameUsage:
    usage, escaping_names = NameUsage(set(), set(), {}), set()
    for code in iterate_code_objects(function_code):
        for load in chain.from_iterable(decode_instructions(code).values()):
            if (name := load.loaded_name) is None:
                continue
            if _is_mutated(load):
                usage.mutated_names.add(name)
            if load.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                usage.global_names.add(name)
            if load.opname.startswith("LOAD_FAST") and name in code.co_freevars:
                continue  # the cell, for a nested function
            attribute_reads = [
                use for use in load.consumers if use.opname == "LOAD_ATTR" and not _is_mutated(use)
            ]
            usage.read_attributes.setdefault(name, set()).update(use.argument for use in attribute_reads)
            if not attribute_reads or attribute_reads != load.consumers:
                escaping_names.add(name)
    for name in escaping_names:
        del usage.read_attributes[name]
    return usage


def _is_mutated(load: Instruction) -> bool:
    """Return whether the code inserts into the container that `load` pushes."""
    return any(
        (use.opname == "STORE_SUBSCR" and use.inputs[1] is load)
        or (use.opname == "LOAD_ATTR" and use.argument in _MUTATING_METHODS)
        for use in load.consumers
    )
