"""The pictures in the docs are the product's own."""

import runpy

from support import ROOT

PICTURES = ROOT / "docs" / "pictures"


def test_stored_pictures_match_the_current_output():
    rendered_pictures = dict(runpy.run_path(str(PICTURES / "make.py"))["render_pictures"]())
    stored_pictures = {file.name: file.read_text(encoding="utf-8") for file in PICTURES.glob("*.svg")}
    assert stored_pictures == rendered_pictures, "run `make pictures`"
