"""Figures as Markdown tables."""

from statistics import geometric_mean


def number(value):
    """Three significant digits, and no exponent."""
    if isinstance(value, str):
        return value
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def show(title, header, rows):
    lines = [[number(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n{title}\n")
    for first, *rest in lines:
        print("| " + " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) + " |", flush=True)


def show_by_workload(title, columns):
    """Shows columns of figures by workload, and returns their geometric means over the workloads that all have."""
    names = list(max(columns.values(), key=len))
    shared = [name for name in names if all(name in column for column in columns.values())]
    means = {label: geometric_mean(column[name] for name in shared) for label, column in columns.items()}
    rows = [[name, *(column.get(name) for column in columns.values())] for name in names]
    show(title, ["workload", *columns], [*rows, ["geometric mean", *means.values()]])
    return means
