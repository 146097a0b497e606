"""The options and output that `adapt`, `segment` and `morphs` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from inducta.cli.options.corpus import CorpusOptions
from inducta.cli.options.execution import report_interruption
from inducta.cli.output import check_text_output, print_warning
from inducta.storage.output_formats import MODEL_SUFFIXES, check_output_format
lazy from inducta.adaptor.segmentation.morphemes import Morphology
lazy from inducta.adaptor.segmentation.words import Segmentation
lazy from inducta.data.aligned_lines import AlignedLines, as_aligned_lines, format_row_errors

Save = Annotated[Path | None, Parameter(help="Save the trained model, to use on new text.")]
GraphemeFile = Annotated[
    Path | None, Parameter(help="A file of sequences, such as ng or kw', that are one symbol.")
]
AnalysisTier = Annotated[
    str | None, Parameter(help="The tier of --known and --gold that has the correct analyses.")
]
PrintGrammar = Annotated[
    bool, Parameter(help="Print the model's grammar for this text, to edit and pass to --model.")
]


@Parameter(name="*", group="Learning")
@dataclass(frozen=True, kw_only=True)
class InferenceOptions:
    """The command-line form of `Inference`."""

    method: Annotated[
        Literal["mcmc", "variational"],
        Parameter(help="Exact sampling, or online variational inference for large corpora."),
    ] = "mcmc"
    sweeps: Annotated[
        int | None,
        Parameter(help="Passes over the text (default: set by the effort and its size)."),
    ] = None
    chains: Annotated[
        int | None, Parameter(help="Independent chains, whose samples are pooled.")
    ] = None
    burn_in: Annotated[int | None, Parameter(help="Sweeps before sampling (default: half).")] = None
    anneal: Annotated[
        float | None,
        Parameter(
            help="The initial temperature, which falls to 1 in burn-in (default: 1.6 for adapt"
            " without --sweeps, otherwise 1)."
        ),
    ] = None
    fixed_weights: Annotated[bool, Parameter(help="Do not learn the rules' probabilities.")] = False
    fixed_adaptors: Annotated[bool, Parameter(help="Do not learn each adaptor's a and b.")] = False
    parser: Annotated[
        Literal["auto", "chart"], Parameter(help="With chart, never compile to an automaton.")
    ] = "auto"


def resolve_outputs(output: Path | None, save: Path | None) -> tuple[Path | None, Path | None]:
    """Return `output` and `save`, treating `-o NAME.inducta` as `--save NAME.inducta`."""
    return (None, output) if output and output.suffix == ".inducta" and not save else (output, save)


def check_result_formats(
    output: Path | None, save: Path | None, json: bool, *extra_suffixes: str
) -> None:
    """Raise `InductaError` if `output` or `save` names a format that it cannot have."""
    check_text_output(output, json, *extra_suffixes)
    check_output_format(save, MODEL_SUFFIXES)


def list_possible_suffixes(print_grammar: bool) -> tuple[str, ...]:
    """Return the extra formats that `segment` or `morphs` may write, before its input is read."""
    return (".lt",) if print_grammar else (".eaf", ".flextext", ".lift", ".textgrid", ".zip")


def select_tier(path: Path | None, source: str, tier: str | None) -> str | None:
    """Return `tier`, which was given for the input `source`, if `path` is the same kind of file."""
    return tier if path and path.suffix.lower() == Path(source).suffix.lower() else None


def report_advice(
    result: Morphology | Segmentation, save: Path | None, checkpoint: Path | None
) -> int:
    """Print the skipped rows of `result` and its advice, and return the exit status.

    save : the path of the saved model, which a rerun with corrections should use.
    """
    for message in format_row_errors(result.errors):
        print_warning(message)
    print_warning(str(result.run) if result.interrupted else result.advice)
    if result.run and not result.interrupted:
        source = f"--model {save}" if save else "--model and a model from --save"
        print_warning(f"A rerun with {source} skips the sampling, and is much faster.")
    return report_interruption(result.interrupted, checkpoint)


def read_lines(source: str, corpus_options: CorpusOptions) -> AlignedLines:
    """Read `source` with its line alignment preserved, and print the reader's notices."""
    options = dict(vars(corpus_options))
    options["filters"] = False if options.pop("no_filters") else None
    specified = {name: value for name, value in options.items() if value is not None}
    lines = as_aligned_lines(source, **specified)
    for message in lines.notices:
        print_warning(message)
    return lines
