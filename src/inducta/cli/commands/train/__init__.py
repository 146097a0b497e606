"""`inducta train`, with one subcommand per model kind."""

from collections.abc import Callable

from cyclopts import App

from inducta.cli.commands.train import language_models, networks

_SUBCOMMANDS: dict[str, tuple[Callable[..., int | None], str]] = {
    "ngram": (language_models.train_ngram, "An n-gram model, interpolated or Kneser-Ney."),
    "hmm": (language_models.train_hmm, "A Bayesian trigram hidden Markov model."),
    "srn": (
        networks.make_predictor_command("srn"),
        "Elman's simple recurrent network, which predicts the next word.",
    ),
    "gru": (
        networks.make_predictor_command("gru"),
        "A gated recurrent network, a more accurate next-word predictor.",
    ),
    "lstm": (networks.train_lstm, "An LSTM language model, for up to millions of words."),
    "transformer": (networks.train_transformer, "A causal Transformer language model."),
    "gestalt": (
        networks.make_gestalt_command(False),
        "The Sentence Gestalt, from a table, COGS or CoNLL-U.",
    ),
    "story": (
        networks.make_gestalt_command(True),
        "The Story Gestalt, from a table of stories and meanings.",
    ),
    "rohde": (networks.train_rohde, "Rohde's model, which comprehends, predicts and produces."),
    "questions": (
        networks.train_questions,
        "A gestalt network that learns from scenes to answer English questions.",
    ),
}
"""The command function and help text of each model kind."""

train = App(name="train", help="Train a model, and save it.")
for _name, (_command, _help) in _SUBCOMMANDS.items():
    train.command(_command, name=_name, help=_help)
