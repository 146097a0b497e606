import gzip
import re
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import inducta
from inducta.core.provenance import compute_sha256
from inducta.data import datasets
from inducta.studies.frame import Settings

CONTENTS = {"br-phono.txt": b"yu si D6 bUk\r\n", "br-text.txt": b"you see the book\n"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        if (body := self.server.files.get(self.path)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header(
            "Content-Length", str(len(body) + (self.path in self.server.truncated_paths))
        )
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server that replaces GitHub, with an empty cache directory."""
    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        http_server.files, http_server.truncated_paths, http_server.requested_paths = {}, set(), []
        http_server.url = f"http://127.0.0.1:{http_server.server_port}"
        monkeypatch.setattr(datasets, "GITHUB_URL", http_server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("INDUCTA_DATA", str(tmp_path / "cache"))
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        yield http_server
        http_server.shutdown()


@pytest.fixture
def brent_paths(server, monkeypatch):
    """The URL paths of two stub files that replace those of the Brent data set."""
    data_set = datasets.get_data_set("brent")
    files = [replace(file, sha256=compute_sha256(CONTENTS[file.name])) for file in data_set.files]
    monkeypatch.setattr(datasets, "list_data", lambda: {"brent": replace(data_set, files=files)})
    server.files = {file.get_url(""): CONTENTS[file.name] for file in files}
    return list(server.files)


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_data_lists_terms_citation_and_source(inducta_cli):
    for data_set in inducta_cli("data", "--json").json["data_sets"]:
        assert (
            data_set["terms"]
            and data_set["cite"]
            and bool(data_set["files"]) != bool(data_set["obtain"])
        )
        assert len({file["name"].casefold() for file in data_set["files"]}) == len(
            data_set["files"]
        )
        for file in data_set["files"]:
            assert re.fullmatch("[0-9a-f]{40} [0-9a-f]{64}", f"{file['commit']} {file['sha256']}")
    assert "Terms: CC BY 4.0.\n    Cite: Warstadt" in inducta_cli("data").out


def test_data_downloads_once_and_prints_terms(server, brent_paths, inducta_cli, tmp_path):
    result = inducta_cli("data", "brent")
    assert result.out == f"{tmp_path / 'cache' / 'brent'}\n" and "For research only" in result.err
    assert read_directory(inducta.download_data("brent")) == CONTENTS
    assert server.requested_paths == brent_paths
    assert (
        brent_paths[0] == "/coltekin/seg/ff3fffa07a92bc2791ac89101d1c1ab4a50d513d/data/br-phono.txt"
    )


def test_data_accepts_output_and_mirror(server, brent_paths, inducta_cli, tmp_path):
    server.files = {f"/copy{path}": body for path, body in server.files.items()}
    mirror, directory = f"{server.url}/copy/", tmp_path / "my data" / "é"
    result = inducta_cli("data", "brent", "-o", directory, "--mirror", mirror, "--json")
    assert result.json["data_sets"][0]["folder"] == str(directory / "brent")
    assert read_directory(directory / "brent") == read_directory(tmp_path) == CONTENTS


@pytest.mark.parametrize("failure", ["SHA-256", "404", "truncated", "no connection", "HTTPS URL"])
def test_download_data_writes_nothing_on_failure(server, brent_paths, tmp_path, failure):
    last_path = brent_paths[-1]
    if failure == "SHA-256":
        server.files[last_path] += b"!"
    elif failure == "404":
        del server.files[last_path]
    elif failure == "truncated":
        server.truncated_paths.add(last_path)
    with socket.socket() as unlistened_socket, pytest.raises(inducta.InductaError, match=failure):
        unlistened_socket.bind(("127.0.0.1", 0))
        mirrors = {
            "no connection": f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}",
            "HTTPS URL": ".",
        }
        inducta.download_data("brent", mirror=mirrors.get(failure))
    assert read_directory(tmp_path) == {}


def test_download_data_preserves_edited_file(brent_paths):
    (edited := inducta.download_data("brent") / "br-text.txt").write_text("my corrections")
    with pytest.raises(inducta.InductaError, match="checksum differs"):
        inducta.download_data("brent")
    assert edited.read_text() == "my corrections"


def test_data_rejects_manual_download(server, inducta_cli):
    result = inducta_cli("data", "childes")
    assert result.status == 2 and "talkbank.org" in result.err and not server.requested_paths


def test_study_suggests_and_uses_download(server, brent_paths, inducta_cli, monkeypatch, tmp_path):
    def raise_file_contents(settings: Settings):
        raise inducta.InductaError(settings.require_path("br-phono.txt").read_text())

    from inducta.studies.adaptor import brent as study

    monkeypatch.setattr(study, "STUDY", replace(study.STUDY, run=raise_file_contents))
    assert "`inducta data brent`" in inducta_cli("study", "brent").err
    assert f'`inducta data brent -o "{tmp_path}"`' in inducta_cli("study", "brent", tmp_path).err
    assert not server.requested_paths
    inducta_cli("data", "brent")
    assert "yu si D6 bUk" in inducta_cli("study", "brent").err


def test_get_download_hint_covers_all_studies():
    needs = [need for study in inducta.list_studies().values() for need in study.needs]
    assert needs and [need for need in needs if not datasets.get_download_hint(need)] == []


def test_checksums_match_published_files(shared_data):
    paths = (path for path in shared_data.rglob("*") if path.is_file())
    checksums = {
        compute_sha256(
            gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        )
        for path in paths
    }
    files = [file for data_set in inducta.list_data().values() for file in data_set.files]
    assert [file.name for file in files if file.sha256 not in checksums] == []
