"""PNG and GIF files, read back with Pillow."""

from learner_programs import trace_program
from PIL import Image, ImageChops, ImageSequence

import backtrax as bt
from backtrax.rendering.grid import DARK_COLOR, LIGHT_COLOR


def test_png_board_has_alternating_squares_and_its_piece(tmp_path):
    for name, path in [("empty", []), ("queen", [3])]:
        bt.draw(bt.Queens(4), path).save(tmp_path / f"{name}.png")
    with Image.open(tmp_path / "empty.png") as empty, Image.open(tmp_path / "queen.png") as queen:
        colors = {"#{:02x}{:02x}{:02x}".format(*color) for _, color in sorted(empty.getcolors(10**5))[-2:]}
        left, _, _, bottom = ImageChops.difference(empty.convert("RGB"), queen.convert("RGB")).getbbox()
        assert (
            colors == {LIGHT_COLOR, DARK_COLOR} and left > 0.7 * empty.width and bottom < 0.35 * empty.height
        )


def test_gif_has_a_frame_for_each_step_and_the_summary(tmp_path):
    explanation = trace_program(tmp_path, "queens_recursive", stdin="2")
    explanation.save(tmp_path / "search.gif")
    with Image.open(tmp_path / "search.gif") as image:
        frames = {frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(image)}
    start, placed, pruned, dead_ends, backtracks, summary = 1, 2, 4, 2, 2, 1
    assert len(frames) == start + placed + pruned + dead_ends + backtracks + summary
