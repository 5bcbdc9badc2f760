"""Loops. The iterable drives the loop and emits the body, so generators fuse with their consumers."""

from collections.abc import Callable
from functools import partial

from backtrax.compiler.lattice import ELEMENT
from backtrax.compiler.lowering import functions
from backtrax.compiler.lowering.emitter import Emitter, Merge
from backtrax.compiler.lowering.values import (
    NONE,
    Boxed,
    Fields,
    PendingGenerator,
    Range,
    Value,
)
from backtrax.compiler.prelude import iterators
from backtrax.compiler.runtime import generators, layout, sequences

type Body = Callable[[Value], None]

MAX_SWITCH_LENGTH = 8


def iterate(emitter: Emitter, iterable: Value, emit_body: Body) -> None:
    """Emit a loop that runs the code of `emit_body` on each item. That may be emitted more than once."""
    scope, position, line = emitter.scope, emitter.position, emitter.builder.line

    def emit_in_scope(item: Value) -> None:
        with emitter.enter_scope(scope):
            emitter.position, emitter.builder.line = position, line
            emit_body(item)

    match iterable:
        case Range():
            _iterate_range(emitter, iterable, emit_in_scope)
        case PendingGenerator():
            functions.expand_function(emitter, iterable, emit_in_scope)
        case Fields() if len(iterable.items) <= MAX_SWITCH_LENGTH:
            _iterate_fields(emitter, iterable, emit_in_scope)
        case _:
            emitter.reject_overrides([iterable.type], "__iter__", "__getitem__")
            loops: list[tuple[int, Callable[[Emitter, Boxed, Body], None]]] = [
                (layout.LIST | layout.TUPLE, _iterate_sequence),
                (layout.DEQUE, partial(_iterate_in_prelude, iterators.iterate_deque)),
                (layout.GENERATOR, _iterate_generator),
                (
                    layout.RANGE,
                    lambda emitter, value, body: _iterate_range(emitter, unbox_range(emitter, value), body),
                ),
                (layout.STRING, partial(_iterate_in_prelude, iterators.iterate_string)),
                (layout.ANY_SET, partial(_iterate_in_prelude, iterators.iterate_set)),
                (layout.MAPPING, partial(_iterate_in_prelude, iterators.iterate_dict)),
            ]

            def emit_case(emit_loop: Callable[[Emitter, Boxed, Body], None], value: Boxed) -> Value:
                emit_loop(emitter, value, emit_in_scope)
                return NONE

            emitter.dispatch(
                emitter.box(iterable), [(kinds, partial(emit_case, loop)) for kinds, loop in loops]
            )


def unbox_range(emitter: Emitter, value: Value) -> Range:
    if isinstance(value, Range):
        return value
    words = [emitter.call_raw(sequences.get_item, emitter.box(value).word, str(index)) for index in range(3)]
    return Range(*(emitter.builder.apply("ashr exact", word, 1) for word in words))


def _iterate_in_prelude(
    generator: Callable[..., object], emitter: Emitter, iterable: Boxed, emit_body: Body
) -> None:
    iterate(emitter, emitter.call_library(generator, iterable), emit_body)


def _emit_counted_loop(
    emitter: Emitter, start: str, step: str, emit_test: Callable[[str], str], emit_body: Callable[[str], None]
) -> None:
    """Only a loop that contains another polls: the others are short, or end soon enough."""
    builder = emitter.builder
    counter, header, end = builder.create_slot(), builder.create_block(), builder.create_block()
    builder.store_slot(counter, start)
    builder.enter(header)
    index = builder.load_slot(counter)
    builder.continue_if(emit_test(index), end)
    builder.store_slot(counter, builder.apply("add nsw", index, step))
    emitter.loop_count += 1
    loop_count = emitter.loop_count
    emit_body(index)
    if emitter.loop_count > loop_count:
        emitter.poll()
    builder.jump(header)
    builder.block = end


def _iterate_range(emitter: Emitter, bounds: Range, emit_body: Body) -> None:
    builder = emitter.builder
    start, stop, step = bounds.bounds
    if step.lstrip("-").isdigit() and step != "0":
        predicate = "sgt" if step.startswith("-") else "slt"
        _emit_counted_loop(
            emitter,
            start,
            step,
            lambda index: builder.compare(predicate, index, stop),
            lambda index: emit_body(emitter.tag(index)),
        )
    else:
        count = emitter.call_raw(sequences.count_range, start, stop, step)
        _emit_counted_loop(
            emitter,
            "0",
            "1",
            lambda index: builder.compare("slt", index, count),
            lambda index: emit_body(
                emitter.tag(builder.apply("add", start, builder.apply("mul", index, step)))
            ),
        )


def _iterate_sequence(emitter: Emitter, sequence: Boxed, emit_body: Body) -> None:
    builder = emitter.builder

    def emit_test(index: str) -> str:
        return builder.compare("slt", index, builder.load_field(sequence.word, "length"))

    def emit_item(index: str) -> None:
        word = builder.load(
            builder.get_address(builder.load_field(sequence.word, "items"), 0, index), "element"
        )
        emit_body(Boxed(emitter.lattice.read(sequence.type.node, ELEMENT), word))

    _emit_counted_loop(emitter, "0", "1", emit_test, emit_item)


def _iterate_fields(emitter: Emitter, fields: Fields, emit_body: Body) -> None:
    builder = emitter.builder

    def emit_item(index: str) -> None:
        merge = Merge(emitter)
        for position, item in enumerate(fields.items[:-1]):
            else_block = builder.create_block()
            builder.continue_if(builder.compare("eq", index, position), else_block)
            merge.add(item)
            builder.block = else_block
        merge.add(fields.items[-1])
        emit_body(merge.finish())

    if len(fields.items) == 1:
        emit_body(fields.items[0])
    elif fields.items:
        _emit_counted_loop(
            emitter, "0", "1", lambda index: builder.compare("slt", index, len(fields.items)), emit_item
        )


def resume_generator(emitter: Emitter, generator: Boxed) -> Boxed:
    """Return the next item of `generator`, or the unbound marker."""
    word = emitter.call_raw(generators.resume_generator, generator.word, functions.get_callee_depth(emitter))
    return Boxed(emitter.lattice.read(generator.type.node, ELEMENT), word)


def _iterate_generator(emitter: Emitter, generator: Boxed, emit_body: Body) -> None:
    builder = emitter.builder
    header, end = builder.create_block(), builder.create_block()
    builder.enter(header)
    item = resume_generator(emitter, generator)
    builder.continue_if(builder.compare("ne", item.word, layout.UNBOUND_WORD), end)
    emitter.loop_count += 1
    emit_body(item)
    builder.jump(header)
    builder.block = end


def unpack(emitter: Emitter, value: Value, count: int) -> list[Value]:
    if isinstance(value, Fields) and len(value.items) == count:
        return value.items
    builder = emitter.builder
    if value.kinds & ~(layout.SEQUENCE | layout.NONE | layout.NUMBER):
        value = emitter.call_library(iterators.take_items, value, emitter.get_constant(count + 1))
    sequence = emitter.narrow(value, layout.SEQUENCE)
    builder.require(
        builder.compare("eq", builder.load_field(sequence.word, "length"), count), layout.EXCEPTION
    )
    items = _get_items_address(emitter, sequence)
    return [
        Boxed(
            emitter.lattice.read(sequence.type.node, index),
            builder.load(builder.get_address(items, 0, index), "element"),
        )
        for index in range(count)
    ]


def _get_items_address(emitter: Emitter, sequence: Boxed) -> str:
    if sequence.kinds == layout.TUPLE:
        return emitter.builder.apply("add", sequence.word, layout.SEQUENCE_SIZE)
    return emitter.builder.load_field(sequence.word, "items")
