"""The `inducta forms` command."""

from typing import Annotated

from cyclopts import Parameter

from inducta.cli.options.common import Encoding, Json, Output, Report, Source
from inducta.cli.options.execution import RunOptions, report_interruption, resolve_output_path
from inducta.cli.options.key_value import parse_key_values
from inducta.cli.output import print_json, print_warning, save_output, save_report
from inducta.core.errors import InductaError
from inducta.core.option_types import Scale, TableKind
from inducta.data.tables.options import Unlisted
from inducta.storage.output_formats import MODEL_SUFFIXES, check_output_format
from inducta.storage.path_checks import check_outputs
lazy from inducta.concepts.forms.builtin_forms import FEATURE_FORMS, RELATION_FORMS
lazy from inducta.concepts.forms.discovery import discover_form
lazy from inducta.concepts.forms.export.writer import NEWICK_SUFFIXES, NEXUS_SUFFIXES
lazy from inducta.concepts.forms.productions import define_form
lazy from inducta.concepts.forms.scoring import score_structure
lazy from inducta.data.input_files import get_extension
lazy from inducta.data.tables.reader import read_table
lazy from inducta.plotting.svg_figure import FIGURE_SUFFIXES


def forms(
    table: Source,
    /,
    *,
    form: list[str] | None = None,
    production: list[str] | None = None,
    structure: str | None = None,
    gold: str | None = None,
    kind: TableKind | None = None,
    transpose: bool = False,
    ignore: list[str] | None = None,
    scale: Scale = "auto",
    long: str | None = None,
    categorical: list[str] | None = None,
    numeric: list[str] | None = None,
    value_separator: str | None = None,
    unlisted: Unlisted | None = None,
    undirected: bool = False,
    where: list[str] | None = None,
    min_coverage: float = 0.0,
    name_column: str | None = None,
    sample_size: int | None = None,
    bootstrap: int = 0,
    space: Annotated[bool | None, Parameter(negative="--no-space")] = None,
    output: Output = None,
    json: Json = False,
    report: Report = None,
    run: RunOptions = RunOptions(),
    encoding: Encoding = None,
) -> int:
    """Find the structure that best explains a table, and its form.

    Args:
        table: Features, similarities, distances or a relation, with entities in rows: CSV, TSV,
            xlsx, .mat or a CLDF data set, - for standard input, or example:creatures.
        form: Search only this form (repeatable): partition, chain, order, ring, hierarchy, tree,
            grid, cylinder, or for relations connected.
        production: Also search a user-defined form, as in 'star=w>u w>v; in: u v'.
        structure: Score the structure in this file, without search.
        gold: Measure the trees that are found, and neighbour joining, against this Newick or Nexus
            tree.
        kind: The kind of table (default: detected, and reported).
        transpose: Read the entities from the columns.
        ignore: Omit this column (repeatable).
        scale: Rescale each feature to 0-1 (range) or to standard scores. With auto, only if some
            columns would dominate the variance.
        long: The columns of a long table, as ENTITY,FEATURE,VALUE, if they are not recognised.
        categorical: Read this feature's values as categories, even if they are numbers
            (repeatable), or all.
        numeric: Read this feature's integers as quantities (repeatable), or all.
        value_separator: The text between several values in a cell (default: detected); '' for none.
        unlisted: What a pair that a long table does not list means.
        undirected: Read each link of a relation in both directions.
        where: Keep only the rows, or CLDF languages, with this COLUMN=VALUE (repeatable).
        min_coverage: Keep only the entities that have a value for this fraction of the features.
        name_column: The column with the entity names, such as Glottocode in a CLDF data set.
        sample_size: The number of features that similarities summarise (default: estimated).
        bootstrap: The number of resamples to search, to estimate the support of each form and edge.
        space: Also learn a 2-D space (default: unless --form is given).
        output: Save the best structure: .nwk, .nex, .graphml, .svg, or otherwise a model for
            generalize.
    """
    check_outputs([output, report, run.checkpoint], [table, structure, gold])
    tree_suffixes = (*NEWICK_SUFFIXES, *NEXUS_SUFFIXES)
    check_output_format(output, (*tree_suffixes, ".graphml", *FIGURE_SUFFIXES, *MODEL_SUFFIXES))
    if structure and (production or bootstrap):
        raise InductaError("--production and --bootstrap need a search, which --structure disables")

    rules = parse_key_values("--production", production, "path=u>v; in: u; out: v")
    custom_forms = [define_form(name, rule) for name, rule in rules.items()]
    columns = None if long is None else [heading.strip() for heading in long.split(",")]
    data = read_table(
        table, kind=kind, transpose=transpose, ignore=ignore or (), scale=scale, long=columns,
        categorical=categorical or (), numeric=numeric or (), value_separator=value_separator,
        unlisted=unlisted, undirected=undirected, where=where or (), min_coverage=min_coverage,
        name_column=name_column, encoding=encoding,
    )  # fmt: skip
    if structure:
        result = score_structure(data, structure, form, sample_size=sample_size, gold=gold)
    else:
        custom_names = set(rules) - {*FEATURE_FORMS, *RELATION_FORMS}
        names = form or (RELATION_FORMS if data.is_relation else FEATURE_FORMS)
        builtin_names = [name for name in names if name not in custom_names]
        with run.as_keywords() as run_options:
            result = discover_form(
                data, [*builtin_names, *custom_forms], sample_size=sample_size, bootstrap=bootstrap,
                space=not form if space is None else space, gold=gold, **run_options,
            )  # fmt: skip
    save_report(result, report)
    if output := resolve_output_path(output, result.interrupted):
        name, saved = result.best.form, result.best.structure
        if get_extension(output) in tree_suffixes:
            trees = (item for item in result.structures.items() if item[1].graph.is_tree)
            name, saved = next(trees, (name, saved))
        if save_output(saved.save, output):
            is_winner = saved.form == result.winner
            caveat = "" if is_winner else f", although the winner is {result.winner}"
            print_warning(f"Saved the best {name} to {output}{caveat}.")
    if json:
        print_json(result.to_json())
    else:
        print(result)
    return report_interruption(result.interrupted, run.checkpoint)
