"""Lowers everything that a call can reach, repeatedly, until the types are stable."""

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.interface import ENTRY_NAME, Interface
from backtrax.compiler.lattice import Type, walk_types
from backtrax.compiler.lowering import calls, expressions, functions, statements
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.program import Program
from backtrax.compiler.lowering.values import Arguments, Boxed, Scope, Value
from backtrax.compiler.runtime import layout, sequences
from backtrax.compiler.targets import Builtin, UserClass

MAX_PASS_COUNT = 200


class PythonEmitter(Emitter):
    """Implements the abstract methods with the modules that lower each construct."""

    evaluate = expressions.evaluate
    lower_block = statements.lower_block
    call_value = calls.call_value
    call_library = calls.call_library
    start_generator = functions.start_generator


def infer_types(program: Program) -> Interface:
    """Raise `UnsupportedError` if the code that can run is outside the supported language."""
    for _ in range(MAX_PASS_COUNT):
        program.start_pass()
        escaping_types = _lower_entry(program)
        program.lattice.require_order(escaping_types)
        if not program.lattice.has_changed:
            break
    else:
        raise UnsupportedError("type inference did not converge")
    if program.errors:
        raise program.errors[0]
    for escaping_type in walk_types(escaping_types):
        created_targets = [
            program.targets[index]
            for index in escaping_type.targets
            if index >= len(program.snapshot.targets)
        ]
        if escaping_type.kinds & layout.GENERATOR or not all(
            isinstance(created_value, Builtin | UserClass) for created_value in created_targets
        ):
            raise UnsupportedError("an iterator or a closure outlives the compiled call")
    return program.create_interface()


def _lower_entry(program: Program) -> list[Type]:
    """Lower the function that the session calls, and return the types that go back to CPython."""
    emitter = PythonEmitter(program, Scope(program.get_key("entry"), None, {}))
    emitter.can_propagate = False
    arguments: list[Value] = []
    for position in range(len(program.snapshot.arguments)):
        word = emitter.call_raw(sequences.get_item, "%arguments", str(position))
        arguments.append(Boxed(program.lattice.read(program.snapshot.roots, position), word))
    try:
        result = emitter.box(emitter.call_value(emitter.load_global(0), Arguments(arguments, {})))
    except UnsupportedError as error:
        program.errors.append(error)
        return []
    emitter.builder.terminate(f"ret i64 {result.word}")
    emitter.builder.finish(f"i64 @{ENTRY_NAME}(ptr %state, i64 %line, i64 %depth, i64 %arguments) nounwind")
    return [result.type, Type(node=program.snapshot.roots)] if program.writes_back else []
