"""Published experiments, rerun through the public API.

Any module or package under this one that defines `STUDY` is a study, named after the module.
"""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import get_args

from inducta.core.errors import InductaError, check_choice, check_minimum
from inducta.core.option_types import Effort
from inducta.core.protocols import PathLike, ProgressCallback, Scheduler
from inducta.core.provenance import Provenance
from inducta.data.datasets import get_data_directory
from inducta.execution.configuration import configure_run
from inducta.studies.frame import Settings, Study, StudyResult


def _iter_modules(package: str, directories: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the study name and full name of each module under `package`, importing none."""
    for directory in directories:
        for _, name, is_package in pkgutil.iter_modules([directory]):
            yield name.replace("_", "-"), f"{package}.{name}"
            if is_package:
                yield from _iter_modules(f"{package}.{name}", [str(Path(directory, name))])


def _import_study(module: str) -> Study | None:
    return getattr(import_module(module), "STUDY", None)


def list_studies() -> dict[str, Study]:
    """Return the definition of every study, by name."""
    modules = sorted(_iter_modules(__name__, __path__))
    return {name: study for name, module in modules if (study := _import_study(module))}


def find_study(name: str) -> Study:
    """Return the study called `name`, without importing the other studies."""
    for study_name, module in _iter_modules(__name__, __path__):
        if study_name == name and (study := _import_study(module)):
            return study
    studies = list_studies()
    check_choice("study", name, studies)
    return studies[name]


def run_study(
    name: str,
    data: PathLike | None = None,
    *,
    seed: int = 0,
    effort: Effort = "normal",
    sizes: Mapping[str, int] | None = None,
    extras: Mapping[str, PathLike] | None = None,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    checkpoint: PathLike | None = None,
    progress: ProgressCallback | None = None,
) -> StudyResult:
    """Rerun the published experiment `name`.

    data : the study's corpus, or the directory of its data (default: the download directory).
    effort : selects the value of every size of the study (seeds, epochs, ...).
    sizes : overrides individual sizes, by name.
    extras : the paths of optional inputs, by name.
    """
    study = find_study(name)
    check_choice("effort", effort, get_args(Effort))
    check_minimum("seed", seed, 0)
    effort_index = get_args(Effort).index(effort)
    resolved_sizes = {size: values[effort_index] for size, values in study.sizes.items()}
    for size, value in (sizes or {}).items():
        check_choice("size", size, study.sizes)
        check_minimum(size, value, 1)
        resolved_sizes[size] = value
    extra_paths = {extra: Path(path) for extra, path in (extras or {}).items()}
    for extra in extra_paths:
        check_choice("extra input", extra, study.extras)
    for path in data, *extra_paths.values():
        if path is not None and not Path(path).exists():
            raise InductaError("no such file or directory", file=path)
    if data is None and study.needs:
        data = get_data_directory()
    options = {"study": name, "effort": effort, **resolved_sizes}
    data_path = None if data is None else Path(data)
    settings = Settings(data_path, seed, effort, resolved_sizes, extra_paths)
    for pattern in study.needs:
        settings.require_path(pattern)
    provenance = Provenance(settings.hash_inputs(), options, seed)
    with configure_run(provenance, jobs, scheduler, checkpoint, progress):
        findings = study.run(settings)
    provenance = Provenance(settings.hash_inputs(), options, seed)  # `run` may use more files
    return StudyResult(name, study.title, study.source, findings, provenance)
