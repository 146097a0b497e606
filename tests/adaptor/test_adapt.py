import math
from dataclasses import replace

import numpy as np
import pytest

from inducta.adaptor.adapt import adapt, adapt_stream
from inducta.adaptor.compiled_grammar import CompiledGrammar
from inducta.adaptor.grammar import AdaptorGrammar
from inducta.adaptor.inference import options as inference_options
from inducta.adaptor.inference.chain import Chain, ChainConfig
from inducta.adaptor.inference.metropolis_hastings import PROPOSE, RESAMPLE
from inducta.adaptor.inference.options import Inference, InferenceKeywords
from inducta.adaptor.inference.proposals.parser import Parser
from inducta.adaptor.inference.sampler import Sampler, Tables
from inducta.adaptor.model import AdaptorModel
from inducta.adaptor.segmentation.builtin_grammars import format_grammar
from inducta.core.errors import InductaError, RunCancelled
from inducta.core.ragged_array import RaggedArray
from inducta.evaluation.segmentation import score_segmentation
from inducta.storage.model_archive import write_archive

CENTER_RECURSIVE = "1 1 S --> W S W\n1 1 S --> W\n1 1 S --> W W\nW --> a\nW --> b"


@pytest.fixture(scope="module")
def lines(speech):
    return [list(line.replace(" ", "")) for line in speech]


@pytest.fixture(scope="module")
def colloc_grammar(lines):
    return format_grammar("colloc", (letter for line in lines for letter in line))


@pytest.fixture(scope="module")
def adaptation(colloc_grammar, lines):
    return adapt(colloc_grammar, lines, sweeps=60, chains=2)


def extract_words(tree):
    return ["".join(node.leaves()) for node in tree.subtrees() if node.label == "Word"]


def test_adapt_trees_yield_lines_and_recover_words(adaptation, lines, speech):
    assert [list(tree.leaves()) for tree in adaptation.trees] == lines
    correct_count = sum(
        extract_words(tree) == line.split()
        for tree, line in zip(adaptation.trees, speech, strict=True)
    )
    assert correct_count > 0.9 * len(speech)
    assert math.isfinite(adaptation.run.r_hat) and adaptation.run.effective_samples > 0


def test_adapt_prints_shared_subtrees_like_separate_ones(adaptation, lines):
    words = [node for tree in adaptation.trees for node in tree.subtrees() if node.label == "Word"]
    assert len(set(map(id, words))) == len(set(words)) < len(words)
    copies = (tree.with_leaves(line) for tree, line in zip(adaptation.trees, lines, strict=True))
    assert str(adaptation).splitlines() == list(map(str, copies))


def test_analyse_keeps_distinct_unknown_symbols_as_leaves(adaptation):
    lines = [list("mahoX"), list("mahoY"), list("maho")]
    assert [list(tree.leaves()) for tree in adaptation.model.analyse(lines).trees] == lines


def test_sampler_counts_match_derivations_after_sweeps(colloc_grammar, lines):
    compiled, rng = (
        CompiledGrammar(AdaptorGrammar.from_text(colloc_grammar)),
        np.random.default_rng(0),
    )
    sampler = Sampler(
        Parser(compiled),
        RaggedArray.from_sequences([*map(compiled.encode, lines)]),
        Tables.from_prior(compiled),
        rng,
    )
    chain = Chain(sampler, ChainConfig(20), rng)
    while chain.progress < 1:
        chain.step()
    assert (sampler.count_rule_uses() == sampler.state.rules["count"]).all()
    items = sampler.get_derivations(np.flatnonzero(sampler.nodes["category"] >= 0)).values
    seated = np.bincount(~items[items < 0], minlength=len(sampler.nodes))
    assert (seated == sampler.nodes["customers"]).all()
    for category, sizes in sampler.iter_table_sizes():
        restaurant = sampler.state.symbols[category]
        assert (restaurant["tables"], restaurant["customers"]) == (len(sizes), sizes.sum())
        assert sizes.min() > 0


def test_adapt_result_depends_on_seed_not_jobs(colloc_grammar, lines):
    runs = [
        adapt(colloc_grammar, lines, sweeps=6, chains=3, jobs=jobs, seed=seed)
        for jobs, seed in [(1, 0), (3, 0), (1, 1)]
    ]
    assert runs[0].run.traces == runs[1].run.traces != runs[2].run.traces
    assert runs[0].analyses == runs[1].analyses


@pytest.mark.parametrize("method", ["mcmc", "variational"])
def test_adapt_resumed_run_equals_uninterrupted_run(
    colloc_grammar, lines, tmp_path, step_log, method
):
    options = {"sweeps": 30 if method == "mcmc" else 2, "method": method}

    def interrupt_run(_, fraction):
        if fraction > 0.6:
            raise KeyboardInterrupt

    path = tmp_path / "run.checkpoint"
    interrupted = adapt(colloc_grammar, lines, checkpoint=path, progress=interrupt_run, **options)
    assert interrupted.run.interrupted and all(interrupted.trees)
    fractions = []
    resumed = adapt(
        colloc_grammar,
        lines,
        checkpoint=path,
        progress=lambda _, fraction: fractions.append(fraction),
        **options,
    )
    expected = adapt(colloc_grammar, lines, **options)
    assert fractions[0] > 0.6
    assert (resumed.analyses, resumed.run.traces) == (expected.analyses, expected.run.traces)
    with pytest.raises(InductaError, match="other input, options or version"):
        adapt(colloc_grammar, lines[1:], checkpoint=path, **options)


def test_loaded_model_analyzes_samples_and_lists_yields(adaptation, tmp_path):
    adaptation.model.save(tmp_path / "model")
    model = AdaptorModel.load(tmp_path / "model")
    known, novel, blank = model.analyse([list("lomahotiku"), list("mahoʘ"), []]).analyses
    assert extract_words(known.tree) == ["lo", "maho", "tiku"]
    assert novel.tree.leaves() == tuple("mahoʘ") and blank.tree is None
    assert model.sample(5, seed=1) == adaptation.model.sample(5, seed=1) != model.sample(5, seed=2)
    assert tuple("bensa") in [entry.symbols for entry in model.cached("Word")[:8]]


@pytest.mark.parametrize("parser", ["auto", "chart"])
def test_parser_total_equals_exported_grammar_probability(adaptation, parser):
    model, line = adaptation.model, list("kimahodorinlot")
    compiled = model.parser.compiled
    if parser == "chart":  # the subtrees' items are in another order, but the yields are equal
        model = AdaptorModel(Parser(compiled, "chart"), model.tables)
    sampler = Sampler(
        model.parser,
        RaggedArray.from_sequences([compiled.encode(line)]),
        model.tables,
        np.random.default_rng(0),
    )
    sampler.visit_nodes(sampler.lines, PROPOSE)
    machine = sampler.nodes["machine"][0]
    if parser == "chart":
        root = sampler.chart.plans[machine]["root"]
        total = (
            sampler.chart.inside[root * (len(line) + 1) + len(line)] / sampler.chart.scales.prod()
        )
    else:
        start = sampler.automata.machines[machine]["start"]
        total = sampler.automata.backward[start] * 2.0 ** sampler.automata.exponents[0]
    assert math.log(total) == pytest.approx(adaptation.model.to_grammar().log_prob(line))


def test_load_rejects_inconsistent_tables(adaptation, tmp_path):
    saved = adaptation.model.serialize()
    write_archive(
        tmp_path / "m", replace(saved, arrays=saved.arrays | {"items": saved.arrays["items"][::-1]})
    )
    with pytest.raises(InductaError, match="corrupt"):
        AdaptorModel.load(tmp_path / "m")


def test_adapt_stream_recovers_words(lines, speech):
    """It converges to a local optimum, so with some seeds one word remains split in two."""
    grammar = format_grammar("unigram", (letter for line in lines for letter in line))
    lexicon, missed_counts = set(" ".join(speech).split()), []
    for seed in range(8):
        model = adapt_stream(grammar, (line for _ in range(20) for line in lines), seed=seed)
        missed_counts.append(
            len(
                lexicon
                - set(extract_words(model.analyse([list("".join(sorted(lexicon)))]).trees[0]))
            )
        )
        assert len(model.tables.customers) < 100
    assert max(missed_counts) <= 1 and missed_counts.count(0) >= 5


def test_adapt_long_line_avoids_underflow_and_quadratic_memory(colloc_grammar, lines):
    long_line = [letter for line in lines * 2 for letter in line][:5000]
    result = adapt(colloc_grammar, [*lines, long_line, long_line], sweeps=12, chains=1)
    assert result.trees[-1].leaves() == tuple(long_line)
    assert len(extract_words(result.trees[-1])) > 500
    assert np.isfinite(result.run.traces).all()

    def measure_memory(line):
        parser, rng = result.model.parser, np.random.default_rng(0)
        sampler = Sampler(
            parser,
            RaggedArray.from_sequences([parser.compiled.encode(line)]),
            result.model.tables,
            rng,
        )
        sampler.visit_nodes(sampler.lines, PROPOSE)
        return sum(array.nbytes for array in (*sampler.state, *sampler.automata))

    assert measure_memory(long_line * 4) < 5 * measure_memory(long_line)


def test_chart_parser_enforces_line_length_limit():
    rare = CENTER_RECURSIVE + "\n1e9 W --> c"
    assert adapt(rare, [["a", "b"] * 60], sweeps=1, chains=1).trees[0].leaves() == ("a", "b") * 60
    with pytest.raises(InductaError, match=r"line 2: line length must be at most 300 .* got 301"):
        adapt(CENTER_RECURSIVE, ["a", ["a"] * 301])


def test_adaptation_counts_unparsed_lines_by_reason():
    result = adapt("1 1 S --> W W\nW --> a", ["a a", "a", "a x", ""], sweeps=4)
    assert str(result).split("\n") == ["(S (W a) (W a))", "", "", ""]
    assert result.unparsed == {"no derivation": 1, "a symbol is not in the grammar": 1}


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (["a", "ab", "ba"], {}, "most lines have a symbol.*--tokens chars"),
        (["a"], {"sweep": 3}, 'closest match is "sweeps"'),
        (["a"], {"sweeps": 3, "burn_in": 3}, "burn_in must be less than sweeps .3., got 3"),
        (["a"], {"method": "variational", "chains": 2}, 'need method "mcmc"'),
        ({"a": 10**9}, {}, "at most 20,000,000 symbols"),
    ],
)
def test_adapt_rejects_invalid_input(corpus, options, message):
    with pytest.raises(InductaError, match=message):
        adapt(CENTER_RECURSIVE, corpus, **options)


def test_inference_keywords_match_inference_fields():
    assert InferenceKeywords.__annotations__ == Inference.__annotations__


def test_annealing_lowers_early_log_probability(colloc_grammar, lines):
    cold, hot = (
        adapt(colloc_grammar, lines, sweeps=40, chains=1, anneal=t).run.traces[0] for t in (1, 8)
    )
    assert hot[3] < 1.5 * cold[3] and hot[-1] > 1.2 * cold[-1]


@pytest.mark.parametrize("parser_name", ["auto", "chart"])
def test_sampler_shared_parse_of_copies_equals_separate_parses(colloc_grammar, lines, parser_name):
    compiled = CompiledGrammar(AdaptorGrammar.from_text(colloc_grammar))
    encoded = RaggedArray.from_sequences([compiled.encode(line) for line in lines[:40] * 5])
    parser, prior = Parser(compiled, parser_name), Tables.from_prior(compiled)
    batched, single = (Sampler(parser, encoded, prior, np.random.default_rng(0)) for _ in range(2))
    order = np.tile(batched.sorted_lines, 8)
    batched.visit_nodes(order, RESAMPLE)
    for line_id in order:
        single.visit_nodes(np.array([line_id]), RESAMPLE)
    actual, expected = (s.get_derivations(s.lines).to_bytes() for s in (batched, single))
    assert actual == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["1 1 Ls --> L", "1 1 Ls --> L Ls"], []),
        (["1 1 Ls --> L", "1 1 Ls --> Ls Ls"], ["W"]),
        (["1 1 Ls --> L", "1 1 Ls --> L Ls", "1 1 Ls --> L L"], ["W"]),
        (["1 1 Ls --> L", "1 1 Ls --> a"], ["W"]),
        (["Ls --> L"], ["W"]),
    ],
)
def test_compiled_grammar_resamples_each_ambiguous_subtree(rules, expected):
    text = "\n".join(["W --> Ls", *rules, "1 1 L --> a", "1 1 L --> b"])
    compiled = CompiledGrammar(AdaptorGrammar.from_text(text))
    assert [compiled.names[symbol] for symbol in compiled.resampled] == expected


@pytest.fixture
def small_budget(monkeypatch):
    configs = inference_options._EFFORT_CONFIGS
    monkeypatch.setitem(configs, "normal", configs["normal"]._replace(total_work=3e7))


def test_adapt_over_budget_warms_up_on_subset(colloc_grammar, lines, speech, small_budget):
    result = adapt(colloc_grammar, lines)
    assert 0 < result.provenance.options["warm_up_lines"] < len(lines) / 2
    assert [len(trace) for trace in result.run.traces] == [result.run.sweeps + 1] * 2
    assert score_segmentation(list(map(extract_words, result.trees)), speech).token.f > 0.8


def test_adapt_explicit_sweeps_disable_warm_up_and_annealing(colloc_grammar, lines, small_budget):
    options = adapt(colloc_grammar, lines, sweeps=4).provenance.options
    assert (options["sweeps"], options["anneal"]) == (4, 1) and "warm_up_lines" not in options


@pytest.mark.parametrize("line_count", [10, 10_000])
@pytest.mark.parametrize("has_long_chains", [False, True])
def test_thorough_effort_has_64_full_length_chains(line_count, has_long_chains):
    run_length = inference_options.resolve_run_length(
        inference_options.Inference(effort="thorough"),
        work=2000.0 * line_count,
        lengths=np.full(line_count, 10),
        adaptor_count=2,
        budget=inference_options.Budget(0.2, has_long_chains),
    )
    assert run_length.options.chains == 64 and run_length.options.sweeps >= 500
    assert not run_length.warm_up_sizes


def test_adapt_resumes_from_warm_up(colloc_grammar, lines, tmp_path, step_log, small_budget):
    def interrupt_run(_, fraction):
        if fraction > 0.1:
            raise KeyboardInterrupt

    path = tmp_path / "run.checkpoint"
    with pytest.raises(RunCancelled):
        adapt(colloc_grammar, lines, checkpoint=path, progress=interrupt_run, jobs=1)
    resumed = adapt(colloc_grammar, lines, checkpoint=path)
    assert resumed.analyses == adapt(colloc_grammar, lines).analyses
