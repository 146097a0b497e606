"""Converting the values or the cognate sets of a CLDF data set to a table of languages."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inducta.core.errors import InductaError, check_choice
from inducta.data.spreadsheets.number_parsing import parse_numeric_columns
from inducta.data.spreadsheets.sheet import Row, Sheet
from inducta.data.spreadsheets.workbooks import check_cell_count
from inducta.data.tables.categories import (
    CategoricalFeature,
    append_indicators,
    is_categorical,
    split_values,
)
from inducta.data.tables.cldf import CldfDataset, CldfTable
from inducta.data.tables.layouts.cells import NOT_A_NUMBER_REMEDY, compute_means
from inducta.data.tables.options import LayoutOptions, filter_rows
from inducta.data.tables.table import Table

_UNKNOWN_VALUES = ("", "?")


class _Observation(NamedTuple):
    """One value of a parameter in a language. A `code` is a declared category, or else empty."""

    line: int
    language: str
    parameter: str
    value: str
    code: str


def convert_cldf(dataset: CldfDataset, options: LayoutOptions, encoding: str | None) -> Table:
    """Return a table with one row per language and one feature per parameter."""
    if options.long or options.transpose:
        raise InductaError("long and transpose do not apply to a CLDF data set", file=dataset.name)
    if values := dataset.read_component("ValueTable", encoding):
        observations = _list_values(values, dataset.read_component("CodeTable", encoding))
    elif values := dataset.read_component("FormTable", encoding):
        observations = _list_cognates(values, dataset.read_component("CognateTable", encoding))
    else:
        raise InductaError("this CLDF data set has no ValueTable or FormTable", file=dataset.name)
    parameters = list(dict.fromkeys(observation.parameter for observation in observations))
    options.check_declared_features(parameters)
    for parameter in options.ignore:
        check_choice("ignore", parameter, parameters)
    observations = [o for o in observations if o.parameter not in options.ignore]
    languages = dataset.read_component("LanguageTable", encoding)
    if options.where or options.name_column:
        if languages is None:
            cause = "where and name_column need a LanguageTable, and there is none"
            raise InductaError(cause, file=dataset.name)
        languages = replace(languages, sheet=filter_rows(languages.sheet, options.where))
        selected = set(languages.get_cells("id"))
        observations = [o for o in observations if o.language in selected]
    if not observations:
        raise InductaError("no selected language has a value", file=dataset.name)
    table = _pivot_observations(observations, values.sheet, options, dataset.name)
    return table if languages is None else _name_languages(table, languages, options.name_column)


def _list_values(values: CldfTable, codes: CldfTable | None) -> list[_Observation]:
    """Return the known values of a StructureDataset, with the names of their codes."""
    names, coded_parameters = {}, set()
    if codes is not None:
        coded_parameters = set(parameters := codes.get_cells("parameterReference"))
        labels = codes.get_optional_cells("name")
        counts = Counter(zip(parameters, labels, strict=True))
        for code, parameter, label in zip(codes.get_cells("id"), parameters, labels, strict=True):
            names[code] = label if label and counts[parameter, label] == 1 else code
    properties = ("value", "codeReference")
    observations = []
    for row, language, parameter, *cells in zip(
        values.sheet.rows,
        values.get_cells("languageReference"),
        values.get_cells("parameterReference"),
        *map(values.get_optional_cells, properties),
        strict=True,
    ):
        value, code = cells
        if code and names.get(code, value) != "?":
            for part in _split_list(code, values, "codeReference"):
                label = names.get(part, part)
                observations.append(_Observation(row.line, language, parameter, value, label))
        elif value not in _UNKNOWN_VALUES:
            for part in _split_list(value, values, "value"):
                code = part if parameter in coded_parameters else ""
                observations.append(_Observation(row.line, language, parameter, part, code))
    return observations


def _split_list(cell: str, table: CldfTable, name: str) -> list[str]:
    separator = table.columns[name].separator
    return [part.strip() for part in cell.split(separator) if part.strip()] if separator else [cell]


def _list_cognates(forms: CldfTable, cognates: CldfTable | None) -> list[_Observation]:
    """Return the cognate sets of each language's forms for each concept in a Wordlist."""
    form_ids = forms.get_cells("id")
    if cognates is not None:
        sets = cognates.get_cells("cognatesetReference")
        judgements = list(zip(cognates.get_cells("formReference"), sets, strict=True))
    elif forms.has_property("cognatesetReference"):
        judgements = list(zip(form_ids, forms.get_cells("cognatesetReference"), strict=True))
    elif (column := forms.sheet.find_column("cognacy", "cogid")) is not None:
        judgements = list(zip(form_ids, forms.sheet.get_cells(column), strict=True))
    else:
        judgements = []
    sets_by_form: dict[str, list[str]] = {}
    for form, cognate_set in judgements:
        if cognate_set:
            sets_by_form.setdefault(form, []).append(cognate_set)
    if not sets_by_form:
        raise forms.sheet.make_error("this word list has no cognate judgements to compare")
    return [
        _Observation(row.line, language, concept, cognate_set, cognate_set)
        for row, form, language, concepts in zip(
            forms.sheet.rows,
            form_ids,
            forms.get_cells("languageReference"),
            forms.get_cells("parameterReference"),
            strict=True,
        )
        for concept in _split_list(concepts, forms, "parameterReference")
        for cognate_set in sets_by_form.get(form, ())
    ]


def _pivot_observations(
    observations: list[_Observation], source: Sheet, options: LayoutOptions, name: str
) -> Table:
    """Return the table of `observations`, in which a parameter with codes is categorical."""
    languages = tuple(dict.fromkeys(observation.language for observation in observations))
    indices = {language: index for index, language in enumerate(languages)}
    groups: dict[str, list[_Observation]] = {}
    for observation in observations:
        groups.setdefault(observation.parameter, []).append(observation)
    check_cell_count(len(languages), len(groups), name)
    features, numeric = [], {}
    for parameter, group in groups.items():
        declared = options.is_declared_categorical(parameter)
        cells = [observation.value for observation in group]
        entity_indices = np.array([indices[observation.language] for observation in group])
        if declared is not False and any(observation.code for observation in group):
            codes = [(observation.code or observation.value,) for observation in group]
            features.append(CategoricalFeature(parameter, entity_indices, codes))
        elif declared or (declared is None and is_categorical(cells)):
            categories = split_values(cells, options.value_separator)
            features.append(CategoricalFeature(parameter, entity_indices, categories))
        else:
            rows = tuple(Row(observation.line, (observation.value,)) for observation in group)
            sheet = Sheet(source.name, Row(source.header.line, (parameter,)), rows, None)
            numbers = parse_numeric_columns(sheet, [0], NOT_A_NUMBER_REMEDY)[:, 0]
            numeric[parameter] = compute_means((entity_indices,), numbers, (len(languages),))
    values = np.array(list(numeric.values())).reshape(len(numeric), len(languages)).T
    return append_indicators(Table(languages, tuple(numeric), values, name=name), features)


def _name_languages(table: Table, languages: CldfTable, name_column: str | None) -> Table:
    """Replace the IDs in `table` by names, and keep the IDs and Glottocodes as aliases."""
    ids, sheet = languages.get_cells("id"), languages.sheet
    labels = languages.get_optional_cells("name")
    if name_column is not None:
        labels = sheet.get_cells(sheet.require_column(name_column))
    label_by_id = dict(zip(ids, labels, strict=True))
    labels = [label_by_id.get(language) or language for language in table.entities]
    counts = Counter(labels)
    names = {
        language: label if counts[label] == 1 else f"{label} ({language})"
        for language, label in zip(table.entities, labels, strict=True)
    }
    glottocodes = dict(zip(ids, languages.get_optional_cells("glottocode"), strict=True))
    counts = Counter(glottocodes.get(language, "") for language in names)
    aliases = {
        code: name
        for language, name in names.items()
        if (code := glottocodes.get(language)) and counts[code] == 1
    }
    return replace(table, entities=tuple(names.values()), aliases=aliases | names)
