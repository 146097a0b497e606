import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import inducta
from inducta.core.jit import helper, typed_int


def test_compilation_is_logged_on_first_run_only(tmp_path):
    program = (
        "import logging, inducta; logging.basicConfig(level='INFO');"
        "inducta.PitmanYor(0.5, 1).log_prob([2, 1])"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    first, second = (subprocess.run([sys.executable, "-c", program], **options) for _ in range(2))
    assert (first.stderr.count(b"Compiling"), second.stderr) == (1, b"")


def test_typed_int_compiles_one_signature_for_all_constants():
    double = helper(lambda value: 2 * value)
    assert numba.njit(lambda: double(typed_int(1)) + double(typed_int(-3)))() == -4
    assert double.signatures == [(numba.int64,)]


@pytest.fixture
def package(tmp_path):
    """A copy of `inducta.core`, beside a kernel that reads a constant from another module."""
    package = tmp_path / "inducta"
    shutil.copytree(Path(inducta.__file__).parent / "core", package / "core")
    (package / "__init__.py").touch()
    (package / "constants.py").write_text("VALUE = 1")
    (package / "caller.py").write_text(
        "from inducta.core.jit import kernel\nfrom . import constants\n"
        "@kernel\ndef add_value(x):\n    return x + constants.VALUE\n"
    )
    return package


def call_kernel(package, cache_directory, arguments=(0,)):
    """Return the kernel's result for each argument, and the cache hit count, in a new process."""
    script = (
        "from inducta.caller import add_value;"
        f"print((list(map(add_value, {arguments})), add_value.stats.cache_hits.total()))"
    )
    variables = {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(cache_directory)}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    return ast.literal_eval(output.decode())


@pytest.mark.parametrize("is_writable", [True, False])
def test_kernel_cache_is_invalidated_by_edited_dependency(package, tmp_path, is_writable):
    cache_directory = tmp_path / "cache"
    if not is_writable:
        cache_directory.touch()
    assert call_kernel(package, cache_directory) == ([1], 0)
    (package / "constants.py").write_text("VALUE = 20")
    assert call_kernel(package, cache_directory) == ([20], 0)


def test_kernel_cache_replaces_corrupt_entries(package, tmp_path):
    arguments, expected = (1, 0.5, 1j, True), [2, 1.5, 1 + 1j, 2]
    call_kernel(package, tmp_path / "cache", arguments)
    empty, truncated, zeroed, _ = tmp_path.glob("cache/*/*")
    empty.write_bytes(b"")
    truncated.write_bytes(truncated.read_bytes()[:1000])
    zeroed.write_bytes(zeroed.read_bytes()[:1000] + bytes(100) + zeroed.read_bytes()[1100:])
    assert call_kernel(package, tmp_path / "cache", arguments) == (expected, 1)
    assert call_kernel(package, tmp_path / "cache", arguments) == (expected, 4)
