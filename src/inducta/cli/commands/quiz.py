"""`inducta quiz`."""

from inducta.cli.options.common import Encoding, Json, Source
from inducta.cli.options.network import load_network, warn_about_dataset, warn_about_unknown_words
from inducta.cli.output import print_json
from inducta.core.errors import InductaError
lazy from inducta import Answerer, read_exchanges, read_meanings
lazy from inducta.networks.comprehension.base import Comprehender


def quiz(model: Source, data: Source, /, *, json: Json = False, encoding: Encoding = None) -> None:
    """Measure a comprehension network's accuracy on examples with known answers.

    Args:
        model: A network saved by inducta train.
        data: Examples, in any format that this type of network can be trained on.
    """
    network = load_network(model)
    if isinstance(network, Comprehender):
        dataset = read_meanings(data, stories=network.design.stories, encoding=encoding)
        result = network.quiz(warn_about_dataset(dataset))
    elif isinstance(network, Answerer):
        result = network.quiz(warn_about_dataset(read_exchanges(data, encoding=encoding)))
    else:
        raise InductaError("this network only predicts words", file=model)
    warn_about_unknown_words(result.unknown_words)
    if json:
        print_json(result.to_json())
    else:
        print(result)
