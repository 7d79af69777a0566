"""Lets CPython run, and mypy check, the functions that MicroPython compiles to machine code."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, TypeAlias

    micropython: Any
    ptr8: TypeAlias = Any
    ptr16: TypeAlias = Any
else:
    # MicroPython's compiler knows these names by their spelling, whatever they are bound to.
    ptr8 = ptr16 = lambda buffer: buffer

    class micropython:
        native = viper = staticmethod(lambda function: function)
