"""Time Inducta beside its peers: `python benchmarks/run.py AREA [options]`.

Each module in `areas/` defines `main`, whose parameters become that area's options.
"""

import pkgutil

import areas
from cyclopts import App

app = App(help=__doc__, help_format="plaintext")
for module in pkgutil.iter_modules(areas.__path__):
    app.command(f"areas.{module.name}:main", name=module.name)

if __name__ == "__main__":
    app()
