"""Markdown tables, printed a row at a time."""

from collections.abc import Sequence


def figure(value: float | None) -> str:
    """At least three digits of a measurement, or a mark for one that could not be made."""
    if value is None:
        return "failed"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_cells(cells: Sequence[str]) -> None:
    """Prints one row."""
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(labels: Sequence[str], figures: Sequence[str]) -> None:
    """Begins a table of columns of text, then columns of numbers."""
    print_cells([*labels, *figures])
    print_cells(["---"] * len(labels) + ["---:"] * len(figures))
