"""Plain-text formatting of tables and counts."""

from collections.abc import Collection, Sequence

lazy from rich.cells import cell_len


def format_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int | Collection[int] = 1
) -> str:
    """Left-align `text_columns` (indices, or a count of leading columns); right-align the rest."""
    left_aligned = range(text_columns) if isinstance(text_columns, int) else text_columns
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]

    def pad_cell(index: int, cell: str) -> str:
        padding = " " * (widths[index] - cell_len(cell))
        return cell + padding if index in left_aligned else padding + cell

    lines = ("  ".join(pad_cell(*cell) for cell in enumerate(row)) for row in [header, *rows])
    return "\n".join(line.rstrip() for line in lines)


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`: "1 rule", "1,200 rules"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
