"""The `inducta data` command."""

from textwrap import TextWrapper

from inducta.cli.options.common import Json, Output
from inducta.cli.output import print_json, print_warning, show_progress
from inducta.core.errors import InductaError
lazy from inducta.data.datasets import (
    DataSet,
    download_data,
    get_data_directory,
    get_data_set,
    list_data,
)


def data(*names: str, output: Output = None, mirror: str | None = None, json: Json = False) -> None:
    """List the public data sets with their terms and citations, or download them.

    Args:
        names: The data sets to download, whose directories are printed. Omit to list all data sets.
        output: Download into this directory (default: the cache directory, which studies search).
        mirror: The URL of a server to use in place of raw.githubusercontent.com.
    """
    if not names:
        if output or mirror:
            remedy = "`inducta data` lists the names"
            raise InductaError("--output and --mirror require a data set name", remedy=remedy)
        if json:
            data_sets = [data_set.to_json() for data_set in list_data().values()]
            return print_json({"folder": str(get_data_directory()), "data_sets": data_sets})
        print("\n\n".join(map(_format_data_set, list_data().values())))
        return print(f"\nDownload directory: {get_data_directory()}")
    downloaded = []
    for data_set in list(map(get_data_set, names)):
        if data_set.files:
            print_warning(_format_data_set(data_set))
        with show_progress() as progress:
            directory = download_data(data_set.name, output, mirror=mirror, progress=progress)
        downloaded.append(data_set.to_json() | {"folder": str(directory)})
        if not json:
            print(directory, flush=True)
    if json:
        print_json({"data_sets": downloaded})


def _format_data_set(data_set: DataSet) -> str:
    lines = [f"Terms: {data_set.terms}", *(f"Cite: {citation}" for citation in data_set.cite)]
    if data_set.files:
        megabytes = max(sum(file.size for file in data_set.files) / 1e6, 0.1)
        repositories = dict.fromkeys(f"github.com/{file.repository}" for file in data_set.files)
        lines.append(f"Download: {megabytes:.1f} MB from {' and '.join(repositories)}")
    else:
        file_names = f" ({', '.join(data_set.names)})" if data_set.names else ""
        lines.append(f"Manual download{file_names}: {data_set.obtain}")
    wrapper = TextWrapper(100, " " * 4, " " * 8, break_long_words=False, break_on_hyphens=False)
    return "\n".join([f"{data_set.name}: {data_set.title}", *map(wrapper.fill, lines)])
