"""`judge`: testing models on minimal pairs, SyntaxGym suites, and labelled or rated sentences."""

from typing import get_args

from inducta.core.errors import check_choice
from inducta.core.option_types import Normalization
from inducta.core.protocols import CorpusLike
from inducta.core.provenance import Provenance, compute_sha256
from inducta.data.minimal_pairs import ItemsLike, as_items
from inducta.data.reading import as_corpus
from inducta.data.stimuli.items import Item, ItemList, RatedSentence
from inducta.evaluation.judging.accuracy import Judgement, build_judgement
from inducta.evaluation.judging.ratings import RatingJudgement, Ratings, build_rating_judgement
from inducta.evaluation.judging.trials import ScoringOptions, Trial, run_trials
from inducta.evaluation.lexicon import Lexicon
from inducta.evaluation.word_surprisal import ModelsLike, as_named_models
lazy from inducta.language_models.ngram import train_ngram


def judge(
    models: ModelsLike,
    items: ItemsLike,
    *,
    per: Normalization | None = None,
    lexicon: CorpusLike | None = None,
    frequency_corpus: CorpusLike | None = None,
) -> Judgement | RatingJudgement:
    """Test one model, or a mapping from names to models, on `items`, and compare the models.

    The result is a `RatingJudgement` for labelled or rated sentences, and otherwise a `Judgement`.

    items : a path, a data frame or the result of `read_items`; a SyntaxGym suite as a dictionary;
        or tuples, of the grammatical sentence and its alternatives or of a sentence and its rating.
    per : compare log probability per `sentence` or per `word`. The default is `sentence` for
        pairs, and `word` for ratings or if any item has more choices.
    lexicon : a tagged corpus, used to tag the items for a model that was trained on its tags.
    frequency_corpus : subtract each sentence's log probability under a unigram model of this
        corpus. Per word, the score is then SLOR.
    """
    by_name, items = as_named_models(models), as_items(items)
    options, recorded_options = resolve_scoring_options(items, per, lexicon, frequency_corpus)
    responses, unknown = {}, {}
    for name, model in by_name.items():
        responses[name], unknown[name] = run_trials(model, items, options)
    errors = {i: e for row in responses.values() for i, e in enumerate(row) if isinstance(e, str)}
    items = items.skip_items(errors)  # for every model, so that all have the same items
    trials = {
        name: [t for i, t in enumerate(row) if i not in errors and isinstance(t, Trial)]
        for name, row in responses.items()
    }
    provenance = Provenance(compute_sha256(repr(items)), recorded_options)
    if isinstance(items[0], RatedSentence):
        return build_rating_judgement(items, trials, unknown, provenance)
    return build_judgement(items, trials, unknown, provenance)


def resolve_scoring_options(
    items: ItemList,
    per: Normalization | None,
    lexicon: CorpusLike | None,
    frequency_corpus: CorpusLike | None,
) -> tuple[ScoringOptions, dict[str, object]]:
    """Validate the options of `judge`, and return them as objects and as a provenance's options."""
    if is_rated := isinstance(items[0], RatedSentence):
        Ratings.from_items(items)  # raises for constant ratings before any model runs
    is_multiway = any(isinstance(item, Item) and len(item.choices) > 2 for item in items)
    per = per or ("word" if is_rated or is_multiway else "sentence")
    check_choice("per", per, get_args(Normalization))
    tagged = None if lexicon is None else as_corpus(lexicon, prefer_tags=True)
    counted = None if frequency_corpus is None else as_corpus(frequency_corpus)
    options = ScoringOptions(
        per,
        None if tagged is None else Lexicon(tagged),
        None if counted is None else train_ngram(counted, order=1),
    )
    corpora = {"lexicon": tagged, "frequency_corpus": counted}
    return options, {"per": per} | {key: c.name if c else None for key, c in corpora.items()}
