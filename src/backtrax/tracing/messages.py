"""The message catalogs in `locales/`, which the page also reads, and the formatting of values for them."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
lazy from decimal import Decimal

from backtrax.core.phrase import Phrase, translate_text
from backtrax.util.text import escape_control_characters

LANGUAGES = ("en", "ko")
MAX_LABEL_LENGTH, MAX_NOTE_LENGTH = 60, 300
MAX_PATH_LABELS = 40


def normalize_language(language: str) -> str:
    """Return the code in `LANGUAGES` for a tag such as `KO` or `ko_KR`."""
    code = str(language).lower().replace("_", "-").partition("-")[0]
    if code not in LANGUAGES:
        raise ValueError(f"the language must be {' or '.join(LANGUAGES)}, not {language!r}")
    return code


@cache
def load_messages(language: str) -> dict[str, str]:
    return tomllib.loads((files(__package__) / "locales" / f"{language}.toml").read_text(encoding="utf-8"))


def format_message(key: str, /, **values: str) -> Phrase:
    """Fill in the message `key` in every language."""
    texts = {
        language: load_messages(language)[key].format(
            **{name: translate_text(value, language) for name, value in values.items()}
        )
        for language in LANGUAGES
    }
    return Phrase(texts.pop("en"), **texts)


def sanitize_text(value: object, max_length: int) -> str:
    """Return `value` as one line of at most `max_length` characters, with control characters escaped."""
    if isinstance(value, Phrase):
        translations = {code: sanitize_text(text, max_length) for code, text in value.translations.items()}
        return Phrase(sanitize_text(str(value), max_length), **translations)
    text = escape_control_characters(str(value)[: max_length + 1])
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def format_number(number: object) -> str:
    if isinstance(number, int):
        return f"{number:,}" if abs(number) < 10**21 else f"{Decimal(number):.2e}"
    return f"{number:,.6g}" if isinstance(number, float) else str(number)


def format_path(labels: Sequence[str]) -> str:
    visible_labels = labels if len(labels) <= MAX_PATH_LABELS else ["...", *labels[-MAX_PATH_LABELS:]]
    return f"[{', '.join(visible_labels)}]"
