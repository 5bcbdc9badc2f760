import pytest

import backtrax as bt


@pytest.fixture
def model():
    return bt.Model()


@pytest.fixture
def xyz(model):
    return [model.variable(name, range(-2, 3)) for name in "xyz"]
