"""`inducta say`."""

from inducta.cli.options.common import Json, Source
from inducta.cli.options.network import load_network, warn_about_unknown_words
from inducta.cli.output import print_json
from inducta.core.errors import InductaError
lazy from inducta import MessageNetwork
lazy from inducta.networks.comprehension.meanings import parse_meaning


def say(model: Source, meaning: str, /, *, json: Json = False) -> None:
    """Produce a sentence for a meaning, with Rohde's model.

    Args:
        model: A network saved by inducta train rohde.
        meaning: Heads, roles and fillers, in the notation of the training data.
    """
    network = load_network(model)
    if not isinstance(network, MessageNetwork):
        cause = f"model must be a message network, got a {network.kind}"
        raise InductaError(cause, file=model, remedy="Make one with inducta train rohde")
    facts = parse_meaning(meaning)
    warn_about_unknown_words(
        unknown := network.vocabulary.count_unknown_tokens(filter(None, f) for f in facts)
    )
    sentence = " ".join(network.say(facts))
    if json:
        print_json(
            {"sentence": sentence, "unknown_words": unknown, "provenance": network.provenance}
        )
    else:
        print(sentence)
