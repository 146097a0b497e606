"""Construction of the likelihood that suits the kind of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inducta.concepts.forms.builtin_forms import FEATURE_FORMS, FORMS, RELATION_FORMS, Form
from inducta.concepts.forms.graph import Graph
from inducta.concepts.forms.likelihoods.feature_matrix import FeatureMatrix
from inducta.concepts.forms.likelihoods.features import EXACT_TOLERANCE, FeatureModel, Fit
from inducta.concepts.forms.likelihoods.relations import RelationModel
from inducta.core.array_types import Floats, Ints
from inducta.core.errors import InductaError, check_choice, check_range
from inducta.data.tables.table import Table, format_name_list

MAX_ENTITIES = 2000
NOMINAL_SAMPLE_SIZE = 1000
"""The sample size that Kemp and Tenenbaum assume for every similarity matrix."""
_MIN_EIGENVALUE = 0.01
_TRANSPOSE_HINT = "If the entities are in the columns, use --transpose"


@dataclass(frozen=True)
class TableLikelihood:
    """The likelihood of the distinct rows of a table.

    row_indices : each entity's row in `model`. Identical rows count once, because their likelihood
        is unbounded as the distance between them tends to zero.
    sample_size : the number of features that similarities or distances are assumed to summarize.
    matrix : for a table of features, those of `model`.
    """

    table: Table
    model: FeatureModel | RelationModel
    row_indices: Ints
    sample_size: int | None = None
    matrix: FeatureMatrix | None = None

    @property
    def distinct_entities(self) -> Ints:
        """The index of the first entity with each row of `model`."""
        return np.unique(self.row_indices, return_index=True)[1]

    def select_forms(self, requested: Sequence[str | Form] | str | None) -> list[Form]:
        """Return the `requested` or default forms, narrowest first; for a relation, variants."""
        table = self.table
        requested = [requested] if isinstance(requested, str | Form) else requested
        requested = requested or (RELATION_FORMS if table.is_relation else FEATURE_FORMS)
        for name in requested:
            if isinstance(name, str):
                check_choice("form", name, FORMS)
        forms = [form for name, form in FORMS.items() if name in requested]
        forms += [form for form in requested if isinstance(form, Form)]
        names = [form.name for form in forms]
        if len(set(names)) < len(names):
            raise InductaError(f"forms has the duplicate name {max(names, key=names.count)!r}")
        if reserved := {"none", "unrestricted"} & set(names):
            raise InductaError(f"forms has the name {min(reserved)!r}, which is that of a rival")
        if (invalid := "tree" if table.is_relation else "connected") in requested:
            raise table.make_error(
                f"form {invalid!r} does not apply to a table of kind {table.kind}"
            )
        return [v for form in forms for v in form.list_variants()] if table.is_relation else forms

    def fit_graph(
        self, form: Form, graph: Graph, x: Floats | None = None, tolerance: float = EXACT_TOLERANCE
    ) -> Fit:
        """Return log P(D|S) for a `graph` over the distinct rows, fitted from any initial `x`."""
        if isinstance(self.model, RelationModel):
            return self.model.fit_graph(form, graph)
        return self.model.fit_graph(graph, x, tolerance)

    def resample_data(self, rng: np.random.Generator) -> TableLikelihood:
        """Return a bootstrap replicate: of the features of a table, and otherwise parametric."""
        model, matrix, values = self.model, self.matrix, self.table.values
        if isinstance(model, RelationModel):
            counts = np.nan_to_num(values).ravel()
            links = rng.multinomial(int(counts.sum()), counts / counts.sum()).reshape(values.shape)
            links = (links + links.T) / 2 if model.is_symmetric else links
            return replace(self, model=replace(model, table=links + 0 * values))  # NaNs stay
        if matrix is None:
            return replace(self, model=model.resample_features(rng, round(model.feature_count)))
        for _ in range(1000):
            sample = matrix.select_features(rng.choice(len(matrix.blocks), len(matrix.blocks)))
            if sample.is_informative:
                return replace(self, model=sample.to_model(), matrix=sample)
        raise self.table.make_error(
            "too many cells are missing for bootstrap to resample the columns"
        )


def build_likelihood(table: Table, sample_size: int | None = None) -> TableLikelihood:
    """Preprocess `table` as its kind requires, and record each change in its notes."""
    if (entity_count := len(table.entities)) > MAX_ENTITIES:
        cause = f"the table has {entity_count:,} entities, and the limit is {MAX_ENTITIES:,}"
        raise table.make_error(cause, _TRANSPOSE_HINT)
    if sample_size is not None:
        if table.kind not in ("similarity", "distance"):
            raise table.make_error(
                f"sample_size is for similarities and distances, got {table.kind}"
            )
        check_range("sample_size", sample_size, 1, 1_000_000)
    rows: Ints = np.arange(entity_count)
    if not table.is_relation:
        table, rows = _merge_identical_rows(table)
    if rows.max() < 2:
        cause = f"the table must have at least 3 distinct entities, got {rows.max() + 1}"
        raise table.make_error(cause, _TRANSPOSE_HINT)
    if table.is_relation:
        relation = RelationModel(table.values, table.kind == "relation")
        if relation.is_symmetric:
            table = table.with_note("The relation is symmetric, so each pair is counted once.")
        return TableLikelihood(table, relation, rows)
    distinct = np.unique(rows, return_index=True)[1]
    if table.kind == "features":
        columns = table.feature_indices, table.is_indicator
        matrix = FeatureMatrix.from_values(table.values[distinct], *columns)
        model = matrix.to_model()
        if table.is_indicator.any():
            table = table.with_note(
                f"The {len(matrix.blocks):,} features carry the information of "
                f"{model.feature_count:,.0f} independent numeric ones."
            )
        if not model.is_exact:
            table = table.with_note(
                f"Cells are missing in {len(model.patterns):,} patterns, so the integral over "
                "edge lengths in each score uses an approximate Hessian."
            )
        return TableLikelihood(table, model, rows, matrix=matrix)
    table, covariance = _convert_to_covariance(table, table.values[distinct][:, distinct])
    sample_size = sample_size or NOMINAL_SAMPLE_SIZE
    model = FeatureModel.from_covariance(covariance, sample_size)
    return TableLikelihood(table, model, rows, sample_size)


def _merge_identical_rows(table: Table) -> tuple[Table, Ints]:
    indices: dict[bytes, int] = {}
    cells = np.nan_to_num(table.values, nan=np.inf) + 0.0  # one bit pattern for NaN, one for ±0
    rows = np.array([indices.setdefault(row.tobytes(), len(indices)) for row in cells])
    duplicates = [
        " = ".join(table.entities[entity] for entity in np.flatnonzero(rows == row))
        for row in np.flatnonzero(np.bincount(rows) > 1)
    ]
    if duplicates:
        names = format_name_list(duplicates)
        table = table.with_note(f"Identical rows are scored once and kept together: {names}.")
    return table, rows


def normalize_similarities(table: Table, values: Floats) -> Floats:
    """Convert `values`, the similarities or distances of `table`, to similarities of at most 1."""
    return 1 - values / values.max() if table.kind == "distance" else values / values.max()


def _convert_to_covariance(table: Table, values: Floats) -> tuple[Table, Floats]:
    covariance = normalize_similarities(table, values)
    if table.kind == "distance":
        table = table.with_note(f"Similarity was computed as 1 − distance / {values.max():g}.")
    elif values.max() != 1:
        table = table.with_note(f"Similarities were divided by their maximum, {values.max():g}.")
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    if eigenvalues[0] < 1e-8:
        table = table.with_note(
            f"The similarities are not positive definite (minimum eigenvalue {eigenvalues[0]:.2g}),"
            f" as a covariance must be: eigenvalues were raised to at least {_MIN_EIGENVALUE}."
        )
        covariance = (eigenvectors * np.maximum(eigenvalues, _MIN_EIGENVALUE)) @ eigenvectors.T
    return table, covariance
