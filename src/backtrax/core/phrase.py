"""Text in more than one language."""

from typing import Self


class Phrase(str):
    """An English string with its translations: `Phrase("too heavy", ko="너무 무겁습니다")`."""

    translations: dict[str, str]

    def __new__(cls, english: str, **translations: str) -> Self:
        phrase = super().__new__(cls, english)
        phrase.translations = translations
        return phrase

    def format_all(self, *values: object) -> Phrase:
        """Apply `str.format` to the text in every language, translating each value that is a `Phrase`."""
        translations = {
            lang: text.format(*(translate_text(v, lang) if isinstance(v, Phrase) else v for v in values))
            for lang, text in self.translations.items()
        }
        return Phrase(self.format(*values), **translations)


def translate_text(text: str, lang: str) -> str:
    return text.translations.get(lang, text) if isinstance(text, Phrase) else text
