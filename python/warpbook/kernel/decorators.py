"""`cuda.jit`."""

from __future__ import annotations

from collections.abc import Iterable
from types import FunctionType
from typing import Any

from warpbook.kernel.dispatcher import CUDADispatcher
from warpbook.kernel.objects import python_function
from warpbook.kernel.options import checked
from warpbook.kernel.signatures import check_kernel, is_signature, normalise


def jit(func_or_sig: Any = None, device: bool = False, *, extensions: Iterable[Any] = (), **options: Any) -> Any:
    """Makes a function a kernel, to be launched as `f[blocks, threads](...)`, or a device function for kernels to call.

    A kernel is compiled at its first launch with each list of argument types, and again when a global or a helper that
    it uses has changed. With a signature, or a list of them, it is compiled at once and takes no other types.

    device: make a device function.
    boundscheck: `False` removes the checks of indices and recursion, and the polls that let Ctrl-C stop a GPU.
    fastmath: use approximate float32 division and functions, and flush denormals.
    fma: `False` keeps `a * b + c` as two operations, each rounded.
    literals: "weak" lets a float literal take the type of the float that it meets, as in NumPy 2.
    debug, lineinfo, opt: emit debug information; emit line numbers; optimise.
    inline, forceinline: "always" or "never" overrules the optimiser for a device function.
    max_registers, launch_bounds: limit the registers of a thread; promise a largest block.
    link: PTX and CUDA C that define the functions from `cuda.declare_device`.
    extensions: objects whose `prepare_args` converts arguments before a launch.
    """
    settings = checked(device=device, **options)
    is_bare = not (func_or_sig is None or isinstance(func_or_sig, list) or is_signature(func_or_sig))
    given = [] if is_bare or func_or_sig is None else func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    declared = list(dict.fromkeys(map(normalise, given)))
    if not device:
        for signature in declared:
            check_kernel(signature)

    def decorate(function: Any) -> CUDADispatcher:
        dispatcher = CUDADispatcher(plain_function(function), settings, declared)
        dispatcher.extensions.extend(extensions)
        dispatcher._compile_declared()
        return dispatcher

    return decorate(func_or_sig) if is_bare else decorate


def as_device_function(function: Any) -> CUDADispatcher:
    return CUDADispatcher(plain_function(function), checked(device=True), [])


def plain_function(value: Any) -> FunctionType:
    function = python_function(value.__func__ if isinstance(value, staticmethod) else value)
    if not isinstance(function, FunctionType):
        raise TypeError(f'expected a Python function, or a signature such as "void(float32[::1])", not {value!r}')
    return function
