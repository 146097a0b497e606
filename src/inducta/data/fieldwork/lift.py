"""Lexicons in LIFT, the Lexicon Interchange Format that FLEx and WeSay export."""

from collections.abc import Iterable, Iterator, Sequence

from inducta.data.fieldwork.document import (
    Analyzer,
    Document,
    Passage,
    Role,
    TierOptions,
    make_tier_name,
)
from inducta.data.fieldwork.interlinear import (
    Analysis,
    Morpheme,
    mark_affix,
    parse_morphemes,
    split_words,
)
from inducta.data.fieldwork.xml_files import (
    Element,
    add_element,
    get_text,
    has_root,
    parse_xml,
    serialize_xml,
)
from inducta.data.input_files import DecodedFile

_ROOT = "lift"
_ENTRIES = "entry[not(@dateDeleted)]"


class LiftDocument(Document):
    """A LIFT lexicon. A tier is a writing system of the headwords, or `citation`."""

    extensions = (".lift",)
    is_lexicon = True

    def __init__(self, file: DecodedFile, options: TierOptions) -> None:
        super().__init__(file, options)
        self.entries = (root := parse_xml(file, _ROOT)).xpath(_ENTRIES)
        languages = root.xpath(f"{_ENTRIES}/lexical-unit/form/@lang")
        if options.tier not in (None, *(tiers := [*languages, "citation"])):
            raise self.make_tier_error(f"there is no tier {options.tier!r}", tiers)
        self.language = str(
            options.tier if options.tier in languages else next(iter(languages), "")
        )
        self.field_types = set(root.xpath("entry/field/@type"))
        self.passages = [Passage(split_words(self._get_headword(entry))) for entry in self.entries]

    @staticmethod
    def is_match(text: str) -> bool:
        """Return whether `text` has LIFT's root element."""
        return has_root(text, r"lift[\s>]")

    def _get_forms(self, entry: Element, path: str) -> list[str]:
        return list(
            map(get_text, entry.xpath(f"{path}/form[@lang=$lang]/text", lang=self.language))
        )

    def _get_headword(self, entry: Element) -> str:
        citations = self._get_forms(entry, "citation") if self.options.tier == "citation" else []
        form = next(iter(citations or self._get_forms(entry, "lexical-unit")), "")
        morphemes = self._parse_form(entry, form)
        return mark_affix(*morphemes[0][:2]) if len(morphemes) == 1 else form

    def _parse_form(self, entry: Element, form: str) -> Analysis:
        morph_type = next(iter(entry.xpath("trait[@name='morph-type']/@value")), "")
        return parse_morphemes([form], [get_text(entry.find("sense/gloss/text"))], [morph_type])

    def iter_analyses(self) -> Iterator[tuple[str, Analysis]]:
        """Yield each complex form, with its components."""
        by_id = {entry.get("id"): entry for entry in self.entries}
        for entry, passage in zip(self.entries, self.passages, strict=True):
            relations = entry.xpath("relation[@type='_component-lexeme']")
            components = [by_id.get(relation.get("ref")) for relation in relations]
            if len(components) > 1 and len(passage.words) == 1 and None not in components:
                analyses = (self._parse_form(part, self._get_headword(part)) for part in components)
                yield passage.words[0], sum(analyses, ())

    def iter_lexicon(self) -> Iterator[Morpheme]:
        """Yield each headword and its variants, with the first gloss."""
        for entry in self.entries:
            for morpheme in self._parse_form(entry, self._get_headword(entry)):
                yield morpheme
                for variant in self._get_forms(entry, "variant"):
                    for form, *_ in parse_morphemes([variant]):
                        yield morpheme._replace(form=form, underlying=morpheme.form)

    def add_words(self, utterances: Sequence[Sequence[str]]) -> bytes:
        """Add a field with the words of each headword."""
        return self._add_fields(Role.WORD, map(" ".join, utterances))

    def add_morphs(self, analyze: Analyzer) -> bytes:
        """Add a field with the hyphenated morphs of each headword."""
        return self._add_fields(Role.MORPH, self.format_passages(analyze, "-"))

    def _add_fields(self, role: Role, values: Iterable[str]) -> bytes:
        root, field_type = parse_xml(self.file, _ROOT), make_tier_name(role, self.field_types)
        for entry, value in zip(root.xpath(_ENTRIES), values, strict=True):
            if value.strip():
                field = add_element(entry, "field", type=field_type)
                add_element(add_element(field, "form", lang=self.language), "text", value)
        return serialize_xml(root)
