"""Ten kernels of other kinds than those of kernels.py, and in the same form, so that tuning for those is not enough."""

import math

import numpy as np

import lattice
from kernels import BLOCK, Case, Launch, blocks, uniform

HEAD = 16
WARPS = BLOCK // 32
FAR, MARCHES = 8.0, 16
DRAWS = 32
BINOMIAL = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]).astype(np.int32)


def build(implementation, float32, int32):
    global cuda  # Numba's simulator finds it only among a kernel's globals.
    cuda = implementation

    def bitonic_sort(x, out):
        keys = cuda.shared.array(BLOCK, float32)
        t, i = cuda.threadIdx.x, cuda.grid(1)
        keys[t] = x[i]
        cuda.syncthreads()
        size = 2
        while size <= BLOCK:
            gap = size // 2
            while gap > 0:
                other = t ^ gap
                if other > t and (keys[t] > keys[other]) == (t & size == 0):
                    keys[t], keys[other] = keys[other], keys[t]
                cuda.syncthreads()
                gap //= 2
            size *= 2
        out[i] = keys[t]

    def make_bitonic_sort(n):
        x = uniform(blocks(n), BLOCK)
        return Launch(blocks(n), BLOCK, [x.ravel(), np.zeros_like(x).ravel()], 1, np.sort(x).ravel())

    def sparse_product(starts, columns, values, x, out):
        row = cuda.grid(1)
        if row < out.size:
            total = float32(0)
            for k in range(starts[row], starts[row + 1]):
                total += values[k] * x[columns[k]]
            out[row] = total

    def make_sparse_product(n):
        rng = np.random.default_rng(n)
        starts = np.append(0, rng.integers(1, 16, n).cumsum()).astype(np.int32)
        columns, values, x = rng.integers(0, n, starts[-1], np.int32), uniform(starts[-1]), uniform(n)
        want = np.add.reduceat(values * x[columns], starts[:-1])
        return Launch(blocks(n), BLOCK, [starts, columns, values, x, np.zeros_like(x)], 4, want)

    def fft_stage(x, span, out):
        i = cuda.grid(1)
        half = x.size // 2
        if i < half:
            k = i % span
            angle = float32(-math.pi) * float32(k) / float32(span)
            turned = x[i + half] * complex(math.cos(angle), math.sin(angle))
            out[2 * i - k] = x[i] + turned
            out[2 * i - k + span] = x[i] - turned

    def make_fft_stage(n):
        span = 64
        x = uniform(4 * span * blocks(n, span), low=-1).view(np.complex64)
        first, second = x.reshape(2, -1, span)
        turned = second * np.exp(-1j * np.pi * np.arange(span) / span)
        want = np.stack([first + turned, first - turned], axis=1).ravel()
        return Launch(blocks(x.size // 2), BLOCK, [x, span, np.zeros_like(x)], 2, want)

    def attention(queries, keys, values, out):
        i = cuda.grid(1)
        if i >= queries.shape[0]:
            return
        mixed = cuda.local.array(HEAD, float32)
        for d in range(HEAD):
            mixed[d] = 0
        top, total = float32(-math.inf), float32(0)
        for j in range(keys.shape[0]):
            score = float32(0)
            for d in range(HEAD):
                score += queries[i, d] * keys[j, d]
            higher = max(top, score)
            fade, weight = math.exp(top - higher), math.exp(score - higher)
            for d in range(HEAD):
                mixed[d] = mixed[d] * fade + weight * values[j, d]
            top, total = higher, total * fade + weight
        for d in range(HEAD):
            out[i, d] = mixed[d] / total

    def make_attention(n):
        queries, keys, values = uniform(n, HEAD, low=-1), uniform(24, HEAD, low=-1), uniform(24, HEAD)[::-1].copy()
        weights = np.exp(queries @ keys.T)
        want = weights @ values / weights.sum(axis=1, keepdims=True)
        return Launch(blocks(n), BLOCK, [queries, keys, values, np.zeros_like(queries)], 3, want)

    @cuda.jit(device=True)
    def length(x, y, z):
        return math.sqrt(x * x + y * y + z * z)

    @cuda.jit(device=True)
    def distance_to_scene(point):
        x, y, z = point
        ball = length(x, y, z - float32(4)) - float32(1)
        ring = length(length(x, float32(0), z - float32(4)) - float32(1.75), y, float32(0)) - float32(0.25)
        return min(ball, ring, y + float32(1))

    def ray_march(out):
        column, row = cuda.grid(2)
        if row < out.shape[0] and column < out.shape[1]:
            x = float32(column) / float32(out.shape[1]) - float32(0.5)
            y = float32(0.5) - float32(row) / float32(out.shape[0])
            scale = float32(1) / length(x, y, float32(1))
            depth = float32(0)
            for _ in range(MARCHES):
                depth += distance_to_scene((depth * scale * x, depth * scale * y, depth * scale))
                if depth > float32(FAR):
                    break
            out[row, column] = min(depth, float32(FAR))

    def make_ray_march(n):
        side = math.isqrt(n)
        axis = np.arange(side) / side - 0.5
        ray = np.stack(np.broadcast_arrays(axis[None, :], -axis[:, None], 1.0))
        ray, depth = ray / np.linalg.norm(ray, axis=0), 0
        for _ in range(MARCHES):
            x, y, z = depth * ray
            around = np.hypot(x, z - 4)
            nearest = np.min([np.hypot(around, y) - 1, np.hypot(around - 1.75, y) - 0.25, y + 1], axis=0)
            depth = np.minimum(depth + nearest, FAR)
        return Launch((blocks(side, 32), blocks(side, 8)), (32, 8), [np.zeros((side, side), np.float32)], 0, depth)

    def make_fluid_step(n):
        side = round(n ** (1 / 3))
        old = uniform(27, side, side, side, low=0.5)
        return Launch(blocks(side**3, 128), 128, [old, np.zeros_like(old)], 1, lattice.step(old))

    def prefix_sum(x, out):
        totals = cuda.shared.array(WARPS, int32)
        i, lane, warp = cuda.grid(1), cuda.threadIdx.x % 32, cuda.threadIdx.x // 32
        value = x[i]
        for gap in (1, 2, 4, 8, 16):
            below = cuda.shfl_up_sync(0xFFFFFFFF, value, gap)
            if lane >= gap:
                value = int32(value + below)
        if lane == 31:
            totals[warp] = value
        cuda.syncthreads()
        for earlier in range(warp):
            value = int32(value + totals[earlier])
        out[i] = value

    def make_prefix_sum(n):
        x = np.random.default_rng(n).integers(-1000, 1000, (blocks(n), BLOCK), np.int32)
        return Launch(blocks(n), BLOCK, [x.ravel(), np.zeros_like(x).ravel()], 1, x.cumsum(axis=1).ravel())

    def blur(image, out):
        weights = cuda.const.array_like(BINOMIAL)
        x, y = cuda.grid(2)
        height, width = image.shape
        if y < height and x < width:
            total = 0
            for dy in range(5):
                for dx in range(5):
                    row, column = min(max(y + dy - 2, 0), height - 1), min(max(x + dx - 2, 0), width - 1)
                    total += weights[dy, dx] * image[row, column]
            out[y, x] = (total + 128) >> 8

    def make_blur(n):
        side = math.isqrt(n)
        image = np.random.default_rng(n).integers(0, 256, (side, side), np.uint8)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 2, "edge"), (5, 5))
        want = (np.einsum("yxij,ij->yx", windows, BINOMIAL) + 128) >> 8
        return Launch((blocks(side, 32), blocks(side, 8)), (32, 8), [image, np.zeros_like(image)], 1, want)

    def monte_carlo(seeds, hits):
        i = cuda.grid(1)
        if i < seeds.size:
            state, inside = int(seeds[i]), 0
            for _ in range(DRAWS):
                state ^= (state << 13) & 0xFFFFFFFF
                state ^= state >> 17
                state ^= (state << 5) & 0xFFFFFFFF
                x, y = state & 0xFFFF, state >> 16
                inside += x * x + y * y < 1 << 32
            cuda.atomic.add(hits, i % hits.size, inside)

    def make_monte_carlo(n):
        seeds = np.random.default_rng(n).integers(1, 1 << 31, n, np.int32)
        state, inside = seeds.astype(np.uint32), 0
        for _ in range(DRAWS):
            state ^= state << 13
            state ^= state >> 17
            state ^= state << 5
            inside += (state & 0xFFFF).astype(np.int64) ** 2 + (state >> 16).astype(np.int64) ** 2 < 1 << 32
        return Launch(blocks(n), BLOCK, [seeds, np.zeros(64, np.int32)], 1, np.bincount(np.arange(n) % 64, inside))

    def binary_search(table, wanted, out):
        i = cuda.grid(1)
        if i < wanted.size:
            low, high = 0, table.size
            while low < high:
                middle = (low + high) // 2
                if table[middle] < wanted[i]:
                    low = middle + 1
                else:
                    high = middle
            out[i] = low

    def make_binary_search(n):
        table, wanted = np.sort(uniform(100_000)), uniform(n)
        return Launch(blocks(n), BLOCK, [table, wanted, np.zeros(n, np.int32)], 2, np.searchsorted(table, wanted))

    f1, f2, f4, i1 = "float32[::1]", "float32[:, ::1]", "float32[:, :, :, ::1]", "int32[::1]"
    table = [
        (bitonic_sort, [f1, f1], make_bitonic_sort),
        (sparse_product, [i1, i1, f1, f1, f1], make_sparse_product),
        (fft_stage, ["complex64[::1]", "int64", "complex64[::1]"], make_fft_stage),
        (attention, [f2, f2, f2, f2], make_attention),
        (ray_march, [f2], make_ray_march),
        (lattice.kernel(cuda, float32), [f4, f4], make_fluid_step),
        (prefix_sum, [i1, i1], make_prefix_sum),
        (blur, ["uint8[:, ::1]"] * 2, make_blur),
        (monte_carlo, [i1, i1], make_monte_carlo),
        (binary_search, [f1, f1, i1], make_binary_search),
    ]
    return [Case(f.__name__, f, f"void({', '.join(sig)})", make) for f, sig, make in table]
