"""The `match` statement, with literal, capture, alternative and fixed-length sequence patterns."""

import ast

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.ir import Block
from backtrax.compiler.lowering import expressions, iteration, operators
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.values import Value
from backtrax.compiler.lowering.variables import (
    store_variable,
)
from backtrax.compiler.runtime import layout


def lower_match(emitter: Emitter, statement: ast.Match) -> None:
    builder = emitter.builder
    subject, end = emitter.box(expressions.evaluate(emitter, statement.subject)), builder.create_block()
    for case in statement.cases:
        body, else_block = builder.create_block(), builder.create_block()
        for name, value in _match_pattern(emitter, case.pattern, subject, else_block):
            store_variable(emitter, name, value)
        expressions.branch(emitter, case.guard or ast.Constant(True), body, else_block)
        builder.block = body
        emitter.lower_block(case.body)
        builder.jump(end)
        builder.block = else_block
    builder.enter(end)


def _match_pattern(
    emitter: Emitter, pattern: ast.pattern, subject: Value, else_block: Block
) -> list[tuple[str, Value]]:
    """Jump to `else_block` unless `subject` matches, and return the captures."""
    builder = emitter.builder
    match pattern:
        case ast.MatchValue(value):
            is_equal = operators.compare(emitter, ast.Eq(), subject, expressions.evaluate(emitter, value))
            builder.continue_if(emitter.to_flag(is_equal), else_block)
            return []
        case ast.MatchSingleton(constant):
            is_same = operators.compare(emitter, ast.Is(), subject, emitter.get_constant(constant))
            builder.continue_if(emitter.to_flag(is_same), else_block)
            return []
        case ast.MatchAs(inner, name):
            captures = _match_pattern(emitter, inner, subject, else_block) if inner else []
            return [*captures, (name, subject)] if name else captures
        case ast.MatchOr(alternatives):
            matched_block = builder.create_block()
            for alternative in alternatives:
                next_block = builder.create_block()
                if _match_pattern(emitter, alternative, subject, next_block):
                    raise UnsupportedError("a capture in an alternative pattern is not supported")
                builder.jump(matched_block)
                builder.block = next_block
            builder.jump(else_block)
            builder.block = matched_block
            return []
        case ast.MatchSequence(patterns) if not subject.kinds & (layout.RANGE | layout.INSTANCE):
            builder.continue_if(emitter.test_kind(subject, layout.SEQUENCE), else_block)
            sequence = emitter.box(subject).restrict(layout.SEQUENCE)
            length = builder.load_field(sequence.word, "length")
            builder.continue_if(builder.compare("eq", length, len(patterns)), else_block)
            pairs = zip(patterns, iteration.unpack(emitter, sequence, len(patterns)), strict=True)
            return [capture for pair in pairs for capture in _match_pattern(emitter, *pair, else_block)]
    raise UnsupportedError("this pattern is not supported")
