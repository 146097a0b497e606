"""The report of an `Induction`."""

import math
from pathlib import PurePath

from inducta.induction.result import Induction
from inducta.report.environment import render_page
from inducta.report.pages.grammars import build_grammar_view, select_example_utterances
from inducta.report.pages.search_traces import render_search_traces

_MAX_TABLE_RULES = 2_000


def render_induction_page(result: Induction) -> str:
    """Return HTML with the grammar, novel sentences, search traces and description lengths."""
    samples = dict.fromkeys(result.grammar.sample(200))
    return render_page(
        "induction.html",
        result=result,
        name=PurePath(result.corpus.name).name,
        view=build_grammar_view(result.grammar, select_example_utterances(result.corpus)),
        novel_sentences=[s for s in samples if s not in result.corpus.types and len(s) < 30][:10],
        traces=render_search_traces(result.starts, -result.total_bits * math.log(2)),
        max_table_rules=_MAX_TABLE_RULES,
        provenance=result.provenance,
    )
