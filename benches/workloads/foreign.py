"""Launches other compilers' PTX of the workloads straight through libcuda, with no part of warpbook above the driver.

python foreign.py cuda-c|numba-cuda FOLDER THREADS
runs each FOLDER/NAME.ptx, and saves its output as FOLDER/NAME.npy.
"""

import ctypes
import re
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np

import answers

# The ints that each kernel of kernels.cu takes after its pointers and floats.
EXTENTS = {
    "saxpy": lambda a, x, y, out: out.shape,
    "stencil": lambda u, out: u.shape,
    "transpose": lambda a, out: a.shape,
    "matmul": lambda a, b, out: (*a.shape, b.shape[1]),
    "reduce_sum": lambda x, out: x.shape,
    "histogram": lambda x, out: x.shape,
    "softmax": lambda x, out: x.shape,
    "mandelbrot": lambda out, limit: (*out.shape, limit),
    "black_scholes": lambda spot, *rest: spot.shape,
    "potential": lambda points, charges, out: (len(points), len(charges)),
}


def c_parameters(name, args, addresses):
    for arg, address in zip(args, addresses):
        if address:
            yield address
        elif isinstance(arg, np.float32):
            yield c_float(arg)
    yield from map(c_int, EXTENTS[name](*args))


def numba_parameters(name, args, addresses):
    for arg, address in zip(args, addresses):
        if address:
            # The first two are the array's owner and parent, which a kernel never reads.
            yield from map(c_uint64, (0, 0, arg.size, arg.itemsize, address.value, *arg.shape, *arg.strides))
        else:
            yield c_float(arg) if isinstance(arg, np.float32) else c_uint64(arg)


PARAMETERS = {"cuda-c": c_parameters, "numba-cuda": numba_parameters}


class Driver:
    """The first GPU's primary context. Attributes are the driver's functions, and raise if one fails."""

    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")
        device = c_int()
        self.cuInit(0)
        self.cuDeviceGet(byref(device), 0)
        self.cuCtxSetCurrent(self.new(self.cuDevicePrimaryCtxRetain, device))

    def __getattr__(self, name):
        function = getattr(self.library, name)

        def call(*args):
            if status := function(*args):
                raise RuntimeError(f"{name} failed with status {status}")

        return call

    @staticmethod
    def new(function, *args):
        handle = c_void_p()
        function(byref(handle), *args)
        return handle


def axes(shape):
    return (*(shape if isinstance(shape, tuple) else (shape,)), 1, 1)[:3]


class Program:
    """One workload's PTX, loaded, with its arguments on the device. Calling it launches it."""

    def __init__(self, driver, compiler, name, ptx, launch):
        self.driver, self.launch = driver, launch
        entries = re.findall(r"\.entry (\w+)", ptx)
        (entry,) = [name] if name in entries else entries
        module = driver.new(driver.cuModuleLoadDataEx, ptx.encode(), 0, None, None)
        self.function = driver.new(driver.cuModuleGetFunction, module, entry.encode())
        self.addresses = [self.upload(arg) if isinstance(arg, np.ndarray) else None for arg in launch.args]
        self.values = list(PARAMETERS[compiler](name, launch.args, self.addresses))
        self.pointers = (c_void_p * len(self.values))(*map(ctypes.addressof, self.values))
        self.shape = (*axes(launch.grid), *axes(launch.block))

    def upload(self, array):
        address = self.driver.new(self.driver.cuMemAlloc_v2, c_size_t(array.nbytes))
        self.driver.cuMemcpyHtoDAsync_v2(address, c_void_p(array.ctypes.data), c_size_t(array.nbytes), None)
        return address

    def __call__(self):
        self.driver.cuLaunchKernel(self.function, *self.shape, 0, None, self.pointers, None)

    def output(self):
        out = np.empty_like(self.launch.args[self.launch.output])
        source = self.addresses[self.launch.output]
        self.driver.cuMemcpyDtoHAsync_v2(c_void_p(out.ctypes.data), source, c_size_t(out.nbytes), None)
        self.driver.cuCtxSynchronize()
        return out


def main(compiler, folder, threads):
    driver = Driver()
    for path in sorted(Path(folder).glob("*.ptx")):
        program = Program(driver, compiler, path.stem, path.read_text(), answers.make(path.stem, int(threads)))
        program()
        np.save(path.with_suffix(".npy"), program.output())


if __name__ == "__main__":
    main(*sys.argv[1:])
