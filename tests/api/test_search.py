import math

import pytest

import backtrax as bt


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"threads": 0}, ValueError),
        ({"threads": 1.5}, TypeError),
        ({"timeout": -1}, ValueError),
        ({"timeout": math.nan}, ValueError),
        ({"timeout": "1"}, TypeError),
        ({"engine": ["walk"]}, ValueError),
    ],
)
def test_invalid_settings_are_rejected_at_the_call(options, error):
    with pytest.raises(error, match=next(iter(options))):
        bt.solutions(bt.Queens(4), **options)


@pytest.mark.parametrize(("argument", "message"), [(8, "but got int"), (bt.Queens, "is a class")])
def test_an_argument_that_is_not_a_problem_is_rejected(argument, message):
    with pytest.raises(TypeError, match=message):
        bt.count(argument)
