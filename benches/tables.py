"""Figures as Markdown tables."""

from statistics import geometric_mean


def number(value):
    """Three significant digits, and no exponent."""
    if isinstance(value, str):
        return value
    return "" if value is None else f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(header, rows):
    lines = [[number(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines)]
    is_text = [all(isinstance(cell, str) and not cell[:1].isdigit() for cell in column) for column in zip(*rows)]
    lines.insert(1, ["-" * (width - 1) + ("-" if text else ":") for width, text in zip(widths, is_text)])
    padders = [str.ljust if text else str.rjust for text in is_text]
    cells = [[pad(cell, width) for pad, cell, width in zip(padders, line, widths)] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def show(title, header, rows):
    print(f"\n{title}\n\n{markdown(header, rows)}", flush=True)


def mean(column, names):
    return geometric_mean(column[name] for name in names)


def show_by_workload(title, columns, sets):
    """Shows columns of figures by workload, with a geometric mean for each set that a column has in full."""
    rows = []
    for label, names in sets.items():
        rows += [[name, *(column.get(name) for column in columns.values())] for name in names]
        means = [mean(column, names) if column.keys() >= set(names) else None for column in columns.values()]
        rows.append([f"geometric mean, {label}", *means])
    show(title, ["workload", *columns], [row for row in rows if any(row[1:])])
