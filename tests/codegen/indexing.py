"""Random kernels that are all guards, loops and indices: what the interval analysis reasons about."""

import random

PARAMETERS = "a, b, m, out, n, k"
ATOMS = ["n", "k", "a.size", "len(b)", "m.shape[0]", "m.shape[1]", "cuda.grid(1)", "cuda.gridsize(1)"]
SMALL = [-3, -2, -1, 0, 0, 1, 1, 2, 3, 4, 7, 8, 31, 32]
LARGE = [2**15, 2**30, 2**31 - 1, 2**31, -(2**31), 2**32 - 1, 2**32, 2**62, 2**63 - 1]
OPERATORS = ["+", "+", "+", "-", "-", "-", "*", "*", "//", "%", "%", "&", "|", "^", "<<", ">>"]
COMPARISONS = ["<", "<", "<=", ">", ">=", "==", "!="]
ARRAYS = {"a": ["a.size"], "b": ["len(b)"], "m": ["m.shape[0]", "m.shape[1]"], "near": ["8"]}
VARIABLES = ["x", "y", "z"]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters = []
        self.loops = self.nesting = 0

    def pick(self, *options):
        return self.random.choice(options)

    def constant(self):
        return f"int64({self.pick(*(SMALL if self.random.random() < 0.9 else LARGE))})"

    def variable(self):
        return self.pick(*VARIABLES, *self.counters, *self.counters)

    def number(self, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            return self.pick(self.constant(), self.pick(*ATOMS), self.variable(), self.variable())
        left, right = self.number(depth - 1), self.number(depth - 1)
        return self.pick(
            f"({left} {self.pick(*OPERATORS)} {right})",
            f"({left} {self.pick(*OPERATORS)} {right})",
            f"({left} {self.pick(*OPERATORS)} {self.constant()})",
            f"({left} {self.pick('+', '-')} 1)",
            f"{self.pick('min', 'max')}({left}, {right})",
            f"abs({left})",
            f"int64({self.pick('int8', 'uint8', 'int32', 'uint32', 'float64')}({left}))",
            f"int64(uint64({left}) {self.pick('//', '%', '>>')} uint64({right}))",
            f"({left} if {self.condition(depth - 1)} else {right})",
            f"int64({self.pick('a', 'b', 'near')}[{left} % 3])",
        )

    def condition(self, depth=1):
        left, right = self.number(depth), self.number(depth)
        test = f"{left} {self.pick(*COMPARISONS)} {right}"
        if depth == 0 or self.random.random() < 0.6:
            return self.pick(test, test, test, f"uint64({left}) < uint64({right})")
        other = self.condition(depth - 1)
        return self.pick(f"({test} and {other})", f"({test} or {other})", f"(({test}) & ({other}))", f"not ({test})")

    def access(self):
        """An element, under a guard that makes it valid, or nearly does."""
        array = self.pick(*ARRAYS)
        indices, guards = [], []
        for extent in ARRAYS[array]:
            index, shift = self.number(self.pick(0, 0, 1)), self.pick(0, 0, 0, 1, -1)
            slack = self.pick(0, 0, 0, 0, 1, -1)
            low, high = -shift - self.pick(0, 0, slack), f"{extent} - {shift - slack}"
            index, guard = self.pick(
                (f"{index} + {shift}", f"{low} <= {index} < {high}"),
                (f"{index} + {shift}", f"{low} <= {index} < {high}"),
                (f"{index} + {shift}", f"-{extent} + {low} <= {index} < {high}"),
                (f"{extent} - 1 - {index}", f"0 <= {index} < {extent} + {slack}"),
                (f"{index} % {extent}", "True"),
                (f"min(max({index}, {low}), {extent} - {1 - slack})", "True"),
            )
            indices.append(index)
            guards.append(guard)
        element = f"{array}[{', '.join(indices)}]"
        action = self.pick(f"h = h * 31 + {element}", f"{element} = {self.number(1)}", f"{element} += 1")
        return [f"if {' and '.join(guards)}:", f"    {action}"]

    def loop(self, depth):
        self.loops += 1
        counter, array = f"i{self.loops}", self.pick("a", "b", "near")
        extent = ARRAYS[array][0]
        start, stop = self.pick(0, 0, 1, self.number(1)), self.pick(extent, f"{extent} - 1", self.number(1))
        step = self.pick(1, 2, 3, -1, -2, 2**31, "max(k, 1)", "cuda.gridsize(1)")
        fuel = ["fuel -= 1", "if fuel < 0:", "    break"]
        head, first = self.pick(
            (f"range({extent})", [f"h += {array}[{counter} + {self.pick(0, 0, 0, 0, -1, -1, 1)}]"]),
            (f"range({extent} - 1, -1, -{self.pick(1, 3)})", [f"h = h * 3 + {array}[{counter}]"]),
            (f"range(cuda.grid(1), {extent}, max(k, 1))", [f"h = h * 3 + {array}[{counter}]"]),
            (f"range({self.pick(2, 5)})", []),
            (f"range({start}, {stop}, {step})", fuel),
            (f"range({start}, {stop}, {step})", fuel),
            (None, fuel),
        )
        # Loops multiply, so those inside others burn fuel too.
        first, self.nesting = fuel + first if self.nesting and first is not fuel else first, self.nesting + 1
        if head is None:
            variable = self.pick(*VARIABLES)
            update = f"{variable} {self.pick('+= 1', '-= 1', '*= 2', '//= 2', '+= k', '<<= 1')}"
            head, body = f"while {variable} {self.pick(*COMPARISONS)} {self.number(1)}:", [*self.block(depth), update]
        else:
            self.counters.append(counter)
            head, body = f"for {counter} in {head}:", self.block(depth)
            self.counters.pop()
        self.nesting -= 1
        return [head, *indented(first + body)]

    def statement(self, depth):
        kind = self.pick("assign", "mix", "access", "access", *(["if", "loop", "loop"] if depth else []))
        if kind == "assign":
            return [f"{self.pick(*VARIABLES)} = int64({self.number()})"]
        if kind == "mix":
            return [f"h = h * 31 + {self.number(3)}"]
        if kind == "access":
            return self.access()
        if kind == "loop":
            return self.loop(depth - 1)
        return [f"if {self.condition()}:", *indented(self.block(depth - 1)), "else:", *indented(self.block(depth - 1))]

    def block(self, depth, least=1):
        return [line for _ in range(self.random.randint(least, least + 1)) for line in self.statement(depth)]


def indented(lines):
    return [f"    {line}" for line in lines]


def source(seed):
    start = ["near = cuda.local.array(8, int64)", "near[:] = 1", "x, y, z, h, fuel = 0, n, 1, 0, 3000"]
    body = [*start, *Writer(seed).block(3, least=3), "out[0], out[1], out[2], out[3] = h, x, y, z"]
    return "\n".join([f"def kernel({PARAMETERS}):", *indented(body), ""])
