"""SVG serialization. Styles are presentation attributes, because slide editors ignore CSS."""

from html import escape

FONTS = "system-ui, 'Segoe UI', 'Segoe UI Symbol', 'DejaVu Sans', sans-serif"
BLACK, GRAY, BLUE, RED, AMBER, GREEN = "#1d2330", "#667085", "#2260d3", "#c2372b", "#a35f00", "#16794a"
WHITE = "#ffffff"


def render_element(tag: str, *children: str, **attributes: object) -> str:
    """`stroke_width=2` becomes `stroke-width="2"`, and `class_` becomes `class`."""
    attribute_text = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_format_attribute(value)}"'
        for name, value in attributes.items()
    )
    content = "\n".join(filter(None, children))
    return f"<{tag}{attribute_text}>{content}</{tag}>" if content else f"<{tag}{attribute_text}/>"


def render_label(text: str, x: float, y: float, size: float, **attributes: object) -> str:
    """Center `text` on `y` with an offset, because some editors lack `dominant-baseline`."""
    return render_element("text", escape(text), x=x, y=y + 0.35 * size, font_size=size, **attributes)


def render_title(text: str) -> str:
    return text and render_element("title", escape(text))


def render_document(
    title: str, view_box: tuple[float, float, float, float], *children: str, scale: float = 1
) -> str:
    return render_element(
        "svg",
        render_title(title),
        *children,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=" ".join(map(format_coordinate, view_box)),
        width=view_box[2] * scale,
        height=view_box[3] * scale,
        role="img",
        font_family=FONTS,
        text_anchor="middle",
    )


def format_coordinate(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def _format_attribute(value: object) -> str:
    return format_coordinate(value) if isinstance(value, float) else escape(str(value))
