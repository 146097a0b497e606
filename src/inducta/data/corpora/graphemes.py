"""Splitting text into the graphemes of its writing system, without changing its spelling."""

import os
import unicodedata
from collections.abc import Iterable
from typing import Self

import regex

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.data.spreadsheets.list_files import read_list

APOSTROPHES = "'’ʼ‘ꞌ"
"""Characters that word processors substitute for one another."""
_TO_ASCII_APOSTROPHE = str.maketrans(APOSTROPHES, "'" * len(APOSTROPHES))
_STRESS = "[ˈˌ]*"
_TIED = r"(?:\X(?<=[\u035c\u0361]))*"
_MODIFIERS = r"[\p{M}ʰ-ʸʼˀˁːˑ˞ˠ-˩ᴬ-ᵡᶛ-ᶿⁿ]*"
_HEADINGS = ("grapheme", "graphemes")


class Graphemes:
    """A tokenizer for letters with their diacritics, ties and IPA modifiers (t͡ʃʰ, ˈaː).

    listed : multi-character graphemes. The longest match applies, whether or not it is
        capitalized, and with any apostrophe.
    """

    def __init__(self, listed: Iterable[str] = ()) -> None:
        self.listed = tuple(dict.fromkeys(unicodedata.normalize("NFC", item) for item in listed))
        if invalid := [grapheme for grapheme in self.listed if grapheme.split() != [grapheme]]:
            raise InductaError(f"a grapheme must be non-empty with no space, got {invalid[0]!r}")
        self._canonical_forms = {
            form.translate(_TO_ASCII_APOSTROPHE): form
            for grapheme in self.listed
            for form in (grapheme.upper(), grapheme.capitalize(), grapheme)
        }
        patterns = [
            regex.escape(form).replace("'", f"[{APOSTROPHES}]")
            for form in sorted(self._canonical_forms, key=len, reverse=True)
            if len(form) > 1
        ]
        alternatives = "|".join([*patterns, _TIED + r"\X"])
        self._pattern = regex.compile(f"{_STRESS}(?:{alternatives}){_MODIFIERS}")

    @classmethod
    def from_source(
        cls, graphemes: Graphemes | PathLike | Iterable[str] | None, encoding: str | None = None
    ) -> Graphemes:
        """Convert `graphemes`, a list or the path of one, to a tokenizer."""
        if isinstance(graphemes, Graphemes):
            return graphemes
        if isinstance(graphemes, str | os.PathLike):
            return cls.load(graphemes, encoding)
        return cls(graphemes or ())

    @classmethod
    def load(cls, path: PathLike, encoding: str | None = None) -> Self:
        """Read a list of graphemes, or an orthography profile with a `Grapheme` column."""
        return cls(item for _, item in read_list(path, _HEADINGS, encoding))

    def split(self, text: str) -> list[str]:
        """Return the graphemes of `text`, which has no spaces, in their original spelling."""
        return list(self._pattern.findall(text))

    def normalize_graphemes(self, graphemes: Iterable[str]) -> tuple[str, ...]:
        """Return the output of `split` with the apostrophes of listed graphemes normalized."""
        if not self.listed:
            return tuple(graphemes)
        forms = self._canonical_forms
        return tuple(forms.get(text.translate(_TO_ASCII_APOSTROPHE), text) for text in graphemes)
