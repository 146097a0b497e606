"""Run the notebooks and extending.md in Jupyter, and verify the claims in their text."""

import os
import re
import subprocess
import sys

import nbformat
import pytest
from manual import JAX_CACHE_SETTINGS, ROOT, parse_code_blocks
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

BLOCK_NETWORK_SCRIPT = """
import sys

def block_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("a notebook must run offline")

sys.addaudithook(block_network)
"""

NOTEBOOK_EXPECTATIONS = {
    "1-grammars": (3, """
assert result.winner == "context-free" and grammatical not in corpus
assert grammar.parse(grammatical) and not grammar.parse(ungrammatical)
assert result["flat"].log_likelihood == max(entry.log_likelihood for entry in result.grammars)
assert induction.grammar.parse("a " * 9 + "b " * 9) and not induction.grammar.parse("a a b")
"""),
    "2-words": (1, """
unigram_scores = inducta.score_segmentation(unigram.utterances, gold_lines)
collocation_scores = inducta.score_segmentation(collocation.utterances, gold_lines)
assert unigram_scores.boundary.precision > unigram_scores.boundary.recall
assert "whereis" in unigram.lexicon
assert collocation_scores.token.f > unigram_scores.token.f + 0.2
models = [inducta.morphs(verbs, effort="quick", seed=seed).model for seed in range(10)]
analyses = [model.analyse([unseen_verb.word])[unseen_verb.word].morphs for model in models]
assert unseen_verb.word not in verbs
assert max(analyses, key=analyses.count) == ("ni", "lunak", "osh", "a")
"""),
    "3-forms": (2, """
def compute_strength(premises, conclusion):
    result = inducta.generalize(tree, premises=premises, conclusion=conclusion, groups=mammals)
    return result.probability

assert table.values.shape == (19, 40) and not ranking.decided
assert all(score.log_score > ranking["none"].log_score + 100 for score in ranking)
assert control.winner == "none" and control.decided
assert compute_strength(["cow"], "horse") > compute_strength(["cow"], "bee") + 0.1
diverse_strength = compute_strength(["cow", "lion"], "all mammals")
assert diverse_strength > compute_strength(["cow", "sheep"], "all mammals")
"""),
    "4-prediction": (3, """
assert set(network.next_words("woman eat", 3)) == {"cookie", "bread", "sandwich"}
class_probs = inducta.class_predictions(agreement_network, "boys who Mary chases", classes)
assert class_probs["singular verb"][2] > 0.8 and class_probs["plural verb"][3] > 0.8
"""),
    "5-meaning": (2, """
answer_probs = network.unfolding("the farmer ate the steak", ["patient", "instrument"])
assert answer_probs["patient: steak"][2] > 0.5 and answer_probs["instrument: knife"][-1] > 0.6
*_, prob_at_barn, prob_at_fell, _ = network.unfolding(garden_path, ["agent"])["agent: horse"]
assert prob_at_barn > 0.5 > prob_at_fell
assert network.updates(garden_path)[-2] > network.updates(sentence)[-2]
"""),
    "6-word-learning": (1, """
assert compute_prob("dalmatian1", "beagle") < 0.3 < 0.6 < compute_prob("dalmatian1", "beagle", 10)
assert compute_prob("dalmatian1; dalmatian2; dalmatian3", "beagle", 10) < 0.1
assert max(novice.choices["dax"].values()) < 0.4 < 0.55 < expert.choices["dax"]["same shape"]
"""),
}  # fmt: skip
"""Map from a notebook to its expected figure count and the assertions that verify its text."""

EXTENSION_ASSERTIONS = """
assert len(weak_prior.grammar.rules) > 1.5 * len(strong_prior.grammar.rules)
assert ranking.winner == "lineage" and ranking.decided
assert ranking.best.structure.graph.cluster_count == 1 + 2 * len(kinds)
assert verbs["kudornoshim"].labelled == "ku/prefix dorn/stem osh/suffix im/suffix"
frequent_morphs = {morph.form for morph, _ in verbs.lexicon.most_common(7)}
assert frequent_morphs == {"ni", "ku", "ba", "ek", "osh", "a", "im"}
top_words = set(network.next_words("boys who Mary chases", 6))
assert top_words == {"chase", "feed", "see", "hear", "walk", "live"}
"""

PARALLEL_SCORE_SCRIPT = """
import os, time
import inducta

parent_pid, deadline = os.getpid(), time.time() + 60

class DelayedScore(inducta.Score):
    '''A score that sleeps in the parent process until a worker process has called it.'''

    def costs(self, rules, terminals, notation):
        if os.getpid() != parent_pid:
            open("worker-marker", "w").close()
        elif not os.path.exists("worker-marker") and time.time() < deadline:
            time.sleep(0.05)
        return [3.0 * len(rule) for rule in rules]

def induce_grammar(jobs):
    result = inducta.induce("example:english", score=DelayedScore(), effort="quick", jobs=jobs)
    return result.grammar

assert induce_grammar(2) == induce_grammar(1) and os.path.exists("worker-marker")
"""


@pytest.fixture(scope="module")
def kernel_runner(tmp_path_factory):
    """A function that runs cells in one shared kernel, since imports dominate the run time."""
    settings = {name.upper(): str(value) for name, value in JAX_CACHE_SETTINGS.items()}
    settings["IPYTHONDIR"] = str(tmp_path_factory.mktemp("ipython"))
    client = NotebookClient(new_notebook(), timeout=600, startup_timeout=300)
    with client.setup_kernel(env=os.environ | settings):

        def run_cells(sources):
            cells = client.nb.cells = [new_code_cell(source) for source in sources]
            for index, cell in enumerate(cells):
                client.execute_cell(cell, index)
            return [output for cell in cells for output in cell.outputs]

        run_cells([BLOCK_NETWORK_SCRIPT])
        yield run_cells


@pytest.fixture
def cell_runner(kernel_runner, tmp_path):
    """`kernel_runner`, reset to an empty directory and namespace."""
    kernel_runner([f"import os\nos.chdir({str(tmp_path)!r})", "%reset -f"])
    return kernel_runner


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_notebook_supports_its_claims(path, cell_runner):
    expected_figure_count, assertions = NOTEBOOK_EXPECTATIONS[path.stem]
    cells = nbformat.read(path, as_version=4).cells
    code_cells = [cell for cell in cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code_cells), (
        f"{path.name} must be saved without outputs"
    )
    outputs = cell_runner([*(cell.source for cell in code_cells), assertions])
    assert (
        sum("image/svg+xml" in output.get("data", {}) for output in outputs)
        == expected_figure_count
    )


def test_extension_examples_work_with_public_api(cell_runner):
    text = (ROOT / "docs/extending.md").read_text("utf-8")
    scripts = [block.code for block in parse_code_blocks(text, "extending.md")]
    assert len(scripts) == 4
    for script in scripts:
        assert script.count("\n") < 30
        assert not re.search(r"from inducta|import inducta\.|\._", script)
    cell_runner([*scripts, EXTENSION_ASSERTIONS])


@pytest.mark.parametrize("environment", ["script", "notebook"])
def test_custom_score_runs_in_worker_processes(environment, cell_runner, tmp_path):
    if environment == "notebook":
        cell_runner([PARALLEL_SCORE_SCRIPT])
    else:
        (tmp_path / "custom_score.py").write_text(PARALLEL_SCORE_SCRIPT)
        subprocess.run([sys.executable, "custom_score.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "worker-marker").exists()
