"""The tutorial's lost key: `backtrax explain examples/rooms.py:Rooms`."""

import backtrax as bt

DRAWERS = {"A": "DE", "B": "FG", "C": "HI"}


class Rooms(bt.Problem[str]):
    """A path is a room, and then one of its drawers."""

    def candidates(self, path: list[str]) -> str:
        return DRAWERS.get(path[-1], "") if path else "ABC"

    def promising(self, path: list[str], location: str) -> bool:
        return location != "B"

    def is_solution(self, path: list[str]) -> bool:
        return path == ["C", "I"]

    def reason(self, path: list[str], location: str) -> str:
        return bt.Phrase("nobody has been in there all week", ko="일주일 동안 아무도 들어가지 않았습니다")

    def tree_levels(self) -> bt.Levels:
        names = [bt.Phrase("room", ko="방"), bt.Phrase("drawer", ko="서랍")]
        return bt.Levels(2, [3, 2], names.__getitem__)
