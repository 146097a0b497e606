"""`inducta study`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from inducta.cli.options.common import Json, Report
from inducta.cli.options.execution import RunOptions
from inducta.cli.options.key_value import parse_key_values
from inducta.cli.output import print_json, save_report
from inducta.core.errors import InductaError
from inducta.storage.path_checks import check_outputs
lazy from inducta.studies import list_studies, run_study


def study(
    name: Annotated[str | None, Parameter(help="The study. Omit it to list all.")] = None,
    data: Annotated[
        Path | None, Parameter(help="The study's corpus, or the directory of its data.")
    ] = None,
    /,
    *,
    size: Annotated[
        list[str] | None, Parameter(help="Set one of the study's sizes, as in --size seeds=3.")
    ] = None,
    extra: Annotated[
        list[str] | None,
        Parameter(name="--with", help="An additional input, as in --with child=Eve.zip."),
    ] = None,
    json: Json = False,
    report: Report = None,
    run: RunOptions = RunOptions(),
) -> None:
    """List the published experiments, or rerun one."""
    if name is None:
        return _print_studies(json)
    extras = parse_key_values("--with", extra, "child=Eve.zip")
    check_outputs([report, run.checkpoint], [data, *extras.values()])
    sizes = {}
    for size_name, value in parse_key_values("--size", size, "seeds=3").items():
        if not value.isdecimal():
            raise InductaError(f'--size {size_name} must be a positive integer, got "{value}"')
        sizes[size_name] = int(value)
    with run.as_keywords() as run_options:
        result = run_study(name, data, sizes=sizes, extras=extras, **run_options)
    save_report(result, report)
    if json:
        print_json(result.to_json())
    else:
        print(result)


def _print_studies(json: bool) -> None:
    studies = list_studies().items()
    if json:
        keys = ("title", "source", "needs", "sizes", "extras")
        records = [{"name": name} | {k: getattr(study, k) for k in keys} for name, study in studies]
        return print_json({"studies": records})
    for name, study in studies:
        print(f"{name}: {study.title}\n    {study.source}")
        if study.needs:
            print(f"    reads {', '.join(study.needs)}")
        for extra, description in study.extras.items():
            print(f"    --with {extra}=PATH: {description}")
        if study.sizes:
            sizes = (f"{size} {'/'.join(map(str, values))}" for size, values in study.sizes.items())
            print(f"    sizes (quick/normal/thorough): {', '.join(sizes)}")
