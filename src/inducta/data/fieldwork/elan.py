"""ELAN annotation files (EAF 2.7 to 3.0).

They are edited as XML, because the ELAN libraries either cannot add a tier or rewrite the others.
"""

import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import count

import numpy as np

from inducta.core.errors import InductaError
from inducta.data.fieldwork.document import (
    Analyzer,
    Role,
    TierOptions,
    list_added_fields,
    make_tier_name,
)
from inducta.data.fieldwork.interlinear import mark_affix
from inducta.data.fieldwork.timed_tiers import Annotation, Tier, TimedDocument, split_annotation
from inducta.data.fieldwork.xml_files import (
    Element,
    add_element,
    get_text,
    has_root,
    parse_xml,
    serialize_xml,
)
from inducta.data.input_files import DecodedFile

_ROOT = "ANNOTATION_DOCUMENT"
_SUBDIVISION, _ASSOCIATION = "Symbolic_Subdivision", "Symbolic_Association"
_TYPE_ATTRIBUTES = {
    *("LINGUISTIC_TYPE_ID", "TIME_ALIGNABLE", "CONSTRAINTS", "GRAPHIC_REFERENCES"),
    *("CONTROLLED_VOCABULARY_REF", "EXT_REF", "LEXICON_REF"),
}
"""The attributes that the schema allows a linguistic type."""
_ELEMENT_ORDER = (
    *("LICENSE", "HEADER", "TIME_ORDER", "TIER"),
    *("LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT"),
)


class ElanDocument(TimedDocument):
    """An ELAN file. A symbolic annotation has an equal share of its parent's time."""

    extensions = (".eaf",)

    def __init__(self, file: DecodedFile, options: TierOptions) -> None:
        super().__init__(file, options)
        try:
            self.set_tiers(_read_tiers(parse_xml(file, _ROOT)))
        except (KeyError, CycleError) as error:
            cause = f"a tier or an annotation has a missing or circular reference, {error.args[-1]}"
            raise InductaError(cause, file=file.name, remedy="Save it again in ELAN") from error

    @staticmethod
    def is_match(text: str) -> bool:
        """Return whether `text` has ELAN's root element."""
        return has_root(text, _ROOT)

    def add_words(self, utterances: Sequence[Sequence[str]]) -> bytes:
        """Subdivide each utterance into its words, on a new tier for each speaker."""
        editor = _Editor(parse_xml(self.file, _ROOT))
        for (tier, annotation, word_tier, old_words), words in zip(
            self.utterances, utterances, strict=True
        ):
            if tier:
                editor.add_children(Role.WORD, tier.name, annotation.id, words)
            elif word_tier:
                editor.add_children(Role.WORD, word_tier.name, old_words[0].id, words)
        return editor.serialize(self.copy_notices)

    def add_morphs(self, analyze: Analyzer) -> bytes:
        """Subdivide each word into its morphs, first adding words where there are none."""
        editor = _Editor(parse_xml(self.file, _ROOT))
        fields = list_added_fields(analyze(word) for p in self.passages for word in p.words)
        del fields[Role.MORPH]
        for tier, annotation, word_tier, annotations in self.utterances:
            if word_tier and annotations:
                name, words = word_tier.name, [(a.id, split_annotation(a)) for a in annotations]
            else:
                assert tier
                tokens = split_annotation(annotation)
                name, ids = editor.add_children(Role.WORD, tier.name, annotation.id, tokens)
                words = [(word_id, (token,)) for word_id, token in zip(ids, tokens, strict=True)]
            for word_id, tokens in words:
                morphemes = [morpheme for token in tokens for morpheme in analyze(token)]
                forms = [mark_affix(morpheme.form, morpheme.label) for morpheme in morphemes]
                morph_tier, ids = editor.add_children(Role.MORPH, name, word_id, forms)
                for morph_id, morpheme in zip(ids, morphemes, strict=True):
                    for role, get_value in fields.items():
                        editor.add_children(role, morph_tier, morph_id, [get_value(morpheme)])
        return editor.serialize(self.copy_notices)


def _read_tiers(root: Element) -> list[Tier]:
    """Return the tiers of the document, each after its parent."""
    times = {
        slot.get("TIME_SLOT_ID"): int(value) / 1000 if value.isdecimal() else None
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        for value in [slot.get("TIME_VALUE", "")]
    }
    types = root.iterfind("LINGUISTIC_TYPE")
    constraints = {t.get("LINGUISTIC_TYPE_ID"): t.get("CONSTRAINTS", _ASSOCIATION) for t in types}
    elements = {element.attrib["TIER_ID"]: element for element in root.iterfind("TIER")}
    parents = {name: filter(None, [tier.get("PARENT_REF")]) for name, tier in elements.items()}
    tiers: dict[str, Tier] = {}
    by_id: dict[str, Annotation] = {}
    for name in TopologicalSorter(parents).static_order():
        element = elements[name]
        annotations = [*_read_aligned(element, times), *_read_symbolic(element, by_id)]
        by_id |= {annotation.id: annotation for annotation in annotations}
        parent, type_name = tiers.get(element.get("PARENT_REF")), element.get("LINGUISTIC_TYPE_REF")
        speaker = name.partition("@")[2] or element.get("PARTICIPANT", "")
        tiers[name] = Tier(
            name,
            parent.root if parent else name,
            speaker or (parent.speaker if parent else ""),
            sorted(annotations, key=lambda annotation: annotation.start),
            type_name or "",
            constraints.get(type_name, _ASSOCIATION) != _ASSOCIATION
            or bool(parent and parent.is_subdivision),
            element.get("PARENT_REF"),
        )
    return list(tiers.values())


def _read_aligned(tier: Element, times: dict[str, float | None]) -> list[Annotation]:
    """Return the time-aligned annotations of `tier`, interpolating any unaligned `times`."""
    elements = tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
    slots = [element.attrib[f"TIME_SLOT_REF{n}"] for element in elements for n in (1, 2)]
    ordered = list(dict.fromkeys(slots))
    aligned = {
        index: time for index, slot in enumerate(ordered) if (time := times[slot]) is not None
    }
    if len(aligned) < len(ordered):
        aligned = aligned or {0: 0, len(ordered): len(ordered)}
        interpolated = np.interp(range(len(ordered)), list(aligned), list(aligned.values()))
        times |= dict(zip(ordered, interpolated.tolist(), strict=True))
    return [
        Annotation(times[start] or 0, times[end] or 0, get_text(e), e.attrib["ANNOTATION_ID"])
        for e, start, end in zip(elements, slots[::2], slots[1::2], strict=True)
    ]


def _read_symbolic(tier: Element, by_id: dict[str, Annotation]) -> Iterable[Annotation]:
    children: dict[str, dict[str, Element]] = {}
    for element in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
        siblings = children.setdefault(element.attrib["ANNOTATION_REF"], {})
        siblings[element.attrib["ANNOTATION_ID"]] = element
    for parent_id, siblings in children.items():
        previous = {
            key: {e.get("PREVIOUS_ANNOTATION")} & siblings.keys() for key, e in siblings.items()
        }
        start, end, *_ = by_id[parent_id]
        step = (end - start) / len(siblings)
        order = TopologicalSorter(previous).static_order() if len(siblings) > 1 else siblings
        for index, key in enumerate(order):
            offset = start + index * step
            yield Annotation(offset, offset + step, get_text(siblings[key]), key)


class _Editor:
    """Adds dependent tiers to an ELAN document, in the order that its schema requires."""

    def __init__(self, root: Element) -> None:
        self.root, self.tiers = root, {tier.get("TIER_ID"): tier for tier in root.iterfind("TIER")}
        self.original_names = {name.partition("@")[0] for name in self.tiers}
        self.added: dict[tuple[Role, str], Element] = {}
        numbers = re.findall(r"\ba(\d+)\b", " ".join(root.xpath("//@ANNOTATION_ID")))
        self.numbers = count(max(map(int, numbers), default=0) + 1)

    def _add_top_element(self, tag: str, **attributes: str) -> Element:
        preceding = _ELEMENT_ORDER[: _ELEMENT_ORDER.index(tag) + 1]
        after = [element for element in self.root if element.tag in preceding][-1]
        return add_element(self.root, tag, after=after, **attributes)

    def _add_tier(self, role: Role, parent: str) -> Element:
        constraint = _SUBDIVISION if role in (Role.WORD, Role.MORPH) else _ASSOCIATION
        type_name = make_tier_name(role, ())
        if self.root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{type_name}']") is None:
            attributes = {"TIME_ALIGNABLE": "false", "CONSTRAINTS": constraint}
            self._add_top_element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=type_name, **attributes)
        if self.root.find(f"CONSTRAINT[@STEREOTYPE='{constraint}']") is None:
            self._add_top_element("CONSTRAINT", STEREOTYPE=constraint)
        participant = self.tiers[parent].get("PARTICIPANT", "")
        base = make_tier_name(role, self.original_names)
        speaker = parent.partition("@")[2] or participant
        name = f"{base}@{speaker}" if speaker else base
        name = f"{base}@{parent}" if name in self.tiers else name
        attributes = {"PARENT_REF": parent} | ({"PARTICIPANT": participant} if participant else {})
        self.tiers[name] = self._add_top_element(
            "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF=type_name, **attributes
        )
        self.tiers[name].text = "\n"
        return self.tiers[name]

    def add_children(
        self, role: Role, parent_tier: str, parent_id: str, values: Iterable[str]
    ) -> tuple[str, list[str]]:
        """Annotate `parent_id` with `values`. Return the name of their tier, and their IDs."""
        if (role, parent_tier) not in self.added:
            self.added[role, parent_tier] = self._add_tier(role, parent_tier)
        tier, ids = self.added[role, parent_tier], list[str]()
        for value in values:
            link = {"PREVIOUS_ANNOTATION": ids[-1]} if ids else {}
            ids.append(f"a{next(self.numbers)}")
            link = {"ANNOTATION_ID": ids[-1], "ANNOTATION_REF": parent_id} | link
            annotation = add_element(add_element(tier, "ANNOTATION"), "REF_ANNOTATION", **link)
            add_element(annotation, "ANNOTATION_VALUE", value)
        return tier.get("TIER_ID"), ids

    def serialize(self, notices: list[str]) -> bytes:
        """Return the document, repairing the schema violations that other programs leave."""
        last_number = next(self.numbers) - 1
        for element in self.root.iterfind("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
            element.text = str(last_number)
        if (language := self.root.find("LANGUAGE")) is not None:
            for locale in list(language.itersiblings("LOCALE")):
                language.addprevious(locale)
        invalid = set()
        for element in self.root.iterfind("LINGUISTIC_TYPE"):
            for name in set(element.attrib) - _TYPE_ATTRIBUTES:
                invalid.add(name)
                del element.attrib[name]
        if invalid:
            names = ", ".join(sorted(invalid))
            notices.append(f"The copy omits attributes that ELAN's schema forbids: {names}.")
        return serialize_xml(self.root)
