"""`--call`: evaluates an expression after running a Python file, and prints its value.

Run as `python -m backtrax.checker.call FILE EXPRESSION`.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
lazy import ast

from backtrax.tracing.program.runner import Program, capture_output, load_program, run_program

JSON_CONSTANTS = {"true": True, "false": False, "null": None}


def format_call(call: str, stdin: bytes) -> str:
    """If `call` names a function, return its call with the literals in `stdin`. Otherwise return `call`."""
    try:
        if not isinstance(ast.parse(call.strip(), mode="eval").body, ast.Name | ast.Attribute):
            return call
    except SyntaxError as error:
        raise ValueError(f"--call {call!r} is not a Python expression: {error.msg}") from None
    return f"{call}({', '.join(map(repr, _parse_arguments(stdin.decode(errors='surrogateescape'))))})"


def _parse_arguments(text: str) -> list[Any]:
    """Parse one literal or bare word per line, or a list of arguments such as `nums = [1, 2], k = 2`."""
    lines = [line.strip().removesuffix(",") for line in text.splitlines() if line.strip()]
    constants = {*JSON_CONSTANTS, "True", "False", "None"}
    literal_lines = [repr(line) if line.isidentifier() and line not in constants else line for line in lines]
    for arguments in (",".join(literal_lines), text):
        try:
            node = ast.parse(f"f({arguments})", mode="eval").body
            if isinstance(node, ast.Call):
                values = [*node.args, *(keyword.value for keyword in node.keywords)]
                return list(map(evaluate_literal, values))
        except SyntaxError, ValueError:
            continue
    raise ValueError(
        f"--call: the input {text.strip()[:40]!r} is not one Python or JSON value per line."
        " To read it yourself, write a call such as --call 'solution(*map(int, input().split()))'"
    )


def evaluate_literal(node: ast.expr) -> Any:
    """Like `ast.literal_eval`, but also accept JSON's `true`, `false` and `null`."""
    match node:
        case ast.Name(id=name) if name in JSON_CONSTANTS:
            return JSON_CONSTANTS[name]
        case ast.List(elts=elements):
            return list(map(evaluate_literal, elements))
    return ast.literal_eval(node)


def capture_in_place_result(expression: str) -> str:
    """Make `expression` yield its first argument if it calls a `Solution` method that returns None."""
    match call := ast.parse(expression.strip(), mode="eval").body:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("Solution"))), [ast.List() as first, *others]):
            call.args = [ast.NamedExpr(ast.Name("__argument__"), first), *others]
            return f"__argument__ if (__result__ := {ast.unparse(call)}) is None else __result__"
    return expression


def run_and_print(program: Program, call: str | None, arguments: Sequence[str] = ()) -> None:
    """Run `program`. If `call` has a value, print only that: what the program prints is then debug output."""
    if call is None:
        run_program(program, arguments=arguments)
        return
    result = None
    with capture_output() as output, suppress(SystemExit):
        result = run_program(program, call)
        result = list(result) if isinstance(result, Iterator) else result
    sys.stdout.buffer.write(
        output.getvalue() if result is None else f"{result}\n".encode(errors="backslashreplace")
    )


if __name__ == "__main__":
    run_and_print(load_program(sys.argv[1]), sys.argv[2])
