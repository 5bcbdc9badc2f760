"""Recognizes the models that the permutation kernel accepts. This module does not load LLVM."""

from array import array
from typing import NamedTuple

from backtrax.model.constraints import AllDifferent
from backtrax.model.expression import Variable
from backtrax.model.network import Network

MAX_VALUES, MAX_VARIABLES, MAX_DEGREE = 32, 1024, 8


class ModelShape(NamedTuple):
    """Models of one shape share their machine code."""

    value_count: int
    variable_count: int
    group_count: int
    degree: int
    """The maximum number of groups that contain one variable."""


class PermutationGroups(NamedTuple):
    shape: ModelShape
    table: bytes
    """32-bit indexes: every group's variables, then every variable's groups, padded with `group_count`."""


def find_permutation_groups(network: Network) -> PermutationGroups | None:
    variables = network.variables
    if not network.constraints or network.is_trivially_infeasible or len(variables) > MAX_VARIABLES:
        return None
    domain = variables[0].domain
    if len(domain) > MAX_VALUES or any(variable.domain != domain for variable in variables):
        return None
    table = array("I")
    memberships: list[list[int]] = [[] for _ in variables]
    for group, constraint in enumerate(network.constraints):
        members = {operand.position for operand in constraint.operands if isinstance(operand, Variable)}
        if not (type(constraint) is AllDifferent and len(members) == len(constraint.operands) == len(domain)):
            return None
        for member in sorted(members):
            table.append(member)
            memberships[member].append(group)
    shape = ModelShape(len(domain), len(variables), len(network.constraints), max(map(len, memberships)))
    for groups in memberships:
        table.extend(groups + [shape.group_count] * (shape.degree - len(groups)))
    return PermutationGroups(shape, table.tobytes()) if shape.degree <= MAX_DEGREE else None
