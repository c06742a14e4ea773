"""Regions and pauses for Python programs that run under Tarry's scan.

    with tarry.region("assembly"):
        ...

    @tarry.region("solver")
    def solve(): ...
"""
import functools
import inspect
import os
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

if "t" in sys.abiflags:  # free-threaded: the module is not safe there, so annotations do nothing
    _tarry: Any = SimpleNamespace(**dict.fromkeys(("define", "begin", "end", "set_paused"), lambda *arguments: None))
else:
    import _tarry

__all__ = ["region", "pause", "resume"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class region:
    """A named part of the program, as a context manager or a decorator."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in @tarry.region("solver")')
        caller = sys._getframe(1)
        self._handle = _tarry.define(name.encode(errors="replace"), os.fsencode(caller.f_code.co_filename),
                                     caller.f_lineno)

    def __enter__(self) -> None:
        _tarry.begin(self._handle)

    def __exit__(self, *exception: object) -> None:
        _tarry.end(self._handle)

    def __call__(self, function: _Function) -> _Function:
        def plain(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def generator(*arguments: Any, **keywords: Any) -> Any:
            return (yield from _Resumptions(self, function(*arguments, **keywords)))

        async def coroutine(*arguments: Any, **keywords: Any) -> Any:
            return await _Resumptions(self, function(*arguments, **keywords))

        wrapper = (generator if inspect.isgeneratorfunction(function)
                   else coroutine if inspect.iscoroutinefunction(function) else plain)
        return cast(_Function, functools.wraps(function)(wrapper))


class _Resumptions:
    """Drives a generator or a coroutine, and is inside the region only while that runs."""

    def __init__(self, around: region, inner: Any) -> None:
        self._around, self._inner = around, inner

    def __iter__(self) -> Any:
        return self

    __await__ = __iter__

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: Any) -> Any:
        with self._around:
            return self._inner.send(value)

    def throw(self, *exception: Any) -> Any:
        with self._around:
            return self._inner.throw(*exception)

    def close(self) -> None:
        with self._around:
            self._inner.close()


def pause() -> None:
    """Stops recording on all threads of this process."""
    _tarry.set_paused(True)


def resume() -> None:
    """Records again."""
    _tarry.set_paused(False)
