"""Pickles a kernel with the helpers and globals that it names, and with their source, which the other side may lack."""

from __future__ import annotations

import io
import marshal
import pickle
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from warpbook.kernel import source
from warpbook.kernel.dispatcher import CUDADispatcher
from warpbook.kernel.options import Options
from warpbook.types import Signature


def reduce(dispatcher: CUDADispatcher) -> tuple[Any, ...]:
    stream = io.BytesIO()
    _Pickler(stream).dump(dispatcher)
    return _load, (stream.getvalue(),)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        # One string for each file, so that it is written once.
        self._texts: dict[str, str] = {}

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CUDADispatcher):
            declared = obj._declared if obj._can_compile else obj._allowed
            return _dispatcher, (obj.py_func, obj._options, declared, obj.extensions)
        if isinstance(obj, CodeType) and (found := source.find(obj)):
            text = self._texts.setdefault(found.file.text, found.file.text)
            return _code, (marshal.dumps(obj), found.file.name, text, marshal.dumps(source.twin_of(obj)))
        return super().reducer_override(obj)


def _load(pickled: bytes) -> CUDADispatcher:
    dispatcher: CUDADispatcher = pickle.loads(pickled)
    dispatcher._compile_declared()
    return dispatcher


def _dispatcher(function: FunctionType, options: Options, declared: list[Signature], extensions: list[Any]) -> Any:
    """Compiles nothing: the globals of a function that calls itself are not all there yet."""
    dispatcher = CUDADispatcher(function, options, declared)
    dispatcher.extensions.extend(extensions)
    return dispatcher


def _code(marshalled: bytes, name: str, text: str, twin: bytes) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    source.attach(code, source.source_file(name, text), marshal.loads(twin))
    return code
