"""An example: unsupervised learning of the parts of names."""

from inducta.adaptor.adapt import adapt
from inducta.data.aligned_lines import as_aligned_lines
from inducta.data.corpora.tree import Tree
from inducta.studies.adaptor.common import run_learner
from inducta.studies.frame import Findings, ResultTable, Settings, Study

NAMES = "en-ewt-names.tsv"
PARTS = ("Opening", "First", "Last", "Closing")
GRAMMAR = """
1 1 Name --> Core
1 1 Name --> Opening Core
1 1 Name --> Core Closing
1 1 Name --> Opening Core Closing
Core --> Last
Core --> First Last
Opening --> Word
First --> Word
Last --> Word
Closing --> Word
Closing --> Word Word
Closing --> Word Word Words
1 1 Words --> Word
1 1 Words --> Word Words
"""
"""A core of one or two words is cached whole, and may have words before and after it."""


def run_name_structure(settings: Settings) -> Findings:
    """Train on the distinct names, and list the cached yields of each part."""
    lines = as_aligned_lines(settings.require_path(NAMES)).symbols
    names = list(dict.fromkeys(tuple(map(str.lower, line)) for line in lines if line))
    words = sorted({word for name in names for word in name})
    grammar = GRAMMAR + "".join(f"1 1 Word --> {word}\n" for word in words)
    result = run_learner(adapt, settings, grammar, names)
    rows = [
        (f"{part}: " + ", ".join(" ".join(entry.symbols) for entry in cached[:8]), len(cached))
        for part in (*PARTS, "Core")
        if (cached := result.model.cached(part))
    ]
    long_names = [item for item in result.analyses if item.tree and len(item.tree.leaves()) > 2]
    most_probable = sorted(long_names, key=lambda item: -item.prob)[:12]
    return Findings(
        tables=[
            ResultTable(
                "The cached yields of each part", ("part and most frequent yields", "yields"), rows
            ),
            ResultTable(
                "The most probable analyses of longer names",
                ("name", "probability"),
                [(_format_parts(tree), prob) for tree, prob in most_probable if tree],
            ),
        ],
        notes=[f"These {len(names):,} names have no gold structure, so nothing is scored."],
    )


def _format_parts(tree: Tree) -> str:
    parts = (node for node in tree.subtrees() if node.label in PARTS)
    return " ".join(f"[{part.label} {' '.join(part.leaves())}]" for part in parts)


STUDY = Study("The structure of names", "After Johnson (2010)", run_name_structure, needs=[NAMES])
