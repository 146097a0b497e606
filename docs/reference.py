"""Write commands.md and python.md from the code: `python docs/reference.py`."""

import dataclasses
import inspect
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from cyclopts import App

import inducta
from inducta.cli import make_app

_MADE = "<!-- Written by docs/reference.py. Change the code, and run that. -->"
_COMMANDS = """# Commands

`inducta COMMAND --help` prints the same. Results go to standard output, and progress and notices to
standard error. An input may be `-` for standard input. Logs are natural unless named `_bits`.

`--json` prints one document in place of the result. A file named by `-o` holds the same with it and
without, except that a table or text meant for a name ending in `.json` becomes the document.

The exit status is 0, or 2 for a mistake in the input or options, or 130 after Ctrl-C."""
_PYTHON = """# Python

Every name here is an attribute of `inducta`. Functions take ordinary values: paths, lists of
strings or of token lists, arrays and data frames. A mistake raises `InductaError`, and nothing is
printed. What is not listed here, or shown elsewhere in the manual, may change in any release.

A result prints well, and has `to_json()` and `provenance`. A model has `save`, and `load` opens it.
`effort`, `seed`, `jobs`, `scheduler`, `checkpoint` and `progress` mean
[the same everywhere](running.md)."""
_SECTIONS = {
    "model_registry": "Files and errors",
    "core": "Files and errors",
    "data": "Corpora and tables",
    "grammar": "Grammars, n-grams and HMMs",
    "language_models": "Grammars, n-grams and HMMs",
    "induction": "Comparing and learning grammars",
    "adaptor": "Words, morphemes and adaptor grammars",
    "stats": "Words, morphemes and adaptor grammars",
    "concepts": "Structural forms",
    "networks": "Networks",
    "evaluation": "Evaluation",
    "studies": "Studies and reports",
    "report": "Studies and reports",
}
_COMMON = ("--json", "--report", "--seed", "--encoding", "--start")
_PLUMBING = {
    *("account_of", "answer_names", "answers", "below", "chart", "check_step", "checked_costs"),
    *("encoded", "from_coded", "deserialize", "line", "load", "marks", "marks_from", "new_weights"),
    *("noting", "numbers", "of", "read", "refusal", "resample", "resolve", "sample_units"),
    *("steps", "tally", "serialize", "width"),
}
"""Members that Inducta's own modules share, and that are promised to no one."""
_OWN_GROUPS = ("Arguments", "Parameters")


def commands(app: App, words: str = "inducta") -> Iterator[tuple[str, App]]:
    """Each command line's first words, and its command."""
    for name in app:
        if name.startswith("-"):
            continue
        if app[name].default_command is None:
            yield from commands(app[name], f"{words} {name}")
        else:
            yield f"{words} {name}", app[name]


def _table(heading: str, rows: list[tuple[str, str]]) -> str:
    cells = (f"| {name} | {' '.join(text.split()).replace('|', '&#124;')} |" for name, text in rows)
    return "\n".join([f"| {heading} | |", "|---|---|", *cells]) if rows else ""


def _escaped(text: str) -> str:
    """Angle brackets outside code would be taken for HTML."""
    parts = text.split("`")
    parts[::2] = (part.replace("<", "&lt;") for part in parts[::2])
    return "`".join(parts)


def _option(argument: Any) -> tuple[str, str]:
    names = [name for name in argument.parameter.name if not name.startswith("--empty-")]
    text, default = _escaped(argument.parameter.help or ""), argument.field_info.default
    if choices := argument.get_choices():
        text += f" One of {', '.join(f'`{each}`' for each in choices)}."
    if default not in (None, (), inspect.Parameter.empty) and not isinstance(default, bool):
        text += f" Default: `{default}`."
    return ", ".join(f"`{name}`" for name in names), text


def commands_page() -> str:
    """Every command with its own options, and then each group of shared options once."""
    parts, shared = [_MADE, _COMMANDS], defaultdict[str, dict[str, str]](dict)
    for words, command in commands(make_app()):
        arguments = [
            each for each in command.assemble_argument_collection(parse_docstring=True) if each.show
        ]
        own, also = [], {}
        for argument in arguments:
            group, (names, text) = argument.parameter.group[0].name, _option(argument)
            if group not in _OWN_GROUPS:
                also[f"[{group.lower()}](#{group.lower().replace(' ', '-')})"] = None
                shared[group][names] = text
            elif argument.name in _COMMON:
                also[names], shared["Single options"][names] = None, text
            else:
                own.append((names, text))
        places = [each for each in arguments if not each.name.startswith("-")]
        usage = " ".join(each.name if each.required else f"[{each.name}]" for each in places)
        parts += [f"## `{words}`", f"`{words} {usage}`: {command.help.splitlines()[0]}"]
        parts += [_table("Argument", own), f"Also {', '.join(also)}." if also else ""]
    parts.append("## Shared options")
    for group, options in shared.items():
        parts += [f"### {group}", _table("Option", list(options.items()))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _signature(name: str, function: Any) -> str:
    whole = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in whole.parameters.values() if p.name != "self"]
    return f"`{name}{whole.replace(parameters=bare, return_annotation=whole.empty)}`"


def _described(thing: Any) -> str:
    """A docstring, with its `name : meaning` lines as a list."""
    lines = _escaped(inspect.getdoc(thing) or "").splitlines()
    for index, line in enumerate(lines):
        names, colon, meaning = line.partition(" : ")
        if colon and not line.startswith(" "):
            lines[index] = f"- `{names}`: {meaning}"
    return "\n".join(lines)


def _members(kind: type) -> list[tuple[str, str]]:
    rows = []
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        home = next(base for base in kind.__mro__ if name in vars(base)).__module__
        if name.startswith("_") or name in _PLUMBING or not home.startswith("inducta"):
            continue
        summary = _escaped(inspect.getdoc(getattr(kind, name)) or "").split("\n\n")[0]
        if isinstance(member, property | cached_property):
            rows.append((f"`{name}`", summary))
        elif inspect.isroutine(member):
            rows.append((_signature(name, getattr(kind, name)), summary))
    return rows


def python_page() -> str:
    """Every public function and class, by family."""
    sections = {title: list[str]() for title in _SECTIONS.values()}
    things = {name: getattr(inducta, name) for name in inducta.__all__ if name != "__version__"}
    for name, thing in sorted(things.items(), key=lambda each: inspect.isclass(each[1])):
        parts = sections[_SECTIONS[thing.__module__.split(".")[1]]]
        if not inspect.isclass(thing):
            parts += [f"### `{name}`", _signature(name, thing), _described(thing)]
            continue
        fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
        names = [each.name for each in fields] or getattr(thing, "_fields", ())
        listed = ", ".join(f"`{each}`" for each in names if not each.startswith("_"))
        parts += [f"### `{name}`", _described(thing), listed and f"Fields: {listed}."]
        parts.append(_table("Member", _members(thing)))
    parts = [each for title, own in sections.items() for each in (f"## {title}", *own)]
    return "\n\n".join(filter(None, [_MADE, _PYTHON, *parts])) + "\n"


PAGES = {"commands.md": commands_page, "python.md": python_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), "utf-8", newline="\n")
