"""Random device functions whose result Numba defines, and defines alike on the CPU and on a GPU.

What the two leave open or do differently is guarded or left out: casts of floats out of range, wide shifts, NaN and
signed zeros in `min` and `max`, and library functions that are not correctly rounded.
"""

import random
import re
import textwrap
from collections import namedtuple
from dataclasses import dataclass

from opaque import with_opaque_branches

# What the generator knows of a value. A value of one kind may stand wherever a later kind is wanted. An INTEGER may be
# unsigned, and then becomes a float where it joins a signed one.
BOOL, SIGNED, INTEGER, REAL, COMPLEX = range(5)

TYPES = {
    BOOL: ["boolean"],
    SIGNED: ["int8", "int16", "int32", "int64"],
    INTEGER: ["uint8", "uint16", "uint32", "uint64"],
    REAL: ["float32", "float64"],
    COMPLEX: ["complex64", "complex128"],
}
KIND_OF = {name: kind for kind, names in TYPES.items() for name in names}
LITERALS = {
    BOOL: ["True", "False"],
    SIGNED: [
        "0",
        "1",
        "2",
        "3",
        "7",
        "(-1)",
        "(-5)",
        "100",
        "255",
        "65536",
        "2147483647",
        "(-2147483648)",
        "(1 << 40)",
    ],
    INTEGER: ["uint8(200)", "uint32(7)", "uint64(3)", "uint32(4294967295)"],
    REAL: ["0.0", "1.0", "0.5", "(-2.5)", "0.1", "1e10", "1e-40", "float32(0.1)", "float32(3)", "math.inf"],
    COMPLEX: ["1j", "(2.5 - 1j)"],
}
VECTOR_SHAPE, MATRIX_SHAPE = (5,), (2, 3)
SCALARS = "abc"

# In a template, {B} {S} {I} {R} {C} is an expression of that kind, and {b} {s} {i} {r} {c} a variable or a literal. A
# digit names one that is used twice.
LETTERS = dict(zip("BSIRC", range(5)))
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
ORDERED = "{r0} < {r1} or {r0} > {r1}"
# Each row is a family, which is chosen first.
EXPRESSIONS = {
    BOOL: [
        [f"{{R}} {op} {{R}}" for op in COMPARISONS],
        [f"{{I}} {op} {{I}}" for op in COMPARISONS],
        ["{R} < {R} <= {R}", "{I} != {I} > {R}", "{C} == {C}", "{C} != {C}"],
        ["{B} and {B}", "{B} or {B}", "not {R}", "bool({R})", "{B} if {R} else {B}"],
        ["boolean({R}) & boolean({R})", "boolean({R}) | boolean({R})", "boolean({R}) ^ boolean({R})"],
        [f"math.{name}({cast}({{R}}))" for name in ("isnan", "isinf", "isfinite") for cast in TYPES[REAL]],
    ],
    SIGNED: [
        [f"{name}({{I}})" for name in TYPES[SIGNED]],
        [f"{{S}} {op} {{S}}" for op in ["+", "-", "*", "//", "%"]],
        [f"{{S}} {op} {{S}}" for op in ["&", "|", "^"]] + ["{S} << ({S} & 31)", "{S} >> ({S} & 31)"],
        ["-{S}", "~{S}", "+{S}", "abs({S})", "{S} if {B} else {S}", "{S} or {S}", "{S} and {S}"],
        ["min({S}, {S})", "max({S}, {S})", "max({S}, {S}, {S})", "divmod({S}, {S})[0]", "divmod({S}, {S})[1]"],
        [f"{name}({{r0}}) if -128 < {{r0}} < 127 else {name}(1)" for name in TYPES[SIGNED]],
        [f"int64({f}(float64({{r0}}))) if -1e9 < {{r0}} < 1e9 else 0" for f in ["math.floor", "math.ceil", "round"]],
        [
            "len(v)",
            "m.size",
            "m.shape[{S} & 1]",
            "v[int8({I}) % 9 - 4 : int8({I}) % 9 : 2].size",
            "len(v[int8({I}) :])",
        ],
    ],
    INTEGER: [
        [f"{name}({{I}})" for name in TYPES[INTEGER]],
        [f"{{I}} {op} {{I}}" for op in ["+", "-", "*", "//", "%"]],
        [f"{{I}} {op} {{I}}" for op in ["&", "|", "^"]] + ["{I} << ({I} & 31)", "{I} >> ({I} & 31)"],
        ["-{I}", "~{I}", "abs({I})", "int({I})"],
        [f"{name}({{r0}}) if 0 <= {{r0}} < 255 else {name}(1)" for name in TYPES[INTEGER]],
    ],
    REAL: [
        [f"{name}({{R}})" for name in [*TYPES[REAL], "float"]],
        [f"{{R}} {op} {{R}}" for op in ["+", "-", "*", "/"]],
        [f"{{R}} {op} {{R}}" for op in ["+", "-", "*", "/", "//", "%"]],
        ["-{R}", "abs({R})", "{R} ** 2", "{R} ** 3", "{R} if {B} else {R}", "{R} or {R}", "{R} and {R}"],
        [f"{f}({{r0}}, {{r1}}) if {ORDERED} else {{r0}}" for f in ("min", "max")] + ["min({I}, {I})", "max({I}, {I})"],
        # Numba takes the `imag` of an integer literal for the literal itself, hence the cast.
        [f"math.{f}({cast}({{R}}))" for f in ("sqrt", "fabs") for cast in TYPES[REAL]]
        + ["({C}).real", "complex64({C}).imag"],
    ],
    COMPLEX: [
        ["complex({R}, {R})", "complex64({C})", "complex128({C})", "({C}).conjugate()", "-{C}", "{C} if {B} else {C}"],
        [f"{{C}} {op} {{C}}" for op in ["+", "-", "*"]],
    ],
}
ELEMENTS = [
    "v[int64({I}) % 5]",
    "v[int8({I}) % 10 - 5]",
    "v[uint8({I}) % uint8(5)]",
    "v[-1]",
    "v[1:][{S} & 3]",
    "v[::-2][{S} % 3]",
    "m[{S} & 1, {S} % 6 - 3]",
    "m[-({S} & 1)][{S} % 3]",
    "m[:, {S} % 3][{S} & 1]",
]
RANGES = [
    "range({S} & 3)",
    "range(int8({I}) % 4, 5)",
    "range({S} % 5, -1, -1)",
    "range({S} % 7 - 3, {S} % 7 - 3, 2 if {B} else -2)",
    "range(int32(1), int32({S} & 3))",
    "range(3)",
]


@dataclass(frozen=True)
class Node:
    """Text with holes, and what fills them. A statement has no kind, and a block has no text."""

    text: str | None
    parts: tuple = ()
    kind: int | None = None

    def __str__(self):
        if self.text is None:
            return "\n".join(map(str, self.parts)) or "pass"
        return self.text.format(*(textwrap.indent(str(p), "    ") if p.text is None else p for p in self.parts))


class Program(namedtuple("Program", "seed types body opaque", defaults=[False])):
    """`types` names the types of a, b and c, and those of the elements of v and m."""

    def source(self):
        text = f"def f(a, b, c, v, m):\n{textwrap.indent(str(self.body), '    ')}\n"
        return with_opaque_branches(text) if self.opaque else text

    def signature(self):
        return "{}, {}, {}, {}[::1], {}[:, ::1]".format(*self.types)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        kinds = self.random.choices(range(5), [1, 6, 4, 6, 1], k=3) + self.random.choices([SIGNED, INTEGER, REAL], k=2)
        self.types = tuple(self.random.choice(TYPES[kind]) for kind in kinds)
        self.variables = dict(zip(SCALARS, kinds))
        self.arrays = dict(zip("vm", kinds[3:]))
        self.names = 0

    def kind(self, most=COMPLEX):
        return self.random.choices(range(most + 1), [1, 4, 4, 6, 1][: most + 1])[0]

    def name(self):
        self.names += 1
        return f"x{self.names}"

    def atom(self, kind):
        # A bool is a poor number: Numba's operators on two of them give a bool, or nothing.
        names = [name for name, known in self.variables.items() if known == kind or BOOL < known < kind]
        if names and self.random.random() < 0.8:
            return Node(self.random.choice(names), kind=kind)
        if kind > SIGNED and self.random.random() < 0.5:
            return Node(self.random.choice(LITERALS[SIGNED]), kind=kind)
        return Node(self.random.choice(LITERALS[kind]), kind=kind)

    def fill(self, template, depth, kind=None, extra=()):
        """Fills a template's lettered holes. Each `{}` takes the next of `extra`."""
        text, parts, places, extra = "", [], {}, iter(extra)
        for index, piece in enumerate(template.replace("}", "{").split("{")):
            if index % 2 == 0:
                text += piece
                continue
            if len(piece) < 2 or piece not in places:
                places[piece] = len(parts)
                if not piece:
                    parts.append(next(extra))
                else:
                    parts.append(self.expression(LETTERS[piece[0].upper()], depth if piece.isupper() else 0))
            text += f"{{{places[piece]}}}"
        return Node(text, tuple(parts), kind)

    def expression(self, kind, depth):
        if depth <= 0 or self.random.random() < 0.15:
            return self.atom(kind)
        elements = [template for template in ELEMENTS if self.arrays[template[0]] <= kind]
        if elements and self.random.random() < 0.12:
            return self.fill(self.random.choice(elements), depth - 1, kind)
        own = self.random.randint(SIGNED, kind) if kind > SIGNED and self.random.random() < 0.3 else kind
        return self.fill(f"({self.random.choice(self.random.choice(EXPRESSIONS[own]))})", depth - 1, kind)

    def assignable(self, nested):
        """Variables that may take another value of their kind here. In a nested block the two values will join."""
        return [name for name, kind in self.variables.items() if name[0] != "n" and not (nested and kind == INTEGER)]

    def define(self, nested):
        kind = self.kind()
        value = self.expression(kind, 1 if nested else 2)
        # At the top level a name may also change its kind.
        name = self.name() if nested or self.random.random() < 0.7 else self.random.choice(self.assignable(False))
        self.variables[name] = kind
        return Node(f"{name} = {{0}}", (value,))

    def update(self, nested):
        if not (names := self.assignable(nested)):
            return self.define(nested)
        name = self.random.choice(names)
        kind = self.variables[name]
        operators = {BOOL: [], SIGNED: ["+", "-", "*", "//", "%", "^"], REAL: ["+", "-", "*", "/"]}.get(
            kind, ["+", "*"]
        )
        twins = [other for other in names if other != name and self.variables[other] == kind]
        if twins and self.random.random() < 0.15:
            return Node(f"{name}, {twins[0]} = {twins[0]}, {{0}}", (self.expression(kind, 1),))
        return Node(f"{name} {self.random.choice(['', '', *operators])}= {{0}}", (self.expression(kind, 1),))

    def store(self):
        element = self.random.choice(ELEMENTS)
        value = "{R}" if self.arrays[element[0]] == REAL else "{I}"
        return self.fill(f"{element} {self.random.choice(['=', '=', '+=', '*='])} {value}", 1)

    def block(self, depth, looping, bound=None):
        """A nested block, whose own variables end with it."""
        outer = dict(self.variables)
        self.variables |= bound or {}
        statements = [self.statement(depth, True, looping) for _ in range(self.random.choice([1, 1, 2]))]
        if looping and self.random.random() < 0.3:
            statements.insert(0, self.fill(f"if {{B}}:\n    {self.random.choice(['break', 'continue'])}", 1))
        self.variables = outer
        return Node(None, tuple(statements))

    def branch(self, depth, looping):
        template = "if {B}:\n{}" + self.random.choice(["", "\nelse:\n{}", "\nelif {R}:\n{}\nelse:\n{}"])
        return self.fill(template, 1, extra=[self.block(depth, looping) for _ in range(template.count("{}"))])

    def loop(self, depth):
        # A name that starts with n is never assigned by the body, so that every loop ends.
        count, item = self.name().replace("x", "n"), self.name()
        head, bound = self.random.choice(
            [(f"for {item} in {header}:", {item: SIGNED}) for header in RANGES]
            + [
                (f"for {item} in v:", {item: self.arrays["v"]}),
                (f"for {count}, {item} in enumerate(m[1]):", {count: SIGNED, item: self.arrays["m"]}),
                (f"{count} = 0\nwhile {count} < 4 and {{B}}:\n    {count} += 1", {count: SIGNED}),
                (f"{count} = {{S}} & 7\nwhile {count}:\n    {count} >>= 1", {count: SIGNED}),
            ]
        )
        blocks = [self.block(depth, True, bound)]
        if self.random.random() < 0.15:
            blocks.append(self.block(0, False))
        return self.fill(head + "\n{}" + "\nelse:\n{}" * (len(blocks) - 1), 1, extra=blocks)

    def statement(self, depth, nested=False, looping=False):
        choices = [
            (1 if nested else 5, lambda: self.define(nested)),
            (6 if nested else 2, lambda: self.update(nested)),
            (1, self.store),
            (depth**2 / 2, lambda: self.branch(depth - 1, looping)),
            (depth**2 / 2, lambda: self.loop(depth - 1)),
        ]
        weights, makers = zip(*choices)
        return self.random.choices(makers, weights)[0]()

    def body(self):
        # Mostly short, because the oracles' time grows with the text and most faults need little of it.
        statements = [self.statement(2) for _ in range(self.random.choices([0, 1, 2, 4], [8, 8, 3, 1])[0])]
        results = [Node(name, kind=kind) for name, kind in self.variables.items() if statements]
        results.append(self.expression(self.kind(), 1 if statements else 2))
        ending = "return (" + "".join(f"{{{index}}}, " for index in range(len(results))) + ")"
        return Node(None, (*statements, Node(ending, tuple(results))))


def generate(seed):
    generator = Generator(seed)
    return Program(seed, generator.types, generator.body())


def simpler(node):
    """Trees one step simpler than this one, in which every guard still holds."""
    if node.text is None:
        for index, part in enumerate(node.parts):
            if not part.text.startswith("return"):
                blocks = [block for block in part.parts if block.text is None]
                inner = [block.parts for block in blocks if not re.search("break|continue", str(block))]
                for replacement in [(), *inner]:
                    yield Node(None, node.parts[:index] + replacement + node.parts[index + 1 :])
    elif node.text.startswith("return") and len(node.parts) > 1:
        yield from (Node("return ({0},)", (part,)) for part in node.parts)
    elif node.kind is not None and node.parts:
        yield from (part for part in node.parts if part.kind == node.kind or BOOL < part.kind < node.kind)
        yield Node("True" if node.kind == BOOL else "1", kind=node.kind)
    for index, part in enumerate(node.parts):
        for replacement in simpler(part):
            yield Node(node.text, (*node.parts[:index], replacement, *node.parts[index + 1 :]), node.kind)
