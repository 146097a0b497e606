"""Parse the manual's Markdown pages into code blocks, shell commands, links and anchors.

A block that follows the line `<!-- not run: REASON -->` is validated but not executed.
"""

import platform
import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

from inducta.core.jit_cache import get_cache_directory

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = ("inducta", "inducta-pycfg")

JAX_CACHE_SETTINGS = {
    "jax_compilation_cache_dir": str(get_cache_directory() / f"jax-{platform.node()}"),
    "jax_persistent_cache_min_compile_time_secs": 0,
}
"""JAX settings that cache compiled networks in the same directory as the CLI does."""

_CODE_BLOCK = re.compile(r"(?:^ *<!-- not run: (.+) -->\n+)?^ *```(\w*)\n((?s:.*?))^ *```$", re.M)


class CodeBlock(NamedTuple):
    page_name: str
    line_number: int
    language: str
    code: str
    skip_reason: str | None

    def __str__(self):
        return f"{self.page_name}, line {self.line_number}"


def parse_code_blocks(text, page_name):
    """Return the Python and shell blocks. An unlabelled block that calls Inducta is shell."""
    blocks = []
    for match in _CODE_BLOCK.finditer(text):
        skip_reason, language, code = match[1], match[2], textwrap.dedent(match[3])
        if language == "bash" or (not language and re.search(r"^inducta[ -]", code, re.M)):
            language = "sh"
        if language in ("python", "sh"):
            line_number = text.count("\n", 0, match.start(3))
            blocks.append(CodeBlock(page_name, line_number, language, code, skip_reason))
    return blocks


class ShellCommand(NamedTuple):
    """One program invocation. `is_piped` means that stdin is the previous command's stdout."""

    argv: list[str]
    is_piped: bool = False
    stdin_path: str | None = None
    stdout_path: str | None = None


def iter_shell_commands(code):
    """Yield the commands of the shell script `code`, in execution order."""
    for line in code.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="|&<>;")
        lexer.whitespace_split = True
        command = ShellCommand([])
        for token in lexer:
            if token in ("|", "&&", "&", ";"):
                yield command
                command = ShellCommand([], is_piped=token == "|")
            elif token == "<":
                command = command._replace(stdin_path=next(lexer))
            elif token in (">", ">>"):
                command = command._replace(stdout_path=next(lexer))
            else:
                command.argv.append(token)
        if command.argv:
            yield command


def strip_code_blocks(text):
    """Return `text` without its fenced code blocks."""
    return _CODE_BLOCK.sub("", text)


def find_code_spans(text):
    """Return the inline code spans of `text`, with whitespace normalized."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", strip_code_blocks(text))]


def find_relative_links(text):
    """Return the link and image targets in `text` that have no URL scheme."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", strip_code_blocks(text)))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def compute_anchors(text):
    """Return the anchors that GitHub generates for the headings in `text`."""
    slugs = []
    for heading in re.findall(r"^#+ +(.+)$", strip_code_blocks(text), re.M):
        heading = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", heading)
        slugs.append(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-"))
    return {
        f"{slug}-{index}" if index else slug for slug in slugs for index in range(slugs.count(slug))
    }
