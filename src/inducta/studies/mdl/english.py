"""Dowman's small English corpus: learning word classes and recursion from a few sentences."""

import inducta
from inducta.studies.frame import Comparison, Findings, ResultTable, Settings, Study
from inducta.studies.mdl import common

TARGET_GRAMMAR = """
S -> NP VP
VP -> 'ran' | 'screamed' | Vt NP | Vs S
Vt -> 'hit' | 'kicked'
Vs -> 'thinks' | 'hopes'
NP -> 'John' | 'Ethel' | 'Mary' | 'Noam'
"""
"""The grammar that Dowman's model learned."""
_NESTED_SENTENCE = "John thinks " * 20 + "Mary ran"


def run_experiment(settings: Settings) -> Findings:
    """Run three search algorithms, and count the seeds on which each matches the target."""
    original_path = settings.require_path("english19.txt") if settings.data else None
    corpus = inducta.read_corpus(original_path or "example:english")
    grammar = inducta.Grammar.from_text(TARGET_GRAMMAR)
    target = common.score_grammar(corpus, grammar)
    initial = common.score_grammar(corpus, common.build_initial_grammar(grammar.terminals))
    seeds_by_search = {
        "grow-prune": settings.seeds,
        "annealing": range(settings.seed, settings.seed + settings.sizes["annealing_seeds"]),
        "chunk-merge": [settings.seed],
    }
    results, outcomes = {"any string": initial, "Dowman's grammar": target}, {}
    for search, seeds in seeds_by_search.items():
        runs = [
            common.run_search(corpus, settings, seed, score="dowman", search=search)
            for seed in common.iter_with_progress(seeds, search)
        ]
        results[f"{search}, best"] = min(runs, key=lambda run: run.total_bits)
        claim = f"{search} matches or beats Dowman's grammar ({target.total_bits:.2f} bits)"
        max_bits = target.total_bits + common.TOLERANCE_BITS
        outcomes[claim] = [run.total_bits <= max_bits for run in runs]
    learned = results["grow-prune, best"]
    parses_nested = "yes" if learned.grammar.parse(_NESTED_SENTENCE) else "no"
    rows = [
        (name, len(result.rules), result.grammar_bits, result.data_bits, result.total_bits)
        for name, result in results.items()
    ]
    caption = "A longer grammar can encode the data in fewer bits."
    return Findings(
        comparisons=[
            Comparison("rules in the learned grammar", 13, len(learned.rules)),
            Comparison("its nonterminals", 5, len(learned.grammar.nonterminals)),
            Comparison("it embeds clauses 20 deep", "yes", parses_nested),
            Comparison("initial description length in bits", None, initial.total_bits),
            Comparison("final description length in bits", None, learned.total_bits),
        ],
        rates=common.compute_rates(outcomes),
        tables=[
            ResultTable("Lengths in bits", ("", "rules", "grammar", "data", "total"), rows),
            common.build_rule_table("The default search's best grammar", learned),
        ],
        figures=[common.plot_description_lengths(caption, results)],
        notes=[
            "The corpus is Dowman's original."
            if original_path
            else f"The corpus is not Dowman's, but {corpus.kept} sentences sampled from his"
            " grammar. To use his 19, pass a directory that contains them as english19.txt.",
            "The talk shows its description lengths only as a chart, so none is quoted. The"
            " chunk-merge search is deterministic, and is run once.",
        ],
    )


STUDY = Study(
    "A grammar of English from a few sentences",
    common.DOWMAN,
    run_experiment,
    sizes={"seeds": (3, 20, 100), "annealing_seeds": (1, 1, 5)},
)
