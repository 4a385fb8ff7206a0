"""Hands a kernel's outcome to Python without running any Python code.

Numba unpickles a class and calls it for each array and named tuple. A Ctrl-C that came while the kernel ran is raised
in that code, where nothing checks for an error, and the interpreter crashes.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, pythonapi

API: Any = pythonapi.PythonAPI
UNPICKLE, HAND_OVER, BOX = API.unserialize, API.from_native_return, API.from_native_value


def call_api(api: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return api.builder.call(cgutils.get_or_insert_function(api.module, signature, name), values)


def unpickled_once(api: Any, pickled: Any) -> Any:
    if not isinstance(pickled, ir.GlobalVariable):  # an error, which is made as the kernel runs
        return UNPICKLE(api, pickled)
    builder, name = api.builder, f"{pickled.name}.object"
    if (known := api.module.globals.get(name)) is None:
        known = ir.GlobalVariable(api.module, api.pyobj, name)
        known.linkage, known.initializer = "internal", api.get_null_object()
    with builder.if_then(cgutils.is_null(builder, builder.load(known)), likely=False):
        builder.store(UNPICKLE(api, pickled), known)
    api.incref(builder.load(known))
    return builder.load(known)


def boxed(api: Any, kind: Any, value: Any, manager: Any = None) -> Any:
    if not isinstance(kind, types.BaseNamedTuple):
        return BOX(api, kind, value, manager)
    members: Any = kind
    named = api.unserialize(api.serialize_object(members.instance_class))
    made = call_api(api, "PyType_GenericAlloc", api.pyobj, named, api.py_ssize_t(len(members)))
    for index, member in enumerate(members):
        api.tuple_setitem(made, index, boxed(api, member, api.builder.extract_value(value, index), manager))
    api.decref(named)
    return made


def unless_interrupted(api: Any, kind: Any, value: Any, manager: Any) -> Any:
    """A kernel's first outcome still needs its classes unpickled, so a waiting signal is raised before that."""
    builder = api.builder
    with builder.if_then(cgutils.is_not_null(builder, call_api(api, "PyErr_CheckSignals", ir.IntType(32)))):
        if api.context.enable_nrt:
            api.context.nrt.decref(builder, kind, value)
        builder.ret(api.get_null_object())
    return HAND_OVER(api, kind, value, manager)


@contextlib.contextmanager
def safe_boxing() -> Iterator[None]:
    """For what is compiled in the block. Numba's lock keeps other threads from compiling meanwhile."""
    before = API.unserialize, API.from_native_return, API.from_native_value
    API.unserialize, API.from_native_return, API.from_native_value = unpickled_once, unless_interrupted, boxed
    try:
        yield
    finally:
        API.unserialize, API.from_native_return, API.from_native_value = before
