"""A short run of each learner that uses tasks. Each returns its full result as a string."""

import inducta

CORPUS = "example:english"
QUICK = {"effort": "quick", "seed": 3}


def _read_unspaced_lines():
    return ["".join(sentence) for sentence in inducta.read_corpus(CORPUS)]


def _run_segment(**options):
    result = inducta.segment(_read_unspaced_lines(), model="colloc", **options)
    return repr((result.utterances, result.run.traces, [p.tolist() for p in result.boundary_probs]))


def _run_induce(**options):
    return repr(inducta.induce(CORPUS, **QUICK, **options).to_json())


def _run_generalize(**options):
    tree = "((ant, bee), (cow, (doe, elk)));"
    arguments = [(["ant"], "bee", 5), (["cow"], "elk", 4), (["ant"], "elk", 1), (["doe"], "elk", 6)]
    return repr(inducta.generalize(tree, arguments, **QUICK, **options).to_json())


LEARNERS = {
    "compare": lambda **options: repr(
        inducta.compare(CORPUS, hmm=True, bootstrap=1, **QUICK, **options).to_json()
    ),
    "induce": _run_induce,
    "trees": lambda **options: _run_induce(aim="trees", **options),
    "chunk-merge": lambda **options: _run_induce(search="chunk-merge", **options),
    "posterior": lambda **options: inducta.sample_grammars(
        CORPUS, family="regular", **QUICK, **options
    ).grammar.to_text(),
    "hmm": lambda **options: repr(
        inducta.train_hmm(CORPUS, states=4, **QUICK, **options).surprisal("Ethel ran")
    ),
    "segment": lambda **options: _run_segment(sweeps=40, chains=2, **options),
    "variational": lambda **options: _run_segment(method="variational", sweeps=3, **options),
    "forms": lambda **options: repr(
        inducta.discover_form(
            "example:creatures", ["chain", "tree"], space=True, bootstrap=1, **QUICK, **options
        ).to_json()
    ),
    "generalize": _run_generalize,
}
