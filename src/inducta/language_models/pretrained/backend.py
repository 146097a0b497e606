"""The import of PyTorch and transformers, which are optional dependencies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from inducta.core.errors import InductaError

try:  # `import_module` keeps type checking fast, and independent of the extra
    torch, transformers = import_module("torch"), import_module("transformers")
except ImportError as error:
    raise InductaError(
        "pretrained models need PyTorch and transformers (the extra hf)",
        remedy="Install them with: pip install torch transformers",
    ) from error


@contextmanager
def silence_transformers() -> Iterator[None]:
    """Disable the warnings of transformers, and its progress bars unless stderr is a terminal."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    hide_progress = logging.is_progress_bar_enabled() and not sys.stderr.isatty()
    logging.set_verbosity_error()
    if hide_progress:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_progress:
            logging.enable_progress_bar()
