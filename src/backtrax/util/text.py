"""Escapes users' text for display."""


def escape_control_characters(text: str) -> str:
    """Escape the non-printable characters of `text`, which a terminal would interpret."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
