"""A kernel of 500 lines: one step of a lattice Boltzmann fluid (D3Q27, two relaxation times, a body force).

Such kernels are written out direction by direction, and mostly by a script, as this one is.
"""

import itertools
import linecache
import math

import numpy as np

DIRECTIONS = list(itertools.product((-1, 0, 1), repeat=3))
WEIGHTS = [math.prod(1 / 6 if step else 2 / 3 for step in direction) for direction in DIRECTIONS]
EVEN_RATE, ODD_RATE, FORCE = 1.2, 0.9, 0.01

HEAD = """\
def fluid_step(old, new):
    nz, ny, nx = old.shape[1], old.shape[2], old.shape[3]
    cell = cuda.grid(1)
    if cell >= nz * ny * nx:
        return
    z, y, x = cell // (ny * nx), cell // nx % ny, cell % nx
    density = ux = uy = uz = float32(0)
"""
STREAM = """\
    from_z = {z}
    from_y = {y}
    from_x = {x}
    f{q} = old[{q}, from_z, from_y, from_x]
    density += f{q}
"""
MIDDLE = """\
    ux /= density
    uy /= density
    uz /= density
    rest = float32(1) - float32(1.5) * (ux * ux + uy * uy + uz * uz)
"""
COLLIDE = """\
    along = {along}
    share = float32({weight!r}) * density
    even_goal = share * (rest + float32(4.5) * along * along)
    odd_goal = share * float32(3) * along
    even = float32(0.5) * (f{q} + f{opposite})
    odd = float32(0.5) * (f{q} - f{opposite})
    result = f{q}
    result -= float32({even_rate}) * (even - even_goal)
    result -= float32({odd_rate}) * (odd - odd_goal)
    result += share * float32({push!r})
    new[{q}, z, y, x] = result
"""


def source():
    stream, collide = "", ""
    for q, direction in enumerate(DIRECTIONS):
        steps = dict(zip("zyx", direction))
        behind = {-1: "{0} + 1 if {0} + 1 < n{0} else 0", 0: "{0}", 1: "{0} - 1 if {0} > 0 else n{0} - 1"}
        signs = {axis: "+" if step > 0 else "-" for axis, step in steps.items() if step}
        stream += STREAM.format(q=q, **{axis: behind[step].format(axis) for axis, step in steps.items()})
        stream += "".join(f"    u{axis} {sign}= f{q}\n" for axis, sign in signs.items())
        along = " ".join(f"{sign} u{axis}" for axis, sign in signs.items()) or "float32(0)"
        rates = {"even_rate": EVEN_RATE, "odd_rate": ODD_RATE, "push": 3 * FORCE * steps["x"]}
        collide += COLLIDE.format(q=q, opposite=26 - q, along=along, weight=WEIGHTS[q], **rates)
    return HEAD + stream + MIDDLE + collide


def kernel(cuda, float32):
    text, name, scope = source(), "<fluid_step>", {"cuda": cuda, "float32": float32, "__name__": __name__}
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    exec(compile(text, name, "exec"), scope)
    return scope["fluid_step"]


def step(old):
    """NumPy's answer."""
    directions, weights = np.array(DIRECTIONS, np.float32), np.array(WEIGHTS, np.float32)[:, None, None, None]
    f = np.stack([np.roll(field, direction, (0, 1, 2)) for field, direction in zip(old, DIRECTIONS)])
    density = f.sum(axis=0)
    velocity = np.tensordot(directions.T, f, 1) / density
    along, share = np.tensordot(directions, velocity, 1), weights * density
    even = (f + f[::-1]) / 2 - share * (1 - 1.5 * (velocity**2).sum(axis=0) + 4.5 * along**2)
    odd = (f - f[::-1]) / 2 - share * 3 * along
    return f - EVEN_RATE * even - ODD_RATE * odd + share * 3 * FORCE * directions[:, 2, None, None, None]
