"""The two oracles, as a server in the peers' environment: numba-cuda for types, and `numba.njit` for values.

python oracles.py DATABASE
reads pickled programs on standard input, and answers each with a pickle on standard output. The answers do not depend
on warpbook, so DATABASE keeps them for the next run.
"""

import ctypes
import gc
import hashlib
import os
import pickle
import sqlite3
import sys
import warnings
from types import SimpleNamespace

# Numba's optimiser changes no value, and would take most of the time.
os.environ["NUMBA_OPT"] = "0"

import inputs  # noqa: E402
import numba  # noqa: E402
import numba_cuda  # noqa: E402
import numpy as np  # noqa: E402
from numba.core import sigutils  # noqa: E402
from numba.core.registry import cpu_target  # noqa: E402
from numba.cuda import compiler, dispatcher, utils  # noqa: E402
from numba.cuda.core.typed_passes import NopythonTypeInference  # noqa: E402
from numba.cuda.descriptor import cuda_target  # noqa: E402
from numba.cuda.flags import CUDAFlags  # noqa: E402


class TypingOnly(compiler.CUDACompiler):
    """numba-cuda's own pipeline, up to the end of type inference."""

    def define_pipelines(self):
        (pipeline,) = super().define_pipelines()
        del pipeline.passes[[step for step, _ in pipeline.passes].index(NopythonTypeInference) + 1 :]
        pipeline.finalize()
        self.state.cr = self.state
        return [pipeline]


def cuda_types(function, signature):
    flags = CUDAFlags()
    flags.error_model, flags.compute_capability = "numpy", (9, 0)
    contexts = cuda_target.typing_context, cuda_target.target_context
    with utils.numba_target_override():
        state = compiler.compile_extra(*contexts, function, signature, None, flags, {}, pipeline_class=TypingOnly)
    return names(state.return_type)


def cuda_compiles(function, signature):
    # It asks the driver for a compute capability even when given one.
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
    try:
        compiler.compile_ptx(function, signature, device=True, cc=(9, 0), abi="numba")
    except Exception:
        return False
    return True


def names(result):
    return [str(numba.types.unliteral(element)).replace("bool", "boolean") for element in result]


def native_arguments(value):
    """A value as Numba's calling convention spells it."""
    if isinstance(value, np.ndarray):
        fields = 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        return [ctypes.c_int64(field) for field in fields]
    if value.dtype.kind == "c":
        return native_arguments(value.real) + native_arguments(value.imag)
    return [np.ctypeslib.as_ctypes_type(value.dtype)(value.item())]


def call_by_row(compiled, types, arguments):
    """Calls the machine code itself, as building Numba's wrapper for Python would take a third of the time."""
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    entry, error = ctypes.CFUNCTYPE(ctypes.c_int)(address), ctypes.c_void_p()
    results = np.zeros(inputs.ROWS, np.dtype([("", inputs.dtype_of(name)) for name in types], align=True))
    for index, row in enumerate(zip(*arguments)):
        result = ctypes.c_void_p(results[index:].ctypes.data)
        if entry(result, ctypes.byref(error), *(part for value in row for part in native_arguments(value))):
            raise RuntimeError("a generated program raised an exception")
    return [results[field].copy() for field in results.dtype.names]


def answer(program):
    """The types of the results, then their values and the final v and m. None for what an oracle cannot give."""
    function = inputs.function_of(program.source(), numba)
    signature, _ = sigutils.normalize_signature(f"({program.signature()})")
    jit = numba.njit(signature, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
    types = None
    try:
        types = cuda_types(function, signature)
        (compiled,) = jit(function).overloads.values()
    except Exception:
        return types, None
    if names(compiled.signature.return_type) != types:
        # numba-cuda types some programs that it then cannot compile, such as `/=` on integers.
        return (types if cuda_compiles(function, signature) else None), None
    arguments = inputs.arguments(program)
    return types, call_by_row(compiled, types, arguments) + arguments[3:]


def remember_calls(context):
    """Numba resolves each call afresh in every round of inference, though the answer depends on the types alone."""
    resolve, answers = context.resolve_function_type, {}

    def remembered(function, args, keywords):
        # A constant index reaches here as a Python slice, which has no hash.
        key = function, tuple(arg if isinstance(arg, numba.types.Type) else repr(arg) for arg in args), repr(keywords)
        if key not in answers:
            answers[key] = resolve(function, args, keywords)
        return answers[key]

    context.resolve_function_type = remembered


def fingerprint(program):
    question = numba.__version__, numba_cuda.__version__, program.signature(), program.source()
    return hashlib.sha256(
        repr(question).encode() + b"".join(map(np.ndarray.tobytes, inputs.arguments(program)))
    ).digest()


def main(path):
    warnings.simplefilter("ignore")
    gc.set_threshold(100_000)
    remember_calls(cuda_target.typing_context)
    remember_calls(cpu_target.typing_context)
    database = sqlite3.connect(path, timeout=60, isolation_level=None)
    database.executescript("pragma synchronous = off; create table if not exists answers (key primary key, answer)")
    while sys.stdin.buffer.peek(1):
        program = pickle.load(sys.stdin.buffer)
        key = fingerprint(program)
        row = database.execute("select answer from answers where key = ?", [key]).fetchone()
        if row is None:
            row = [pickle.dumps(answer(program))]
            database.execute("replace into answers values (?, ?)", [key, *row])
        sys.stdout.buffer.write(row[0])
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
