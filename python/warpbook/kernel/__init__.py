"""The Python side of `cuda.jit`. `import warpbook` loads this package, so it imports nothing itself."""
