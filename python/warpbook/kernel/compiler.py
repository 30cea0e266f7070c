"""Compiling to PTX for someone else to load: no checks, no cache, and Numba's layout of parameters."""

from __future__ import annotations

from typing import Any

from warpbook import _native, config
from warpbook.host import get_current_device
from warpbook.kernel.decorators import plain_function
from warpbook.kernel.linking import check_abi, check_symbol, linked_ptx
from warpbook.kernel.options import checked
from warpbook.kernel.overload import architecture
from warpbook.kernel.signatures import check_kernel, normalise
from warpbook.types import Type


def compile(
    pyfunc: Any,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = True,
    fastmath: bool = False,
    cc: Any = None,
    opt: bool | None = None,
    abi: str = "c",
    abi_info: dict[str, str] | None = None,
    output: str = "ptx",
    **options: Any,
) -> tuple[str, Type]:
    """The PTX of a function for these argument types, and its return type. By default it is a C device function.

    `cc` is a compute capability such as `(9, 0)`. `abi_info={"abi_name": name}` names a device function in the PTX.
    The other options are those of `cuda.jit`.
    """
    options |= {"debug": debug, "lineinfo": lineinfo, "device": device, "fastmath": fastmath, "opt": opt}
    compiled = _typed(pyfunc, sig, abi, abi_info, output, options)
    return compiled.ptx(architecture(cc or config.CUDA_DEFAULT_PTX_CC), standalone=True), compiled.return_type


def compile_ptx(
    pyfunc: Any,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = False,
    fastmath: bool = False,
    cc: Any = None,
    opt: bool | None = None,
    abi: str = "numba",
    abi_info: dict[str, str] | None = None,
    **options: Any,
) -> tuple[str, Type]:
    """As `compile`, but by default the function is a kernel, and a device function has Numba's ABI."""
    return compile(pyfunc, sig, debug, lineinfo, device, fastmath, cc, opt, abi, abi_info, **options)


def compile_for_current_device(pyfunc: Any, sig: Any, **options: Any) -> tuple[str, Type]:
    """As `compile`, for the current device, and by default for a kernel."""
    defaults: dict[str, Any] = {"device": False, "abi": "c" if options.get("device") else "numba"}
    return compile(pyfunc, sig, cc=get_current_device().compute_capability, **defaults | options)


def compile_ptx_for_current_device(pyfunc: Any, sig: Any, **options: Any) -> tuple[str, Type]:
    """As `compile_ptx`, for the current device."""
    return compile_ptx(pyfunc, sig, cc=get_current_device().compute_capability, **options)


def compile_all(
    pyfunc: Any,
    sig: Any,
    *,
    device: bool = True,
    cc: Any = None,
    abi: str = "c",
    abi_info: dict[str, str] | None = None,
    output: str = "ltoir",
    **options: Any,
) -> tuple[list[str], Type]:
    """As `compile`, but the function's PTX is followed by that of the declared functions that it calls.

    The default output is Numba's, which is not offered: pass `output="ptx"`.
    """
    compiled = _typed(pyfunc, sig, abi, abi_info, output, {"device": device, **options})
    target = architecture(cc or config.CUDA_DEFAULT_PTX_CC)
    return [compiled.ptx(target, standalone=True), *linked_ptx(compiled.objects, target[:2])], compiled.return_type


def _typed(
    pyfunc: Any, sig: Any, abi: str, abi_info: dict[str, str] | None, output: str, options: dict[str, Any]
) -> _native.Compiled:
    check_abi(abi)
    if abi == "c" and not options["device"]:
        raise NotImplementedError("The C ABI is not supported for kernels: pass device=True, or abi='numba'")
    if output == "ltoir":
        raise NotImplementedError(
            "LTO-IR cannot be produced: only NVIDIA's NVVM writes it, and that does not read LLVM 22's IR. "
            "Pass output='ptx', which nvJitLink and the driver link too"
        )
    if output != "ptx":
        raise NotImplementedError(f"Unsupported output type: {output}. There is only 'ptx'")
    if options.get("forceinline"):
        raise ValueError("Can only designate forced inlining in LTO-IR: a function in PTX stays a call")
    function, signature, settings = plain_function(pyfunc), normalise(sig), checked(**options)
    if not settings.device:
        check_kernel(signature)
        return _native.compile_function(function, settings, signature, None, None)
    name = (abi_info or {}).get("abi_name")
    if name is not None:
        check_symbol(name)
    return _native.compile_function(function, settings, signature, abi, name)
