import pytest

from backtrax.checker.call import capture_in_place_result, format_call


@pytest.mark.parametrize(
    ("stdin", "expected"),
    [
        ("", "f()"),
        ("3\n-1\n", "f(3, -1)"),
        ('[[1,2],[3]]\r\n"a"\r\n"b"\r\n', "f([[1, 2], [3]], 'a', 'b')"),
        ("nums = [1, null], flag = true", "f([1, None], True)"),
        ("abc\ntrue\n", "f('abc', True)"),
        ("[[1,\n 2],\n [3]\n]", "f([[1, 2], [3]])"),
    ],
)
def test_function_name_is_called_with_the_input(stdin, expected):
    assert format_call("f", stdin.encode()) == expected


def test_call_expression_is_unchanged():
    assert format_call("f(int(input()))", b"3 4") == "f(int(input()))"


@pytest.mark.parametrize("stdin", ["3 4", "print(1)"])
def test_input_that_is_not_a_literal_is_rejected(stdin):
    with pytest.raises(ValueError, match="one Python or JSON value per line"):
        format_call("f", stdin.encode())


def test_method_that_returns_none_yields_its_first_argument():
    class Solution:
        def reverse(self, items):
            items.reverse()

    assert eval(capture_in_place_result("Solution().reverse([1, 2])"), {"Solution": Solution}) == [2, 1]
