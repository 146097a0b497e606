"""`inducta completion`."""

from collections.abc import Callable
from typing import Literal

from cyclopts import App

_PATH_COMPLETION = {
    "bash": "(( BASH_VERSINFO[0] < 4 )) || compopt -o default inducta",
    "zsh": """_inducta() {
  local insert=$compstate[insert]
  _cyclopts_inducta
  (( compstate[nmatches] )) || _files
  compstate[insert]=$insert
}
compdef _inducta inducta""",
    "fish": "",
}
"""Per shell, code that completes paths for inputs that may also be `-` or `example:NAME`."""


def make_completion_command(app: App) -> Callable[..., None]:
    """Return the command that prints the completion script of `app`."""

    def print_completion_script(shell: Literal["bash", "zsh", "fish"], /) -> None:
        """Print a script that lets a shell complete commands and options.

        For bash, put this line in ~/.bashrc: eval "$(inducta completion bash)"
        """
        print(app.generate_completion(shell=shell), _PATH_COMPLETION[shell], sep="\n")

    return print_completion_script
