"""Static analysis of the imports between the source files of one package."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path

_DEFINITION = re.compile(rb"\n\n(?:def |class |@)")


def find_dependencies(source: Path, package_directory: Path) -> list[Path]:
    """Return `source` and the files under `package_directory` that it imports, transitively.

    Absolute, relative and lazy imports are followed, and so are re-exports by `__init__.py`.
    """
    paths, visited = [source], {source}
    for path in paths:
        imports = _find_imports(path, package_directory)
        paths += [imported for imported in imports if imported not in visited]
        visited.update(imports)
    return paths


@cache
def _find_imports(source: Path, package_directory: Path) -> list[Path]:
    """Return the files under `package_directory` that `source` imports at module level."""
    modules: list[str] = []
    for statement in _iter_imports(_parse_header(source.read_bytes())):
        names = [alias.name for alias in statement.names]
        if isinstance(statement, ast.Import):  # `import a.b` binds `a`, and so exposes both
            modules += (prefix for name in names for prefix in accumulate(name.split("."), _join))
        else:
            module = statement.module or ""
            if statement.level:
                package = ".".join(source.parent.relative_to(package_directory.parent).parts)
                module = resolve_name("." * statement.level + module, package)
            modules += [module, *(_join(module, name) for name in names)]
    paths = _index_modules(package_directory)
    return [paths[module] for module in dict.fromkeys(modules) if module in paths]


def _join(package: str, name: str) -> str:
    return f"{package}.{name}"


@cache
def _index_modules(package_directory: Path) -> dict[str, Path]:
    """Map the dotted name of each module under `package_directory` to its source file."""
    paths = {}
    for directory, subdirectories, file_names in package_directory.walk():
        subdirectories[:] = (name for name in subdirectories if name != "__pycache__")
        package = ".".join(directory.relative_to(package_directory.parent).parts)
        for name in file_names:
            if name.endswith(".py"):
                paths[_join(package, name[:-3]).removesuffix(".__init__")] = directory / name
    return paths


def _parse_header(code: bytes) -> ast.Module:
    """Parse `code` up to the first definition after its last import, to keep start-up fast."""
    definition = _DEFINITION.search(code, max(code.rfind(b"import "), 0))
    return ast.parse(code[: definition.start()] if definition else code)


def _iter_imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """Yield the import statements that bind global names, including conditional ones."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _iter_imports(child)
