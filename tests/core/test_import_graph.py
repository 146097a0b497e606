import pytest

from inducta.core.import_graph import find_dependencies


@pytest.mark.parametrize(
    "statement",
    [
        "from package.sub.callee import value",
        "from package.sub import callee",
        "from package.sub import (\n    callee as alias,\n)",
        "from .sub.callee import value",
        "from . import reexport",
        "from package.reexport import value",
        "import package.sub.callee",
        "lazy from package.sub.callee import value",
        "try:\n    import missing\nexcept ImportError:\n    from .sub import callee",
    ],
)
def test_find_dependencies_follows_every_import_form(statement, tmp_path):
    sources = {
        "__init__.py": "",
        "caller.py": f'"""\nfrom package.unused import value\n"""\nimport os\n{statement}',
        "unused.py": "",
        "reexport/__init__.py": "from ..sub.callee import value",
        "sub/__init__.py": "",
        "sub/callee.py": "from package import caller\nvalue = 1",
    }
    package = tmp_path / "package"
    for name, text in sources.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
    dependencies = find_dependencies(package / "caller.py", package)
    assert package / "sub" / "callee.py" in dependencies
    assert package / "unused.py" not in dependencies
