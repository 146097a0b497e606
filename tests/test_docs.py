"""Run the manual's examples and validate its links.

Each page runs from top to bottom in an empty directory, with the inputs in `example_inputs` and
with `FAST_OPTIONS` as defaults. Examples that need studies, downloads or clusters are not executed,
but their names and options are validated, as are those in inline code.
"""

import ast
import inspect
import io
import re
import socket
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

import pytest
from cyclopts import CoercionError, CycloptsError, MissingArgumentError
from example_inputs import provide_files, provide_python_inputs
from manual import (
    JAX_CACHE_SETTINGS,
    PAGES,
    PROGRAMS,
    CodeBlock,
    compute_anchors,
    find_code_spans,
    find_relative_links,
    iter_shell_commands,
    parse_code_blocks,
)

import inducta
from inducta import cli
from inducta.cli import pycfg

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
get_app = cache(cli.make_app)

FAST_OPTIONS = {"effort": "quick", "jobs": 1, "epochs": 1}
MAX_SAMPLE_SIZE = 300


def read_examples(page):
    return parse_code_blocks(page.read_text("utf-8"), page.name)


def read_runnable_examples(page):
    return [block for block in read_examples(page) if not block.skip_reason]


def parse_arguments(arguments):
    return get_app().parse_args(arguments, exit_on_error=False, print_error=False)[1].arguments


def is_runnable(arguments):
    """Return whether `arguments` need no study, download, cluster or shell substitution."""
    if "--scheduler" in arguments or any("$" in argument for argument in arguments):
        return False
    return arguments[0] not in ("study", "data") or not parse_arguments(arguments)


def reduce_workload(arguments):
    """Return `arguments` with a capped sample size, or with the applicable `FAST_OPTIONS`."""
    if arguments[0] == "world":
        return [
            str(min(int(argument), MAX_SAMPLE_SIZE)) if argument.isdigit() else argument
            for argument in arguments
        ]
    for name, value in FAST_OPTIONS.items():
        with suppress(CycloptsError):  # the option is unknown or already set
            parse_arguments(extended_arguments := [*arguments, f"--{name}", str(value)])
            arguments = extended_arguments
    return arguments


def run_command(command, stdin_bytes):
    """Run `command` and return its stdout. Skip unrelated programs, such as make and pip."""
    program, *arguments = command.argv
    if program == "printf":
        return subprocess.run(command.argv, capture_output=True, check=True).stdout
    if program not in PROGRAMS or (program == "inducta" and not is_runnable(arguments)):
        return b""
    provide_files(argument for previous, argument in pairwise(command.argv) if previous != "-o")
    stdout, stderr = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(stdout), redirect_stderr(stderr):
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin_bytes), "utf-8"))
        if program == "inducta":
            status = cli.run(reduce_workload(arguments))
        else:
            status = pycfg.run(arguments)
    assert status == 0, f"{' '.join(command.argv)}\n{stderr.getvalue()}"
    stdout.flush()
    return stdout.buffer.getvalue()


def run_shell(code):
    stdout_bytes = b""
    for command in iter_shell_commands(code):
        stdin_bytes = stdout_bytes if command.is_piped else b""
        if command.stdin_path:
            provide_files([command.stdin_path])
            stdin_bytes = Path(command.stdin_path).read_bytes()
        stdout_bytes = run_command(command, stdin_bytes)
        # Redirect only to files in the working directory.
        if command.stdout_path and re.fullmatch(r"[\w.-]+", command.stdout_path):
            Path(command.stdout_path).write_bytes(stdout_bytes)


def run_page(page_blocks):
    """Run `page_blocks` in order, with one shared Python namespace."""
    namespace = {"__name__": "__main__", "inducta": inducta}
    for block in page_blocks:
        try:
            if block.language == "sh":
                run_shell(block.code)
            else:
                provide_python_inputs(block.code, namespace)
                exec(compile(block.code, str(block), "exec"), namespace)
        except Exception as error:
            error.add_note(f"In {block}. Update example_inputs, or add <!-- not run: REASON -->.")
            raise


@pytest.fixture
def offline_directory(tmp_path, monkeypatch):
    """Change to an empty directory, and fail on any network access."""

    def fail_on_network_access(*arguments, **keywords):
        pytest.fail("an example that needs a network must be marked <!-- not run: REASON -->")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", fail_on_network_access)
    monkeypatch.setattr(socket.socket, "connect", fail_on_network_access)


@pytest.fixture
def fast_defaults(monkeypatch):
    """Make `FAST_OPTIONS` the defaults of the public functions."""
    for name in inducta.__all__:
        if inspect.isfunction(function := getattr(inducta, name)):
            accepted = get_keywords(function) or ()
            defaults = {key: value for key, value in FAST_OPTIONS.items() if key in accepted}
            monkeypatch.setitem(vars(inducta), name, partial(function, **defaults))


@pytest.fixture(scope="module")
def jax_cache(unoptimized_jax):
    import jax
    from jax.experimental.compilation_cache.compilation_cache import reset_cache

    def configure_jax(settings):
        for name, value in settings.items():
            jax.config.update(name, value)
        reset_cache()

    original_settings = {name: getattr(jax.config, name) for name in JAX_CACHE_SETTINGS}
    configure_jax(JAX_CACHE_SETTINGS)
    yield
    configure_jax(original_settings)


@pytest.mark.usefixtures("offline_directory", "fast_defaults", "jax_cache")
@pytest.mark.parametrize(
    "page",
    # test_notebooks.py runs extending.md.
    [page for page in PAGES if read_runnable_examples(page) and page.stem != "extending"],
    ids=lambda page: page.stem,
)
def test_examples_run(page):
    run_page(read_runnable_examples(page))


def get_dotted_name(node):
    """Return the source of `node` if it is a dotted name such as `a.b.c`, and otherwise None."""
    text = ast.unparse(node)
    return text if re.fullmatch(r"[\w.]+", text) else None


def get_keywords(function):
    """Return the keywords that `function` accepts or forwards, or None if unrestricted."""
    forwarded_to = {"options": inducta.Inference, "reading": inducta.read_table}
    names = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind != parameter.VAR_KEYWORD:
            names.add(name)
        elif name in forwarded_to:
            names |= get_keywords(forwarded_to[name])
        else:
            return None
    return names


def check_python(code):
    nodes = list(ast.walk(ast.parse(code)))
    imported = {
        alias.asname or alias.name: f"{node.module}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "inducta"
        for alias in node.names
    }

    def resolve_inducta_name(node):
        root, dot, rest = (get_dotted_name(node) or "").partition(".")
        if root == "inducta" or root in imported:
            return resolve_name(imported.get(root, root) + dot + rest)
        return None

    for name in imported.values():
        resolve_name(name)
    for node in nodes:
        if isinstance(node, ast.Attribute):
            resolve_inducta_name(node)
        if isinstance(node, ast.Call) and (function := resolve_inducta_name(node.func)):
            passed = {keyword.arg for keyword in node.keywords} - {None}
            accepted = get_keywords(function)
            unknown = set() if accepted is None else passed - accepted
            assert not unknown, f"{get_dotted_name(node.func)} has no parameters {unknown}"


def check_shell(code):
    listings = {"study": inducta.list_studies, "data": inducta.list_data}
    for program, *arguments in (command.argv for command in iter_shell_commands(code)):
        if program == "inducta-pycfg" and arguments not in ([], ["--help"]):
            pycfg.parse_arguments(arguments)
        elif program == "inducta":
            options = parse_arguments(arguments)
            list_names = listings.get(arguments[0])
            for name in (options.get("name"), *options.get("names", ())) if list_names else ():
                assert not name or name.isupper() or name in list_names(), f"unknown name {name!r}"


def check_block(block):
    try:
        (check_shell if block.language == "sh" else check_python)(block.code)
    except Exception as error:
        error.add_note(f"In {block}: {block.code}")
        raise


@parametrize_pages
def test_examples_use_valid_names_and_options(page):
    for block in read_examples(page):
        check_block(block)
    check_inline_code(page.read_text("utf-8"), page.name)


def check_inline_code(text, page_name):
    """Validate the inline code in `text`, allowing missing arguments and UPPERCASE placeholders."""
    for span in find_code_spans(text):
        ignored_errors = [SyntaxError, MissingArgumentError]
        if span != span.lower():
            ignored_errors.append(CoercionError)
        if re.match(r"inducta( [a-z]|\.\w)", span):
            language = "sh" if span.startswith("inducta ") else "python"
            with suppress(*ignored_errors):
                check_block(CodeBlock(page_name, 0, language, span, None))


def iter_broken_links(page):
    for link in find_relative_links(page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (
            anchor and anchor not in compute_anchors(target.read_text("utf-8"))
        ):
            yield link


@parametrize_pages
def test_links_resolve(page):
    assert not list(iter_broken_links(page))


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("sh", "inducta compare mine.txt --sweeps 3", CycloptsError),
        ("sh", "cat mine.txt | inducta induce - --family odd", CycloptsError),
        ("sh", "inducta study elman-1890", AssertionError),
        ("sh", "inducta data kemp bent", AssertionError),
        ("sh", "inducta-pycfg -Q mine.lt < mine.yld", inducta.InductaError),
        ("python", "inducta.compere(mine)", AttributeError),
        ("python", "from inducta.data import nothing", AttributeError),
        ("python", "inducta.segment(mine, sweps=3)", AssertionError),
        ("python", "inducta.compare(", SyntaxError),
    ],
)
def test_check_block_rejects_invalid_example(language, code, error):
    with pytest.raises(error):
        check_block(CodeBlock("page.md", 1, language, code, "it needs data"))


def test_page_checks_detect_errors(offline_directory):
    text = (
        "# A `b`: c\n[1](#a-b-c) [2](#d) [3](no.md)\n<!-- not run: x -->\n```python\n1 / 0\n```\n"
    )
    page = Path("page.md")
    page.write_text(text + "```sh\ninducta corpus absent.txt\n```\n")
    assert list(iter_broken_links(page)) == ["#d", "no.md"]
    with pytest.raises(CycloptsError):
        check_inline_code("Run `inducta forms --shape tree`.", page.name)
    with pytest.raises(AssertionError, match=r"absent\.txt"):
        run_page(read_runnable_examples(page))
