"""Interlinear texts that FieldWorks Language Explorer exports (`.flextext`)."""

from collections.abc import Iterator, Sequence

from inducta.data.fieldwork.document import (
    Analyzer,
    Document,
    Passage,
    Role,
    TierOptions,
    make_tier_name,
)
from inducta.data.fieldwork.interlinear import Analysis, mark_affix, parse_morphemes, split_words
from inducta.data.fieldwork.xml_files import (
    Element,
    add_element,
    get_text,
    has_root,
    parse_xml,
    serialize_xml,
)
from inducta.data.input_files import DecodedFile

_ROOT = "document"
_PHRASES = "interlinear-text/paragraphs/paragraph/phrases/*"
"""Some versions of FLEx name a phrase's element `word`."""
_GUESS = "guessByStatisticalAnalysis"


class FlexDocument(Document):
    """A FLEx text. A tier is the type of a phrase's item, such as `gls`, or a writing system."""

    extensions = (".flextext",)

    def __init__(self, file: DecodedFile, options: TierOptions) -> None:
        super().__init__(file, options)
        self.root = parse_xml(file, _ROOT)
        self.phrases = self.root.findall(_PHRASES)
        languages = self.root.xpath(f"{_PHRASES}//item[@type='txt']/@lang")
        self.item_types = self.root.xpath(f"{_PHRASES}/item/@type")
        tiers = ["txt", *languages, *self.item_types]
        if options.tier not in (None, *tiers):
            raise self.make_tier_error(f"there is no tier {options.tier!r}", tiers)
        self.language = str(
            options.tier if options.tier in languages else next(iter(languages), "")
        )
        self.passages = list(map(self._read_passage, self.phrases))

    @staticmethod
    def is_match(text: str) -> bool:
        """Return whether `text` is a document of interlinear texts."""
        return has_root(text, r"document[^>]*>\s*<interlinear-text")

    def _get_item(self, element: Element, item_type: str = "txt") -> str:
        """Return the text of an item of `element`, preferring the selected writing system."""
        items = [item for item in element.iterfind("item") if item.get("type") == item_type]
        preferred = [item for item in items if item.get("lang") == self.language]
        return get_text(next(iter(preferred or items), None))

    def _read_passage(self, phrase: Element) -> Passage:
        speaker, tier = phrase.get("speaker", ""), self.options.tier
        if tier in self.item_types:
            return Passage(split_words(self._get_item(phrase, tier or "")), speaker)
        words = split_words(" ".join(map(self._get_item, phrase.iterfind("words/word"))))
        return Passage(words or split_words(self._get_item(phrase)), speaker, bool(words))

    def iter_analyses(self) -> Iterator[tuple[str, Analysis]]:
        """Yield the approved analyses, or the guessed ones if the text has no others."""
        if name := self.options.analysis_tier:
            for word in self.root.iterfind(f"{_PHRASES}/words/word"):
                if analysis := parse_morphemes(self._get_item(word, name).split()):
                    yield " ".join(split_words(self._get_item(word))), analysis
        analyses = self.root.findall(f"{_PHRASES}/words/word/morphemes")
        approved = [a for a in analyses if not a.get("analysisStatus", "").startswith("guess")]
        if analyses and not approved:
            self.note_unreviewed("the analysis")
        for element in approved or analyses:
            words, morphemes = split_words(self._get_item(element.getparent())), []
            for morph in element.iterfind("morph"):
                form = self._get_item(morph, self.options.analysis_tier or "txt")
                citation = " ".join(m.form for m in parse_morphemes([self._get_item(morph, "cf")]))
                glosses, types = [self._get_item(morph, "gls")], [morph.get("type", "")]
                parts = parse_morphemes([form or citation], glosses, types)
                morphemes += [m._replace(underlying=citation * (len(parts) == 1)) for m in parts]
            if len(words) == 1 and morphemes:
                yield words[0], tuple(morphemes)

    def _add_item(self, parent: Element, item_type: str, text: str, **attributes: str) -> None:
        add_element(parent, "item", text, type=item_type, lang=self.language, **attributes)

    def _fill_words(self, phrase: Element, words: Sequence[str]) -> None:
        """Give `phrase` an element for each of `words`, unless it has words."""
        if (container := phrase.find("words")) is None:
            container = add_element(phrase, "words")
        if container.find("word") is None:
            for word in words:
                self._add_item(add_element(container, "word"), "txt", word)

    def add_words(self, utterances: Sequence[Sequence[str]]) -> bytes:
        """Add an item with the words of each phrase, which become its words if it has none."""
        root, item_type = parse_xml(self.file, _ROOT), make_tier_name(Role.WORD, self.item_types)
        for phrase, words in zip(root.iterfind(_PHRASES), utterances, strict=True):
            if words:
                self._fill_words(phrase, words)
                self._add_item(phrase, item_type, " ".join(words), analysisStatus=_GUESS)
        return serialize_xml(root)

    def add_morphs(self, analyze: Analyzer) -> bytes:
        """Add an item with the morphs of each word, and guessed morphemes where it has none."""
        root = parse_xml(self.file, _ROOT)
        item_type = make_tier_name(Role.MORPH, set(root.xpath("//word/item/@type")))
        for phrase, passage in zip(root.iterfind(_PHRASES), self.passages, strict=True):
            self._fill_words(phrase, passage.words)
            for word in phrase.iterfind("words/word"):
                if analysis := sum(map(analyze, split_words(self._get_item(word))), ()):
                    if word.find("morphemes") is None:
                        self._add_morphemes(word, analysis)
                    forms = "-".join(morpheme.form for morpheme in analysis)
                    self._add_item(word, item_type, forms, analysisStatus=_GUESS)
        return serialize_xml(root)

    def _add_morphemes(self, word: Element, analysis: Analysis) -> None:
        container = add_element(word, "morphemes", analysisStatus=_GUESS)
        gloss_language = next(iter(self.root.xpath("(//item[@type='gls']/@lang)[1]")), "en")
        for form, label, gloss, underlying in analysis:
            morph = add_element(container, "morph", type=label or "stem")
            self._add_item(morph, "txt", mark_affix(form, label))
            if underlying:
                self._add_item(morph, "cf", mark_affix(underlying, label))
            if gloss:
                add_element(morph, "item", gloss, type="gls", lang=gloss_language)
