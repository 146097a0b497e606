"""The file extensions that name a format, so that no output contradicts its extension."""

from collections.abc import Collection
from pathlib import PurePath

from inducta.core.errors import InductaError
from inducta.core.protocols import PathLike

GRAMMAR_SUFFIXES = (".pcfg", ".cfg", ".lt", ".txt")
MODEL_SUFFIXES = (".inducta", ".npz", ".zip")
ARPA_SUFFIXES = (".arpa", ".arpa.gz")
REPORT_SUFFIXES = (".html", ".htm")

_SUFFIXES_BY_CATEGORY = {
    "archive": ".7z .bz2 .gz .rar .tar .tgz .xz .zip .zst",
    "corpus": ".cha .conll .conllu .eaf .flextext .lift .textgrid",
    "data": ".json .jsonl .ndjson .toml .xml .yaml .yml",
    "document": ".doc .docx .htm .html .ipynb .odt .pdf .pptx .rtf .tex",
    "grammar": ".cfg .fcfg .gr .lt .pcfg",
    "graph": ".dot .gexf .gml .graphml .gv .newick .nex .nexus .nwk .nxs .phyloxml .tre",
    "image": ".bmp .eps .gif .jpeg .jpg .png .ps .svg .tif .tiff .webp",
    "model": ".arpa .gguf .inducta .joblib .keras .onnx .pickle .pkl .pt .pth .safetensors",
    "statistics": ".dta .h5 .hdf5 .mat .npy .npz .rda .rdata .rds .sav",
    "table": ".arrow .csv .feather .numbers .ods .parquet .sqlite .tsv .xls .xlsb .xlsm .xlsx",
}
_FORMAT_SUFFIXES = frozenset(" ".join(_SUFFIXES_BY_CATEGORY.values()).split())


def check_output_format(path: PathLike | None, supported: Collection[str]) -> None:
    """Raise `InductaError` if the extension of `path` names a format outside `supported`.

    An extension that names no format, such as .txt or .out, selects the output's default format.
    """
    suffixes = PurePath(path or "").suffixes
    suffix, compound_suffix = ("".join(suffixes[-count:]).lower() for count in (1, 2))
    if suffix in _FORMAT_SUFFIXES and suffix not in supported and compound_suffix not in supported:
        cause = f"{suffix} cannot be written; this output can be {', '.join(supported)}"
        raise InductaError(cause, file=path)
