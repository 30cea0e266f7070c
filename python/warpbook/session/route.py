"""Where output goes, and the JSON that it travels as."""

from __future__ import annotations

import base64
import json
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from datetime import date
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpbook._native import Frontend

_inherited: ContextVar[Frontend] = ContextVar("frontend")
_latest: Frontend | None = None


def current() -> Frontend | None:
    """An asyncio task writes to the cell that started it, and a thread to the latest cell."""
    return _latest and _inherited.get(_latest)


def direct_to(frontend: Frontend) -> None:
    global _latest
    _latest = frontend
    _inherited.set(frontend)


def disconnect() -> None:
    global _latest
    _latest = None


# A forked child has none of the front end's threads, but what it writes to its descriptors still arrives.
os.register_at_fork(after_in_child=disconnect)


def to_json(value: object) -> str:
    """JSON as Jupyter's clients take it: bytes in base64, dates in ISO form, and NaN as text."""
    try:
        return _encoder.encode(value)
    except (TypeError, ValueError):
        return _encoder.encode(_with_text_for_the_rest(value))


def _convert(value: Any) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode("ascii")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to the front end as JSON")


def _with_text_for_the_rest(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): _with_text_for_the_rest(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_text_for_the_rest(item) for item in value]
    return _with_text_for_the_rest(_convert(value))


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_convert, separators=(",", ":"))
