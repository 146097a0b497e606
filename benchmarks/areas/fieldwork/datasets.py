"""The development languages, and runs of `segment` and `morphs` on them that can be cached."""

import random
from dataclasses import dataclass
from pathlib import Path

TEXT_FILES = {
    "Brent": "segmentation/br-phono.txt",
    "German": "segmentation/german-phon.txt",
    "Italian": "segmentation/italian-phon.txt",
    "Spanish": "segmentation/spanish-phon.txt",
    "Mboshi": "fieldwork/mboshi.txt",
    "Evenki": "fieldwork/evenki.txt",
    "Nafsan": "fieldwork/nafsan.txt",
    "Kamas": "fieldwork/kamas.txt",
    "Sümi": "fieldwork/sumi.txt",
    "Tsez": "fieldwork/tsez-glossed.txt",
    "Nyangbo": "fieldwork/nyangbo-glossed.txt",
}
MORPH_FILES = {
    "Czech": "morphology/ces.word.train.tsv",
    "Evenki": "fieldwork/evenki-morphs.tsv",
    "Nafsan": "fieldwork/nafsan-morphs.tsv",
    "Tsez": "fieldwork/tsez-glossed.txt",
    "Sümi": "fieldwork/sumi-morphs.tsv",
    "Kamas": "fieldwork/kamas-morphs.tsv",
    "Nyangbo": "fieldwork/nyangbo-glossed.txt",
    "English": "morphology/eng.word.dev.tsv",
    "Hungarian": "morphology/hun.word.dev.tsv",
}
MAX_WORDS = 3000
MAX_GLOSSED_LINES = 800


@dataclass(frozen=True)
class Datasets:
    """The files under `directory`. The adaptor grammars' checkpoints are kept in `cache`."""

    directory: Path
    cache: Path
    seed: int

    def read_lines(self, language: str) -> list[tuple[str, ...]]:
        """Return the words of each line, in lower case if the text is an interlinear one."""
        from inducta import read_corpus

        corpus = read_corpus(self.directory / TEXT_FILES[language])
        if corpus.format == "toolbox":
            return [tuple(map(str.lower, line)) for line in corpus][:MAX_GLOSSED_LINES]
        return list(corpus)

    def read_analyses(self, language: str) -> dict:
        """Return up to `MAX_WORDS` words in random order, each with its most frequent analysis."""
        from inducta.data.morph_analyses import as_analyses

        known = as_analyses(self.directory / MORPH_FILES[language], strict=False).analyses
        analyses = {
            word.lower(): tuple(m._replace(form=m.form.lower()) for m in group[0])
            for word, group in known.items()
            if " " not in word
        }
        words = list(analyses)
        random.Random(self.seed).shuffle(words)
        return {word: analyses[word] for word in words[:MAX_WORDS]}

    def _build_options(self, name: str, size: int) -> dict:
        checkpoint = self.cache / f"{name}-{size}-{self.seed}.checkpoint"
        return {"seed": self.seed, "checkpoint": checkpoint, "jobs": 1}

    def run_segment(self, language: str, lines, **options):
        """Return `segment` of `lines`. Known lines among them do not change the samples."""
        from inducta import segment

        return segment(lines, **options, **self._build_options(f"words-{language}", len(lines)))

    def run_morphs(self, language: str, words, known=None):
        """Return `morphs` of `words`, given the `known` analysis of some of them."""
        from inducta import morphs
        from inducta.data.morph_analyses import KnownMorphs

        known = KnownMorphs({word: [analysis] for word, analysis in (known or {}).items()})
        options = self._build_options(f"morphs-{language}", len(words))
        return morphs(list(words), known=known, **options)
