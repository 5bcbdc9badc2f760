"""Reads FlatZinc, as the MiniZinc handbook's "Specification of FlatZinc" defines it.

A file can have millions of items, so each is matched by one regular expression, and each distinct argument
text is parsed once. Only annotations go through a tokenizer.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from backtrax.formats.text import FilePath, FormatError, open_text

MAX_FILE_CHARACTERS = 1_000_000_000
MAX_IMPLICIT_VARIABLES = 1_000_000  # in arrays without a value, which FlatZinc 1.6 allows
MAX_ANNOTATION_DEPTH = 100
MAX_INTEGER_DIGITS = 40

type IntegerSet = range | tuple[int, ...]
"""Distinct integers in ascending order."""

_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*+"
_FLOAT = r"[+-]?[0-9]++(?:\.[0-9]++(?:[eE][+-]?[0-9]++)?|[eE][+-]?[0-9]++)"
_INTEGER = re.compile(r"[+-]?(?:(0x[0-9A-Fa-f]+|0o[0-7]+)|[0-9]+)")
_COMMENT_OR_STRING = re.compile(r'%[^\n]*+|(")(?:[^"\\\n]|\\.)*+("?)')
_ARRAY_ACCESS = re.compile(r"\[(?<=\w\[)([0-9]{1,9})\]")  # of FlatZinc 1.6: `xs[1]` becomes the token `xs@1`
_ARGUMENT = re.compile(r"(?:[^,\[{]++|\[[^\]]*+\]?|\{[^}]*+\}?)++")
_CONSTRAINT = re.compile(rf"constraint\s++({_IDENTIFIER})\s*+\(([^()]*+)\)(.*)", re.DOTALL)
_DEFINES_VAR = re.compile(rf"\s*::\s*defines_var\(({_IDENTIFIER})\)\s*")
_DECLARATION = re.compile(
    rf"(?:array\s*+\[([^\]]*+)\]\s*+of\b\s*+)?(var\b)?+([^:;]++):\s*+({_IDENTIFIER})([^=]*+)(?:=(.*))?",
    re.DOTALL,
)
_PREDICATE = re.compile(rf"predicate\s++{_IDENTIFIER}\s*+\([^()]*+\)\s*")
_SOLVE = re.compile(r"solve\b(.*?)\b(?:satisfy\s*+|(minimize|maximize)\b([^:()]++))", re.DOTALL)
_ANNOTATION_TOKEN = re.compile(
    r"::|[()\[\],]|\{[^}]*+\}?|[^\s()\[\],:.]++(?:\s*+\.++\s*+[^\s()\[\],:.]*+)*+|\S"
)


@dataclass(eq=False, slots=True)
class Declaration:
    """A decision variable. Constraints refer to it by identity."""

    name: str
    domain: IntegerSet | None
    """None for `var int`."""
    is_boolean: bool
    line: int


class ConstraintItem(NamedTuple):
    """An argument is a `Declaration`, a bool, an int, a float, an `IntegerSet`, or a list of those."""

    name: str
    arguments: list[Any]
    defined_variable: Declaration | None
    line: int


class Annotation(NamedTuple):
    name: str
    arguments: Sequence[Any] = ()


class OutputItem(NamedTuple):
    name: str
    value: Any
    """A `Declaration` or a constant. For an array, a list of those in row-major order."""
    is_boolean: bool
    index_sets: Sequence[range] | None = None


@dataclass
class FlatZincModel:
    variables: list[Declaration] = field(default_factory=list)
    constraints: list[ConstraintItem] = field(default_factory=list)
    outputs: list[OutputItem] = field(default_factory=list)
    goal: str = ""
    """The keyword `satisfy`, `minimize` or `maximize`."""
    objective: Declaration | int | None = None
    solve_annotations: list[Annotation] = field(default_factory=list)


class _ItemError(Exception):
    """An error in the current item, whose line the parser adds."""


def read_flatzinc(file: FilePath) -> FlatZincModel:
    with open_text(file) as stream:
        text = stream.read(MAX_FILE_CHARACTERS + 1)
        if len(text) > MAX_FILE_CHARACTERS:
            raise FormatError(None, f"the file has more than {MAX_FILE_CHARACTERS:,} characters")
        return parse_flatzinc(text)


def parse_flatzinc(text: str) -> FlatZincModel:
    """Raise `FormatError` with the line on which the first malformed or unsupported item starts."""
    if "\0" in text:
        raise FormatError(1, "this is not plain text: save it as UTF-8")
    if text.lstrip().startswith("{"):
        raise FormatError(1, "FlatZinc JSON is not supported: compile the model with `--fzn-format fzn`")
    if "%" in text or '"' in text:  # strings occur only in annotations, and their content is not needed
        text = _COMMENT_OR_STRING.sub(r"\1\2", text)
    parser, next_line = _Parser(), 1
    items = _ARRAY_ACCESS.sub(r"@\1", text).rstrip().removesuffix(";").split(";") if text.strip() else []
    for item in items:
        next_line += item.count("\n")
        item = item.lstrip()
        line = next_line - item.count("\n")
        try:
            parser.parse_item(item, line)
        except _ItemError as error:
            raise FormatError(line, str(error)) from None
    if not parser.model.goal:
        raise FormatError(next_line, "the file ends without a solve item, such as `solve satisfy;`")
    return parser.model


class _Values(dict[str, Any]):
    """Maps an identifier, or the text of a literal, to its value."""

    def __missing__(self, text: str) -> Any:
        if (token := text.strip()) != text:
            return self[token]
        if token.startswith("[") and token.endswith("]") and "[" not in (content := token[1:-1]):
            return self.parse_list(content)
        self[token] = value = self._parse_literal(token)
        return value

    def parse_list(self, text: str) -> list[Any]:
        """Return the values of comma-separated expressions. The last may be followed by a comma."""
        text = text.rstrip().removesuffix(",")
        tokens = _ARGUMENT.findall(text) if "[" in text or "{" in text or not text else text.split(",")
        if sum(map(len, tokens)) + len(tokens) - bool(tokens) != len(text):
            raise _ItemError(f"expected a value before each comma in {_quote(text)}")
        return list(map(self.__getitem__, tokens))

    def _parse_literal(self, token: str) -> Any:
        if match := _INTEGER.fullmatch(token):
            if len(token) > MAX_INTEGER_DIGITS:
                raise _ItemError(f"the integer {_quote(token)} has more than {MAX_INTEGER_DIGITS} digits")
            return int(token, 0 if match[1] else 10)
        if re.fullmatch(_IDENTIFIER, token):
            raise _ItemError(f"{_quote(token)} is not declared")
        if match := re.fullmatch(rf"({_IDENTIFIER})@([0-9]{{1,9}})", token):
            if not isinstance(array := self[match[1]], list) or not 1 <= int(match[2]) <= len(array):
                raise _ItemError(f"{_quote(match[1])} has no index {match[2]}")
            return array[int(match[2]) - 1]
        if re.fullmatch(_FLOAT, token):
            return float(token)
        is_braced = token.startswith("{") and token.endswith("}") and "{" not in token[1:]
        if is_braced or token.count("..") == 1:
            parts = token[1:-1].split(",") if is_braced else token.split("..")
            if is_braced and not parts[-1].strip():
                parts.pop()
            members = [self[part] for part in parts]
            if any(isinstance(member, float) for member in members):
                raise _ItemError(f"the set of floats {_quote(token)} is not supported: scale it to integers")
            if all(type(member) is int for member in members):
                return tuple(sorted(set(members))) if is_braced else range(members[0], members[1] + 1)
        raise _ItemError(f"expected a literal or an identifier, not {_quote(token)}")


class _Parser:
    def __init__(self) -> None:
        self.model = FlatZincModel()
        self._values = _Values({"true": True, "false": False})
        self._annotations: dict[str, list[Annotation]] = {"": []}

    def parse_item(self, item: str, line: int) -> None:
        if self.model.goal:
            raise _ItemError(f"expected the end of the file after the solve item, not {_quote(item)}")
        if match := _CONSTRAINT.fullmatch(item):
            name, arguments, annotations = match.groups()
            defined_variable = self._find_defined_variable(annotations) if annotations else None
            constraint = ConstraintItem(name, self._values.parse_list(arguments), defined_variable, line)
            self.model.constraints.append(constraint)
        elif match := _SOLVE.fullmatch(item):
            self._parse_solve_item(*match.groups())
        elif item.startswith(("constraint", "solve", "predicate")):
            if not _PREDICATE.fullmatch(item):
                raise _ItemError(
                    f"{_quote(item)} is not valid FlatZinc (compile MiniZinc with `minizinc -c`)"
                )
        elif match := _DECLARATION.fullmatch(item):
            self._parse_declaration(line, *match.groups())
        else:
            raise _ItemError(f"expected a declaration, a constraint or a solve item, not {_quote(item)}")

    def _find_defined_variable(self, text: str) -> Declaration | None:
        if match := _DEFINES_VAR.fullmatch(text):
            targets: Sequence[Any] = [self._values[match[1]]]
        else:
            annotations = self._parse_annotations(text)
            targets = next(
                (annotation.arguments for annotation in annotations if annotation.name == "defines_var"), ()
            )
        return targets[0] if targets and isinstance(targets[0], Declaration) else None

    def _parse_solve_item(self, annotations: str, goal: str | None, objective: str | None) -> None:
        self.model.solve_annotations = self._parse_annotations(annotations)
        if objective is not None:
            self.model.objective = self._values[objective]
            if not isinstance(self.model.objective, Declaration | int):
                raise _ItemError(f"the objective must be an integer or a variable, not {_quote(objective)}")
        self.model.goal = goal or "satisfy"

    def _parse_declaration(
        self,
        line: int,
        index_set: str | None,
        var_keyword: str | None,
        type_text: str,
        name: str,
        annotation_text: str,
        value_text: str | None,
    ) -> None:
        if name in self._values:
            raise _ItemError(f"{_quote(name)} is already declared")
        type_text, annotations = type_text.strip(), self._parse_annotations(annotation_text)
        domain, is_boolean = self._parse_domain(type_text) if var_keyword else None, type_text == "bool"
        if value_text is None:
            if not var_keyword:
                raise _ItemError(f"expected `=` and a value for the parameter {_quote(name)}")
            names = [name] if index_set is None else self._list_member_names(name, index_set)
            members = [Declaration(name, domain, is_boolean, line) for name in names]
            self.model.variables += members
            value: Any = members[0] if index_set is None else members
        else:
            value = self._values[value_text]
            members = self._list_members(name, index_set, value)
            if var_keyword:
                self._restrict_members(name, members, domain, is_boolean, line)
            else:
                _validate_parameter(name, type_text, members)
        self._values[name] = value
        for annotation in annotations:
            if annotation.name in ("output_var", "output_array"):
                self.model.outputs.append(_build_output(name, value, is_boolean, annotation))

    def _parse_domain(self, type_text: str) -> IntegerSet | None:
        if type_text in ("bool", "int"):
            return range(2) if type_text == "bool" else None
        if type_text.startswith("set"):
            raise _ItemError("set variables are not supported: `minizinc --solver backtrax` replaces them")
        if type_text == "float" or (type_text not in self._values and re.search(r"\d\.\d", type_text)):
            raise _ItemError("float variables are not supported: scale them to integers")
        if not isinstance(domain := self._values[type_text], range | tuple):
            raise _ItemError(f"expected bool, int, a range or a set after `var`, not {_quote(type_text)}")
        return domain

    def _list_member_names(self, name: str, index_set: str) -> list[str]:
        indexes, max_length = self._values[index_set], MAX_IMPLICIT_VARIABLES - len(self.model.variables)
        if not isinstance(indexes, range) or indexes.start != 1 or indexes.stop > max_length + 1:
            raise _ItemError(f"the index set of {_quote(name)} must be 1..n, with n at most {max_length:,}")
        return [f"{name}[{index}]" for index in indexes]

    def _list_members(self, name: str, index_set: str | None, value: Any) -> list[Any]:
        if isinstance(value, list) != (index_set is not None):
            raise _ItemError(f"the value of {_quote(name)} must {'not ' * (index_set is None)}be an array")
        if index_set is not None and self._values[index_set] != range(1, len(value) + 1):
            raise _ItemError(
                f"{_quote(name)} has {len(value)} members, but the index set {_quote(index_set)}"
            )
        return [value] if index_set is None else value

    def _restrict_members(
        self, name: str, members: list[Any], domain: IntegerSet | None, is_boolean: bool, line: int
    ) -> None:
        for member in members:
            is_variable = isinstance(member, Declaration)
            if not (
                member.is_boolean == is_boolean if is_variable else type(member) is (int, bool)[is_boolean]
            ):
                raise _ItemError(f"{_quote(name)} must hold {'Booleans' if is_boolean else 'integers'}")
            if domain is not None and not is_boolean and not (is_variable and member.domain == domain):
                self.model.constraints.append(ConstraintItem("set_in", [member, domain], None, line))

    def _parse_annotations(self, text: str) -> list[Annotation]:
        if text not in self._annotations:
            tokens, annotations = iter([*_ANNOTATION_TOKEN.findall(text), ";"]), []
            separator = next(tokens)
            while separator == "::":
                name = next(tokens)
                annotation, separator = self._parse_annotation_value(name, tokens, 0)
                if not name.isidentifier():
                    raise _ItemError(f"expected an annotation after `::`, not {_quote(name)}")
                annotations.append(annotation if isinstance(annotation, Annotation) else Annotation(name))
            if separator != ";":
                raise _ItemError(f"expected `;` or `::`, not {_quote(separator)}")
            self._annotations[text] = annotations
        return self._annotations[text]

    def _parse_annotation_value(self, token: str, tokens: Iterator[str], depth: int) -> tuple[Any, str]:
        """Return the value that starts with `token`, and the token after it."""
        if token == "[":
            return self._parse_annotation_list("]", tokens, depth + 1), next(tokens)
        if not token.isidentifier():
            is_ignored = token == '""' or re.fullmatch(rf"{_FLOAT}\s*\.\.\s*{_FLOAT}", token)
            return token if is_ignored else self._values[token], next(tokens)
        if (next_token := next(tokens)) == "(":
            return Annotation(token, self._parse_annotation_list(")", tokens, depth + 1)), next(tokens)
        return self._values.get(token, Annotation(token)), next_token

    def _parse_annotation_list(self, closing_bracket: str, tokens: Iterator[str], depth: int) -> list[Any]:
        if depth > MAX_ANNOTATION_DEPTH:
            raise _ItemError(f"an annotation is nested over {MAX_ANNOTATION_DEPTH} deep")
        values = []
        while (token := next(tokens)) != closing_bracket:
            value, separator = self._parse_annotation_value(token, tokens, depth)
            values.append(value)
            if separator == closing_bracket:
                break
            if separator != ",":
                raise _ItemError(
                    f"expected `,` or `{closing_bracket}` in an annotation, not {_quote(separator)}"
                )
        return values


def _validate_parameter(name: str, type_text: str, members: list[Any]) -> None:
    types: dict[str, set[type]] = {
        "bool": {bool},
        "int": {int},
        "float": {float, int},
        "set of int": {range, tuple},
    }
    if (type_name := " ".join(type_text.split())) not in types:
        raise _ItemError(f"expected `var`, or one of the types {', '.join(types)}, not {_quote(type_text)}")
    if not types[type_name].issuperset(map(type, members)):
        raise _ItemError(f"the value of {_quote(name)} must be of type {type_name}")


def _build_output(name: str, value: Any, is_boolean: bool, annotation: Annotation) -> OutputItem:
    members = value if isinstance(value, list) else [value]
    if not all(isinstance(member, Declaration | int) for member in members):
        raise _ItemError(f"the output {_quote(name)} must hold integers or Booleans")
    match annotation, value:
        case ("output_var", _), Declaration() | int():
            return OutputItem(name, value, is_boolean)
        case ("output_array", [list(sets)]), list() if sets:
            ranges = [range(1, 1) if index_set == () else index_set for index_set in sets]
            lengths = [
                max(value_range.stop - value_range.start, 0)
                for value_range in ranges
                if isinstance(value_range, range)
            ]
            if len(lengths) == len(ranges) and prod(lengths) == len(value):
                return OutputItem(name, value, is_boolean, ranges)
    raise _ItemError(f"the annotation {annotation.name} does not match the shape of {_quote(name)}")


def _quote(text: str) -> str:
    text = " ".join(text[:200].split())
    return repr(text if len(text) <= 60 else text[:57] + "...")
