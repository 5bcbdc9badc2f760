"""Turns the body of a generator into a state machine.

A generator is a `layout.Generator`, followed by its arguments or the slots that are live at a `yield`. Its
target is the code that resumes it, which returns the next value, or the unbound marker when it is exhausted.
"""

import re

from backtrax.compiler.ir import Block, Builder
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.runtime import layout, memory
from backtrax.compiler.runtime.generators import DELEGATING

RUNNING, EXHAUSTED = -1, -2
NAME_PATTERN = re.compile(r"%[st]\d+")
STORE_PATTERN = re.compile(r"store \w+ (\S+), ptr (%s\d+)")


class GeneratorFrame:
    def __init__(self, emitter: Emitter, symbol: str, argument_count: int) -> None:
        self.emitter = emitter
        self.builder = emitter.builder
        self.symbol = f"{symbol}.resume"
        self.argument_count = argument_count
        self.suspensions: list[tuple[Block, Block]] = []
        self.state = self.builder.load_field("%frame", "resume_point")
        self._store_state(RUNNING)

    def _get_field_address(self, index: int) -> str:
        return self.builder.get_address("%frame", layout.GENERATOR_SIZE, index)

    def _store_state(self, state: int) -> None:
        self.builder.store_field("%frame", "resume_point", state)

    def load_arguments(self) -> list[str]:
        """Begin the code of the first resumption."""
        builder = self.builder
        self.dispatcher, self.start = builder.block, builder.create_block()
        self.start.assigned = frozenset()
        builder.block = self.start
        return [builder.load(self._get_field_address(index), "frame") for index in range(self.argument_count)]

    def suspend(self, word: str) -> None:
        builder = self.builder
        if builder.is_reachable:
            self._store_state(len(self.suspensions) + 1)
            suspend_block, resume_block = builder.block, builder.create_block()
            builder.terminate(f"ret i64 {word}", resume_block)
            builder.block = resume_block
            self.suspensions.append((suspend_block, resume_block))

    def delegate(self, generator: str) -> None:
        """Yield every item of `generator`, to which nothing else refers."""
        self.builder.store(
            self.builder.get_state_address(layout.STATE_OFFSETS["delegate"]), "state.delegate", generator
        )
        self.suspend(str(DELEGATING))

    def finish(self, signature: str, argument_words: list[str]) -> None:
        """Add the resuming function to the module, and the function `signature`, which creates the record."""
        builder = self.builder
        exhausted_block = builder.create_block()
        builder.enter(exhausted_block)
        self._store_state(EXHAUSTED)
        builder.terminate(f"ret i64 {layout.UNBOUND_WORD}")
        exhausted_block.assigned = frozenset()
        field_count = self._save_live_slots()

        builder.block = self.dispatcher
        builder.require(builder.compare("ne", self.state, RUNNING), layout.EXCEPTION)
        blocks = [self.start, *(resume_block for _, resume_block in self.suspensions)]
        cases = " ".join(f"i64 {state}, label %{block.label}" for state, block in enumerate(blocks))
        builder.terminate(f"switch i64 {self.state}, label %{exhausted_block.label} [{cases}]")
        builder.finish(f"internal i64 {self.symbol}(ptr %state, i64 %line, i64 %depth, i64 %frame) nounwind")

        creator = Builder(builder.module)
        operands = [
            str(layout.GENERATOR),
            f"ptrtoint (ptr {self.symbol} to i64)",
            str(field_count + (layout.GENERATOR_SIZE - layout.RECORD_SIZE) // 8),
        ]
        record = self.emitter.program.linker.emit_call(creator, memory.create_record, operands)
        for index, word in enumerate(argument_words):
            creator.store(creator.get_address(record, layout.GENERATOR_SIZE, index), "frame", word)
        creator.terminate(f"ret i64 {record}")
        creator.finish(signature)

    def _save_live_slots(self) -> int:
        """Keep what is live across each `yield` in the record, and return the number of its fields."""
        builder = self.builder
        live_names = _compute_liveness(builder.blocks)
        spilled_names = {name for _, resume_block in self.suspensions for name in live_names[resume_block]}
        slots = {
            name: name if name in builder.slots else builder.create_slot(builder.types[name])
            for name in sorted(spilled_names)
        }
        for block in builder.blocks:
            _demote_temporaries(builder, block, slots)
        for suspend_block, resume_block in self.suspensions:
            return_instruction, resume_instructions = (
                suspend_block.instructions.pop(),
                resume_block.instructions,
            )
            resume_block.instructions = []
            for index, name in enumerate(sorted(live_names[resume_block])):
                slot_type = builder.slots[slots[name]]
                builder.block = suspend_block
                builder.store(
                    self._get_field_address(index), "frame", builder.load_slot(slots[name]), slot_type
                )
                builder.block = resume_block
                builder.store_slot(
                    slots[name], builder.load(self._get_field_address(index), "frame", slot_type)
                )
            suspend_block.instructions.append(return_instruction)
            resume_block.instructions += resume_instructions
        return max(
            [self.argument_count, *(len(live_names[resume_block]) for _, resume_block in self.suspensions)]
        )


def _split_instruction(instruction: str) -> tuple[str | None, list[str]]:
    """Return the temporary or the slot that `instruction` defines, and those that it uses."""
    if store := STORE_PATTERN.fullmatch(instruction):
        return store[2], NAME_PATTERN.findall(store[1])
    names = NAME_PATTERN.findall(instruction)
    return (names[0], names[1:]) if instruction.startswith("%") else (None, names)


def _compute_liveness(blocks: list[Block]) -> dict[Block, set[str]]:
    """Return the temporaries and slots that are live at the start of each block."""
    live_names: dict[Block, set[str]] = {}
    defined_names: dict[Block, set[str | None]] = {}
    for block in blocks:
        live_names[block], defined_names[block] = set(), set()
        for instruction in block.instructions:
            definition, used_names = _split_instruction(instruction)
            live_names[block].update(name for name in used_names if name not in defined_names[block])
            defined_names[block].add(definition)
    has_changed = True
    while has_changed:
        has_changed = False
        for block in reversed(blocks):
            for successor in block.successors:
                if new_live_names := live_names[successor] - defined_names[block] - live_names[block]:
                    live_names[block] |= new_live_names
                    has_changed = True
    return live_names


def _demote_temporaries(builder: Builder, block: Block, slots: dict[str, str]) -> None:
    """Pass each temporary in `slots` through its slot, as its definition no longer dominates its uses."""

    def reload(match: re.Match[str]) -> str:
        name = match[0]
        return (
            builder.load_slot(slots[name])
            if name in slots and name not in (slots[name], definition)
            else name
        )

    instructions, block.instructions = block.instructions, []
    builder.block = block
    for instruction in instructions:
        definition = _split_instruction(instruction)[0]
        builder.emit(NAME_PATTERN.sub(reload, instruction))
        if definition in slots and definition != slots[definition]:
            builder.store_slot(slots[definition], definition)
