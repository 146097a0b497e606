"""Public data sets: their terms and citations, and checksum-verified downloads."""

import csv
import io
import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from platformdirs import user_cache_path
lazy import pooch
lazy import requests

from inducta.core.errors import InductaError, check_choice
from inducta.core.protocols import PathLike, ProgressCallback
from inducta.core.provenance import compute_sha256
from inducta.core.result import JsonObject
from inducta.storage.atomic_write import make_directory, write_files
from inducta.storage.file_input import read_bytes
from inducta.storage.path_checks import check_outputs

GITHUB_URL = "https://raw.githubusercontent.com"
_METADATA_PATH = Path(__file__).with_name("public-sets.toml")
_MANIFEST_PATH = Path(__file__).with_name("public-files.csv")


@dataclass(frozen=True)
class PublicFile:
    """A file at one commit of a GitHub repository, and the name under which it is saved."""

    name: str
    repository: str
    commit: str
    path: str
    sha256: str
    size: int

    def get_url(self, server: str = GITHUB_URL) -> str:
        """Return the URL of the file on `server`, which is GitHub or a mirror of its layout."""
        return f"{server.rstrip('/')}/{self.repository}/{self.commit}/{quote(self.path)}"


@dataclass(frozen=True)
class DataSet:
    """A published data set.

    files : the files that `download_data` downloads.
    obtain : for a data set without `files`, instructions for obtaining it manually.
    names : for such a data set, the file names that studies expect.
    """

    name: str
    title: str
    terms: str
    cite: Sequence[str]
    files: Sequence[PublicFile] = ()
    obtain: str | None = None
    names: Sequence[str] = ()

    def to_json(self) -> JsonObject:
        """Return the fields as JSON-serializable values, with the URL of each file."""
        return vars(self) | {"files": [vars(file) | {"url": file.get_url()} for file in self.files]}

    def has_file(self, pattern: str) -> bool:
        """Return whether a file matches `pattern`, such as `animals.*` or `cogs/train.tsv`."""
        names = [*self.names, *(file.name for file in self.files)]
        return any(PurePosixPath(self.name, name).match(pattern) for name in names)


def list_data() -> dict[str, DataSet]:
    """Return the public data sets, keyed by name."""
    files: dict[str, list[PublicFile]] = {}
    for row in csv.DictReader(_MANIFEST_PATH.read_text("utf-8").splitlines()):
        name, size = row.pop("data_set"), int(row.pop("size"))
        files.setdefault(name, []).append(PublicFile(**row, size=size))
    data_sets = tomllib.loads(_METADATA_PATH.read_text("utf-8"))
    return {name: DataSet(name, **data_sets[name], files=files.get(name, ())) for name in data_sets}


def get_data_set(name: str) -> DataSet:
    """Return the public data set `name`."""
    check_choice("name", name, data_sets := list_data())
    return data_sets[name]


def get_data_directory() -> Path:
    """Return the default directory of downloads, which studies also search."""
    return Path(os.environ.get("INDUCTA_DATA") or user_cache_path("inducta") / "data")


def get_download_hint(pattern: str, directory: PathLike | None = None) -> str | None:
    """Return instructions for getting the file `pattern` into `directory`; None if unknown."""
    for data_set in list_data().values():
        if data_set.has_file(pattern):
            option = "" if directory is None else f' -o "{directory}"'
            if data_set.obtain:
                return f"{data_set.obtain}. Then pass its directory after the study name"
            return f"Run `inducta data {data_set.name}{option}` to download it"
    return None


def download_data(
    name: str,
    folder: PathLike | None = None,
    *,
    mirror: str | None = None,
    progress: ProgressCallback | None = None,
) -> Path:
    """Download the missing files of the data set `name` to `folder/name`, and return that path.

    Nothing is written until every file is downloaded and matches its SHA-256 checksum.

    folder : the parent directory (default: `$INDUCTA_DATA`, or else the user's cache directory).
    mirror : the URL of a server to use in place of raw.githubusercontent.com.
    """
    data_set = get_data_set(name)
    if not data_set.files:
        raise InductaError(f"{name} cannot be downloaded", remedy=data_set.obtain)
    directory = Path(get_data_directory() if folder is None else folder, name)
    missing = [file for file in data_set.files if not _is_downloaded(directory, file)]
    if missing:
        make_directory(directory.parent)
        check_outputs([], directory=directory, names=[file.name for file in missing])
    contents: dict[PathLike, str | bytes] = {}
    for file in missing:
        contents[directory / file.name] = _download_file(file, mirror or GITHUB_URL)
        if progress:
            progress(name, len(contents) / len(missing))
    make_directory(directory)
    write_files(contents)
    return directory


def _is_downloaded(directory: Path, file: PublicFile) -> bool:
    """Return whether `file` exists. Raise if it differs, since it may contain the user's edits."""
    if not os.path.exists(path := directory / file.name):
        return False
    if compute_sha256(read_bytes(path)) != file.sha256:
        cause = "the SHA-256 checksum differs from that of the published file"
        raise InductaError(cause, file=path, remedy="Move or delete it, and try again")
    return True


def _download_file(file: PublicFile, server: str) -> bytes:
    url, buffer = file.get_url(server), io.BytesIO()
    try:
        pooch.HTTPDownloader(chunk_size=2**16)(url, buffer, None)
    except requests.HTTPError as error:
        assert error.response is not None
        raise _make_error(url, f"the server returned HTTP {error.response.status_code}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise _make_error(url, "the download was truncated") from error
    except requests.exceptions.SSLError as error:
        raise _make_error(url, "the secure connection could not be verified") from error
    except ValueError as error:
        raise InductaError(f'mirror must be an HTTP or HTTPS URL, got "{server}"') from error
    except requests.RequestException as error:
        raise _make_error(url, "there is no connection to the server") from error
    if compute_sha256(buffer.getvalue()) != file.sha256:
        raise _make_error(url, "the downloaded data has the wrong SHA-256 checksum")
    return buffer.getvalue()


def _make_error(url: str, cause: str) -> InductaError:
    remedy = "No file of this data set was saved. Try again, or use another server with --mirror"
    return InductaError(cause, file=url, remedy=remedy)
