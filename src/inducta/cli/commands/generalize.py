"""The `inducta generalize` command."""

from typing import Annotated

from cyclopts import Parameter

import inducta
from inducta.cli.options.common import Encoding, Json, Report, Source
from inducta.cli.options.execution import RunOptions
from inducta.cli.options.key_value import parse_key_values
from inducta.cli.output import print_json, save_report
from inducta.core.errors import InductaError
from inducta.storage.path_checks import check_outputs
lazy from inducta.concepts.property_induction.arguments import read_groups


def generalize(
    structure: Source,
    arguments: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    premises: str | None = None,
    conclusion: str | None = None,
    process: str = "diffusion",
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    features: str | None = None,
    group: list[str] | None = None,
    groups: str | None = None,
    alias: list[str] | None = None,
    skip_unknown: bool = False,
    json: Json = False,
    report: Report = None,
    run: RunOptions = RunOptions(),
    encoding: Encoding = None,
) -> None:
    """Predict how strongly people infer a conclusion from some premises.

    Args:
        structure: A structure saved by forms -o, or Newick, Nexus, GraphML, a list of edges or
            coordinates. Several trees in a file are averaged.
        arguments: A table with the columns premises (separated by ;), conclusion, and optionally
            rating.
        premises: The premises of a single argument, instead of a table, as in 'cow; not seal'.
        conclusion: The conclusion of a single argument: a name, or 'all ...'.
        process: diffusion, space, drift or transmission; size-principle, for examples of a new
            word; or the baseline coverage, overlap or covariance.
        settings: Fix a parameter (repeatable): sigma, resampled, empirical, threshold, group_prior,
            slope, background, rate, alpha, basic_bias or basic_height, as in slope=2.
        features: A table of features or similarities, for the baselines and the learned space.
        group: Define a group (repeatable), as in 'birds=robin;owl;hen'.
        groups: A table of groups, with the columns group and name.
        alias: An alternative spelling of a name (repeatable), as in chimp=chimpanzee.
        skip_unknown: Omit, and count, the arguments that contain an unknown name.
    """
    check_outputs([report, run.checkpoint], [structure, arguments, features, groups])
    texts = parse_key_values("--set", settings, "slope=2")
    try:
        parameters = {name: float(text) for name, text in texts.items()}
    except ValueError as error:
        raise InductaError(f"--set must be NAME=NUMBER, got {' '.join(settings or ())}") from error

    file_groups = read_groups(groups, encoding) if groups else {}
    with run.as_keywords() as run_options:
        result = inducta.generalize(
            structure,
            arguments,
            premises=premises,
            conclusion=conclusion,
            process=process,
            parameters=parameters,
            features=features,
            groups={**file_groups, **parse_key_values("--group", group, "birds=robin;owl")},
            aliases=parse_key_values("--alias", alias, "chimp=chimpanzee"),
            skip_unknown=skip_unknown,
            encoding=encoding,
            **run_options,
        )
    save_report(result, report)
    if json:
        print_json(result.to_json())
    else:
        print(result)
