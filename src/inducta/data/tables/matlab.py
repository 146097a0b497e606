"""Reading Kemp's MATLAB layout: `data` (Inf if missing) or `data.R`, `names` and `features`.

SciPy's reader can crash on a corrupt file, so this module runs it in a subprocess.
"""

import io
import json
import math
import os
import struct
import subprocess
import sys
import zlib
from typing import Any

import numpy as np
lazy from scipy.io import loadmat, whosmat
lazy from scipy.io.matlab import varmats_from_mat
lazy from scipy.sparse import issparse

from inducta.core.array_types import Floats
from inducta.core.errors import InductaError
from inducta.core.option_types import TableKind
from inducta.data.spreadsheets.workbooks import MAX_WORKBOOK_BYTES, check_cell_count
from inducta.data.tables.table import format_name_list
from inducta.storage.decompression import InputFile, check_size

_VARIABLE_NAMES = ("data", "names", "features")
_HEADER_BYTES, _MI_COMPRESSED = 128, 15


def read_matlab(file: InputFile) -> tuple[Floats, list[str], list[str], TableKind | None]:
    """Return the matrix in `file`, its row names, its column names, and its kind if declared."""
    process = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=file.data,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )
    if process.returncode:
        remedy = "Save it again with -v7, or as CSV"
        raise InductaError("this MATLAB file cannot be read", file=file.name, remedy=remedy)
    first_line, _, matrix = process.stdout.partition(b"\n")
    metadata = json.loads(first_line)
    if "cause" in metadata:
        raise InductaError(metadata["cause"], file=file.name, remedy=metadata["remedy"])
    return np.load(io.BytesIO(matrix)), metadata["names"], metadata["features"], metadata["kind"]


def _run_subprocess() -> None:
    """Parse standard input, and write a line of JSON and then, on success, the matrix."""
    buffer = io.BytesIO()
    try:
        matrix, metadata = _parse_variables(InputFile("", sys.stdin.buffer.read()))
        np.save(buffer, matrix)
    except InductaError as error:
        metadata = {"cause": error.cause, "remedy": error.remedy}
    sys.stdout.buffer.write(json.dumps(metadata).encode() + b"\n" + buffer.getvalue())


def _parse_variables(file: InputFile) -> tuple[Floats, dict[str, Any]]:
    _check_uncompressed_size(file)
    shapes = _read_shapes(file)
    for row_count, *dimensions in (shapes[name] for name in _VARIABLE_NAMES if name in shapes):
        check_cell_count(row_count, math.prod(dimensions), file.name)
    variables = loadmat(io.BytesIO(file.data), simplify_cells=True, variable_names=_VARIABLE_NAMES)
    metadata: dict[str, Any] = {
        key: [str(label).strip() for label in np.ravel(variables.get(key, []))]
        for key in _VARIABLE_NAMES[1:]
    }
    data: Any = variables.get("data")
    metadata["kind"] = None
    if isinstance(data, dict):
        metadata["kind"] = "counts" if str(data.get("type")) == "relfreq" else "relation"
        data = data.get("R")
    if data is None:
        raise InductaError(f"expected 'data' or 'data.R', got {format_name_list(list(shapes))}")
    if issparse(data):
        check_cell_count(data.shape[0], data.shape[1], file.name)
        data = data.tocsc()
        data.check_format()
        data = data.toarray()
    try:
        return np.array(data, dtype=float), metadata
    except (TypeError, ValueError) as error:
        raise InductaError("'data' is not a numeric matrix") from error


def _read_shapes(file: InputFile) -> dict[str, tuple[int, ...]]:
    """Return the shape of each variable. `whosmat` fails on objects, such as strings and tables."""
    streams = [io.BytesIO(file.data)]
    if file.data.startswith(b"MATLAB 5"):
        streams = [stream for _, stream in varmats_from_mat(streams[0])]
    shapes: dict[str, tuple[int, ...]] = {}
    for stream in streams:
        try:
            shapes |= {name: shape for name, shape, _ in whosmat(stream)}
        except TypeError as error:
            if objects := [name for name in loadmat(stream) if name in _VARIABLE_NAMES]:
                cause = f"{objects[0]!r} is a MATLAB object, such as a string array or a table"
                remedy = "Convert it with cellstr or table2array, and save it again"
                raise InductaError(cause, remedy=remedy) from error
    return shapes


def _check_uncompressed_size(file: InputFile) -> None:
    """Check the sum of the sizes in the tags of the variables of a version 5 or 7 `file`."""
    tag = struct.Struct("<II" if file.data[126:128] == b"IM" else ">II")
    position, total = _HEADER_BYTES, 0
    while file.data.startswith(b"MATLAB 5") and position < len(file.data):
        data_type, size = tag.unpack_from(file.data, position)
        start, position = position + tag.size, position + tag.size + size
        if data_type == _MI_COMPRESSED:
            inner_tag = zlib.decompressobj().decompress(file.data[start:position], tag.size)
            _, size = tag.unpack(inner_tag)
        check_size(total := total + size, MAX_WORKBOOK_BYTES, file.name, "the uncompressed size")


if __name__ == "__main__":
    _run_subprocess()
