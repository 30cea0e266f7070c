"""Numba's library, written in the kernel language: random numbers, reductions and ufuncs. `cuda` offers all of it."""

# `cuda` and these modules import each other, and it must start first.
import warpbook.cuda  # noqa: F401
