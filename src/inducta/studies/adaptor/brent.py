"""Word segmentation of child-directed speech with increasingly structured grammars."""

from statistics import mean

from inducta.adaptor.segmentation.words import segment
from inducta.data.aligned_lines import as_aligned_lines
from inducta.evaluation.segmentation import score_segmentation
from inducta.studies.adaptor.common import run_learner
from inducta.studies.frame import (
    Comparison,
    Findings,
    ReplicationRate,
    ResultTable,
    Settings,
    Study,
)

CORPUS = "br-phono.txt"
VOWELS = "#%&()*3679AEILMOQRUaeiou~"
"""The vowels of Brent's transcription, which the published syllable model is also given."""
PUBLISHED = {"pcfg": None, "unigram": 0.56, "colloc": 0.76, "colloc3-syllable": 0.87, "auto": None}


def run_brent(settings: Settings) -> Findings:
    """Segment the corpus with each model and seed."""
    gold = as_aligned_lines(settings.require_path(CORPUS), format="text").symbols
    unspaced = ["".join(words) for words in gold]
    scores, rows = {}, []
    for model in PUBLISHED:
        results = [
            run_learner(
                segment,
                settings,
                unspaced,
                model=model,
                vowels=VOWELS if model == "colloc3-syllable" else None,
                effort="quick" if model == "pcfg" else settings.effort,
                seed=seed,
            )
            for seed in settings.seeds
        ]
        seed_scores = [score_segmentation(result.utterances, gold) for result in results]
        scores[model] = [score.token.f for score in seed_scores]
        boundary_f = mean(score.boundary.f for score in seed_scores)
        lexicon_f = mean(score.lexicon.f for score in seed_scores)
        name = f"auto ({results[0].model.name})" if model == "auto" else model
        rows.append((name, min(scores[model]), max(scores[model]), boundary_f, lexicon_f))
    by_seed = zip(scores["unigram"], scores["colloc"], scores["colloc3-syllable"], strict=True)
    claim = "collocations beat the unigram model, and syllables beat both"
    return Findings(
        [Comparison(f"token F, {name}", PUBLISHED[name], mean(f)) for name, f in scores.items()],
        [
            ReplicationRate.from_outcomes(
                claim, (unigram < colloc < syllable for unigram, colloc, syllable in by_seed)
            )
        ],
        [ResultTable("Models", ("", "lowest token F", "highest", "boundary F", "lexicon F"), rows)],
        notes=[
            "The model auto is not given the vowels. It is not in the published table.",
            "Unlike the published grammar, colloc3-syllable caches whole syllables, and lets a "
            "word have more than four.",
        ],
    )


STUDY = Study(
    "Finding words in the Brent corpus",
    "Johnson and Goldwater (2009)",
    run_brent,
    needs=[CORPUS],
    sizes={"seeds": (1, 1, 4)},
)
