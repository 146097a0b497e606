"""`inducta generate`."""

from functools import partial
from typing import Annotated, Protocol, runtime_checkable

from cyclopts import Parameter

import inducta
from inducta.cli.model_loading import StartSymbol, load_model_with_hash
from inducta.cli.options.common import Encoding, Json, Output, Seed, Source
from inducta.cli.output import check_text_output, write_result, write_text
from inducta.core.errors import InductaError
from inducta.core.provenance import Provenance
from inducta.storage.path_checks import check_outputs


@runtime_checkable
class _GenerativeModel(Protocol):
    def sample(self, n: int = 1, *, seed: int = 0) -> list[tuple[str, ...]]: ...


def generate(
    model: Source,
    /,
    *,
    n: Annotated[int, Parameter(name=["--number", "-n"])] = 10,
    trees: bool = False,
    start: StartSymbol = None,
    output: Output = None,
    json: Json = False,
    seed: Seed = 0,
    encoding: Encoding = None,
) -> None:
    """Sample random sentences from a grammar or a trained model.

    Args:
        model: A grammar in NLTK's or Johnson's format, a saved model, an ARPA file or hf:NAME.
        n: The number of sentences.
        trees: Print each sentence's bracketed tree.
        output: Write to this file.
    """
    check_outputs([output], [model])
    check_text_output(output, json)
    source, sha256 = load_model_with_hash(model, start, encoding)
    if not isinstance(source, _GenerativeModel):
        raise InductaError("this model does not generate sentences", file=model)
    if not trees:
        lines = [" ".join(sentence) for sentence in source.sample(n, seed=seed)]
    elif isinstance(source, inducta.Grammar):
        lines = [str(tree) for tree in source.sample_trees(n, seed=seed)]
    else:
        raise InductaError("--trees requires a grammar file", file=model)
    provenance = Provenance(sha256, {"number": n}, seed)
    document = {"trees" if trees else "sentences": lines, "provenance": provenance}
    write_result(
        partial(write_text, "".join(f"{line}\n" for line in lines)), output, json and document
    )
