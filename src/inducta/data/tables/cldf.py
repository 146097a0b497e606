"""Access to the tables of a CLDF data set (https://cldf.clld.org), by component and property."""

import json
import os
import posixpath
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike
from inducta.data.input_files import read_files
from inducta.data.spreadsheets.reader import parse_sheet
from inducta.data.spreadsheets.sheet import Sheet
from inducta.data.tables.table import format_name_list
from inducta.storage.decompression import InputFile, is_zip, read_zip_members
from inducta.storage.file_input import read_file
from inducta.storage.text_decoding import decode_text

_TERM_PREFIX = "http://cldf.clld.org/v1.0/terms.rdf#"
_DEFAULT_FILE_NAMES = {
    "ValueTable": "values.csv",
    "FormTable": "forms.csv",
    "CognateTable": "cognates.csv",
    "LanguageTable": "languages.csv",
    "ParameterTable": "parameters.csv",
    "CodeTable": "codes.csv",
}
_DEFAULT_HEADINGS = {
    "id": "ID",
    "name": "Name",
    "value": "Value",
    "form": "Form",
    "segments": "Segments",
    "glottocode": "Glottocode",
    "languageReference": "Language_ID",
    "parameterReference": "Parameter_ID",
    "codeReference": "Code_ID",
    "formReference": "Form_ID",
    "cognatesetReference": "Cognateset_ID",
}
_PRIMARY_COMPONENTS = ("ValueTable", "FormTable")


class Column(NamedTuple):
    """The description of a column: its heading, missing-value markers and list separator."""

    heading: str
    nulls: tuple[str, ...] = ("",)
    separator: str | None = None


class Component(NamedTuple):
    """The description of a table: its file, and its columns by CLDF property, such as "id"."""

    url: str
    columns: Mapping[str, Column]
    encoding: str | None = None


@dataclass(frozen=True)
class CldfTable:
    """The rows of a component, with access to the columns by CLDF property."""

    sheet: Sheet
    columns: Mapping[str, Column]

    def has_property(self, name: str) -> bool:
        """Return whether a column has the property `name`."""
        return name in self.columns and self.columns[name].heading in self.sheet.header.cells

    def get_cells(self, name: str) -> list[str]:
        """Return the cells of the column with the property `name`, with "" for each null."""
        if not self.has_property(name):
            raise self.sheet.make_error(f"no column has the CLDF property {name!r}")
        column = self.columns[name]
        cells = self.sheet.get_cells(self.sheet.header.cells.index(column.heading))
        return ["" if cell in column.nulls else cell for cell in cells]

    def get_optional_cells(self, name: str) -> list[str]:
        """Return `get_cells(name)`, or "" for every row if no column has that property."""
        return self.get_cells(name) if self.has_property(name) else [""] * len(self.sheet.rows)


@dataclass(frozen=True)
class CldfDataset:
    """A data set, whose tables are read on request.

    read_member : returns the file at a path relative to the metadata, or None if there is none.
    """

    name: str
    components: Mapping[str, Component]
    read_member: Callable[[str], InputFile | None]

    def read_component(self, name: str, encoding: str | None = None) -> CldfTable | None:
        """Read the table of the component `name`, such as "FormTable", if there is one."""
        if (component := self.components.get(name)) is None:
            return None
        url = posixpath.normpath(component.url)
        if url.startswith(("/", "../")) or ":" in url or "\\" in url:
            cause = f"the url of the {name} must be inside the data set, got {component.url!r}"
            raise InductaError(cause, file=self.name, remedy="Copy the table beside the metadata")
        if (file := self.read_member(url) or self.read_member(f"{url}.zip")) is None:
            raise InductaError(f"the file of the {name}, {url!r}, is missing", file=self.name)
        if is_zip(file.data):
            file = next(iter(read_zip_members(file, lambda names: names[:1])), file)
        headings = [column.heading for column in component.columns.values()]
        encoding = encoding or component.encoding
        sheet = parse_sheet(file, expected_headings=headings, encoding=encoding)
        return CldfTable(sheet, component.columns)


def open_cldf(path: PathLike) -> CldfDataset | None:
    """Open a directory, zip archive or metadata file as a data set, or return None for others."""
    name = os.fspath(path)
    read: Callable[[str], InputFile | None] = _read_if_present
    if name.lower().endswith(".json"):
        names, metadata = [name], [read_file(name)]
    elif os.path.isdir(name) or name.lower().endswith(".zip"):
        names = []

        def select_metadata(members: list[str]) -> list[str]:
            names.extend(members)
            return [member for member in members if member.endswith("metadata.json")]

        metadata = [file for file in read_files(name, select_metadata) if file.name in names]
        if not os.path.isdir(name):
            read = partial(_read_archive_member, name)
    else:
        return None
    described = {
        file.name: components for file in metadata if (components := _parse_metadata(file))
    }
    if not (candidates := described or _find_default_components(names)):
        return None
    selected = _select_data_set(candidates, name)
    directory = os.path.dirname(selected)
    return CldfDataset(name, candidates[selected], lambda url: read(os.path.join(directory, url)))


def _read_if_present(path: str) -> InputFile | None:
    return read_file(path) if os.path.isfile(path) else None


def _read_archive_member(archive: str, path: str) -> InputFile | None:
    member = path.replace(os.sep, "/")
    files = read_files(
        archive, lambda names: [n for n in names if n.replace(os.sep, "/") == member]
    )
    return next(iter(files), None)


def _parse_metadata(file: InputFile) -> dict[str, Component]:
    """Return the components that `file` describes, which are none unless it is CLDF metadata."""
    if b"cldf.clld.org" not in file.data:
        return {}
    try:
        document = json.loads(decode_text(file.data, file.name, "utf-8"))
        return {
            table["dc:conformsTo"].removeprefix(_TERM_PREFIX): _parse_table(table, document)
            for table in document.get("tables", [])
            if str(table.get("dc:conformsTo")).startswith(_TERM_PREFIX)
        }
    except InductaError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"invalid CLDF metadata ({type(error).__name__}: {error})"
        raise InductaError(cause, file=file.name, remedy="Check it with cldf validate") from error


def _parse_table(table: dict[str, Any], document: dict[str, Any]) -> Component:
    """Parse a CSVW table description, whose columns inherit `null` from the enclosing objects."""
    schema, columns = table["tableSchema"], {}
    for column in schema["columns"]:
        if str(column.get("propertyUrl")).startswith(_TERM_PREFIX) and not column.get("virtual"):
            nulls = ChainMap(column, schema, table, document).get("null", "")
            nulls = tuple(map(str, nulls)) if isinstance(nulls, list) else (str(nulls),)
            separator = str(column.get("separator") or "") or None
            description = Column(str(column["name"]), nulls, separator)
            columns[column["propertyUrl"].removeprefix(_TERM_PREFIX)] = description
    dialect = table.get("dialect") or document.get("dialect") or {}
    return Component(str(table["url"]), columns, str(dialect.get("encoding", "utf-8")))


def _find_default_components(names: list[str]) -> dict[str, dict[str, Component]]:
    """Return the data sets without metadata, whose files and columns have the default names."""
    columns = {name: Column(heading) for name, heading in _DEFAULT_HEADINGS.items()}
    primary_names = [_DEFAULT_FILE_NAMES[component] for component in _PRIMARY_COMPONENTS]
    return {
        name: {
            component: Component(file_name, columns)
            for component, file_name in _DEFAULT_FILE_NAMES.items()
            if name.removesuffix(os.path.basename(name)) + file_name in names
        }
        for name in names
        if os.path.basename(name) in primary_names
    }


def _select_data_set(candidates: Mapping[str, Mapping[str, Component]], name: str) -> str:
    """Return the only one of `candidates`, preferring those with data in a `cldf` directory."""
    ranks = {
        path: (
            any(component in components for component in _PRIMARY_COMPONENTS),
            os.path.basename(os.path.dirname(path)) == "cldf",
        )
        for path, components in candidates.items()
    }
    best = [path for path, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        cause = f"there are {len(best)} CLDF data sets: {format_name_list(best)}"
        raise InductaError(cause, file=name, remedy="Pass the metadata file of one")
    return best[0]
