"""An example: a topic model whose topics hold phrases as well as words."""

from collections import Counter
from collections.abc import Iterable

from inducta.adaptor.adapt import adapt
from inducta.data.spreadsheets.reader import read_sheet
from inducta.studies.adaptor.common import run_learner
from inducta.studies.frame import Comparison, Findings, ResultTable, Settings, Study

DOCUMENTS = "en-ewt-documents.tsv"
WORDS_PER_LINE = 6
"""A line is resampled whole, so only a document's other lines inform its topic proposals."""


def build_topic_grammar(document_count: int, topic_count: int, words: Iterable[str]) -> str:
    """Return a grammar in which the initial terminal _d selects document d's topic rules."""
    rules = []
    for d in range(document_count):
        rules += [f"1 1 Document --> _{d} Text{d}", f"1 1 Text{d} --> Choice{d}"]
        rules += [f"1 1 Text{d} --> Choice{d} Text{d}"]
        rules += [f"0.1 1 Choice{d} --> Topic{k}" for k in range(1, topic_count + 1)]
    rules += [f"Topic{k} --> Words" for k in range(1, topic_count + 1)]
    rules += ["1 1 Words --> Word", "1 1 Words --> Word Words"]
    return "\n".join([*rules, *(f"1 1 Word --> {word}" for word in sorted(set(words)))])


def run_topic_collocations(settings: Settings) -> Findings:
    """Learn the topics, and measure how well each document's main topic predicts its genre."""
    sheet = read_sheet(settings.require_path(DOCUMENTS))
    _, genres, texts = zip(*(row.cells for row in (sheet.header, *sheet.rows)), strict=True)
    documents = [text.lower().split() for text in texts]
    lines = [
        (f"_{d}", *words[start : start + WORDS_PER_LINE])
        for d, words in enumerate(documents)
        for start in range(0, len(words), WORDS_PER_LINE)
    ]
    topic_count = settings.sizes["topics"]
    grammar = build_topic_grammar(
        len(documents), topic_count, (word for line in lines for word in line[1:])
    )
    result = run_learner(adapt, settings, grammar, lines, chains=1)  # topics differ between chains
    topic_counts = {f"_{d}": Counter[str]() for d in range(len(documents))}
    for line, tree in zip(lines, result.trees, strict=True):
        labels = (node.label for node in (tree.subtrees() if tree else ()))
        topic_counts[line[0]].update(label for label in labels if label.startswith("Topic"))
    by_topic: dict[str, Counter[str]] = {}
    for genre, counts in zip(genres, topic_counts.values(), strict=True):
        by_topic.setdefault(max(counts, key=counts.__getitem__, default=""), Counter())[genre] += 1
    rows = []
    for name in (f"Topic{k}" for k in range(1, topic_count + 1)):
        cached = [entry.symbols for entry in result.model.cached(name)]
        words = [symbols[0] for symbols in cached if len(symbols) == 1][:6]
        phrases = [" ".join(symbols) for symbols in cached if len(symbols) > 1][:3]
        rows.append((f"{' '.join(words)}; {', '.join(phrases)}", len(cached)))
    purity = sum(max(counts.values()) for counts in by_topic.values()) / len(genres)
    return Findings(
        [
            Comparison("documents in their topic's main genre", None, purity),
            Comparison(
                "documents in the largest genre", None, max(Counter(genres).values()) / len(genres)
            ),
        ],
        tables=[ResultTable("Topics", ("most frequent words; phrases", "entries"), rows)],
        notes=[
            "The model does not see the genres. The topics are those of one chain's last state."
        ],
    )


STUDY = Study(
    "Topics with collocations",
    "After Johnson (2010)",
    run_topic_collocations,
    needs=[DOCUMENTS],
    sizes={"topics": (5, 8, 20)},
)
