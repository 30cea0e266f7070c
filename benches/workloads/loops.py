"""The ten everyday workloads as a Numba user would write them for the CPU. Each takes its kernel's arguments."""

import math

import numpy as np
from numba import float32, njit, prange

from kernels import BLOCK

parallel = njit(parallel=True, error_model="numpy")


@parallel
def saxpy(a, x, y, out):
    for i in prange(out.size):
        out[i] = a * x[i] + y[i]


@parallel
def stencil(u, out):
    for y in prange(1, u.shape[0] - 1):
        for x in range(1, u.shape[1] - 1):
            out[y, x] = float32(0.25) * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])


@parallel
def transpose(a, out):
    for band in prange(-(-a.shape[0] // 32)):
        for x0 in range(0, a.shape[1], 32):
            for y in range(band * 32, min(band * 32 + 32, a.shape[0])):
                for x in range(x0, min(x0 + 32, a.shape[1])):
                    out[x, y] = a[y, x]


@parallel
def matmul(a, b, out):
    # In this order the inner loop reads along rows, and vectorises.
    for row in prange(out.shape[0]):
        for k in range(a.shape[1]):
            for column in range(out.shape[1]):
                out[row, column] += a[row, k] * b[k, column]


@parallel
def reduce_sum(x, out):
    total = 0.0
    for i in prange(x.size):
        total += x[i]
    out[0] = total


@parallel
def histogram(x, out):
    bins = np.zeros((16, BLOCK), np.int32)
    for part in prange(16):
        for value in x[part * x.size // 16 : (part + 1) * x.size // 16]:
            bins[part, value % BLOCK] += 1
    out[:] = bins.sum(axis=0)


@parallel
def softmax(x, out):
    for row in prange(x.shape[0]):
        top, total = float32(-math.inf), float32(0)
        for j in range(x.shape[1]):
            top = max(top, x[row, j])
        for j in range(x.shape[1]):
            total += math.exp(x[row, j] - top)
        for j in range(x.shape[1]):
            out[row, j] = math.exp(x[row, j] - top) / total


@parallel
def mandelbrot(out, limit):
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            c = complex(-2.0 + 2.5 * x / out.shape[1], -1.25 + 2.5 * y / out.shape[0])
            z, steps = 0j, 0
            while steps < limit and z.real * z.real + z.imag * z.imag <= 4.0:
                z = z * z + c
                steps += 1
            out[y, x] = steps


@njit
def normal_cdf(d):
    return float32(0.5) * math.erfc(-d * float32(0.7071067811865476))


@parallel
def black_scholes(spot, strike, years, rate, vol, out):
    for i in prange(out.size):
        spread = vol * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + float32(0.5) * vol * vol) * years[i]) / spread
        out[i] = spot[i] * normal_cdf(d1) - strike[i] * math.exp(-rate * years[i]) * normal_cdf(d1 - spread)


@parallel
def potential(points, charges, out):
    for i in prange(points.shape[0]):
        total = float32(0)
        for j in range(charges.shape[0]):
            dx, dy, dz = points[i, 0] - charges[j, 0], points[i, 1] - charges[j, 1], points[i, 2] - charges[j, 2]
            total += charges[j, 3] / math.sqrt(dx * dx + dy * dy + dz * dz + float32(0.01))
        out[i] = total
