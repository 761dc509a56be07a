"""Awaitable work. Threads plan, compile, run and wait, so that the event loop never does.

They are Python's own threads, and the pool behind C++'s Future is never started from here: a step
may be Python code, which a foreign thread cannot safely run while the interpreter exits.
"""

import atexit
import contextvars
import math
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeAlias

from weft import _core
from weft._autocast import autocast, current_autocast
from weft._core import Array
from weft._foreign import Crossing, map_nested

Pending: TypeAlias = Coroutine[Any, Any, Any]

_MAX_WORKERS = 32  # They mostly wait for a device, so there may be more of them than cores.
_PATIENCE_AT_EXIT = 2.0


class _Workers:
    """Unlike a ThreadPoolExecutor's, these threads cannot keep the process from ending."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._threads = 0

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        context = contextvars.copy_context()
        with self._changed:
            if self._threads < _MAX_WORKERS:
                self._add_thread()
            self._queue.append((future, lambda: context.run(work)))
        return future

    def _add_thread(self) -> None:
        """If the system has none to give, the work waits for one of those that are running."""
        try:
            threading.Thread(target=self._serve, name="weft", daemon=True).start()
        except RuntimeError as error:
            if self._threads == 0:
                raise MemoryError(
                    f"no thread could start: {error}. Free memory, or raise the limit on threads."
                ) from error
        else:
            self._threads += 1

    def _serve(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._changed:
            if not self._queue:
                self._threads -= 1
                self._changed.notify_all()
                return False
            future, work = self._queue.popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except StopIteration as error:  # An asyncio future cannot hold one.
                future.set_exception(RuntimeError(f"a step raised {error!r}."))
            except BaseException as error:
                future.set_exception(error)
        return True

    def stop(self) -> None:
        with self._changed:
            self._queue.clear()
            self._changed.wait_for(lambda: self._threads == 0, _PATIENCE_AT_EXIT)


_workers = _Workers()
atexit.register(_workers.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.reset)


def run_async(name: str, work: Callable[[], Any], timeout: float | None) -> Pending:
    """Starts `work` once it is awaited. Its thread holds all that it uses until it ends."""
    seconds: Any = _core.default_timeout() if timeout is None else timeout
    if not isinstance(seconds, numbers.Real):
        raise TypeError(f"{name}: the timeout is a {type(seconds).__name__}. Give it in seconds.")
    if not float(seconds) >= 0:
        raise ValueError(f"{name}: the timeout is {seconds} s. Give 0 or more, or math.inf.")
    return _await(name, autocast(current_autocast.get())(work), float(seconds))


async def _await(name: str, work: Callable[[], Any], seconds: float) -> Any:
    import asyncio  # noqa: PLC0415 (it is slow to import, and whoever awaits has done so)

    started = _workers.submit(work)
    future = asyncio.wrap_future(started)
    try:
        await asyncio.wait([future], timeout=None if math.isinf(seconds) else seconds)
        if not future.done():
            raise TimeoutError(f"{name}: no result after {seconds:g} s. Pass a longer timeout.")
        return future.result()
    finally:
        started.cancel()
        future.cancel()


def computed(nest: Any) -> Any:
    """`nest`, once the devices have computed its arrays."""
    leaves: list[Any] = []
    map_nested(leaves.append, nest)
    arrays = [leaf for leaf in leaves if isinstance(leaf, Array)]
    _core.eval(arrays)
    for array in arrays:
        array.device.synchronize()
    return nest


def read_async(arrays: Any, /, *, timeout: float | None = None) -> Pending:
    """Awaits an array, or tuples, lists and dicts of them, as NumPy arrays.

    After `timeout` seconds, by default `default_timeout()`, it raises TimeoutError.
    """
    crossing = Crossing("read_async", arrays)

    def read() -> Any:
        nest = computed(crossing.arguments())
        return map_nested(lambda x: x.__array__() if isinstance(x, Array) else x, nest)

    return run_async("read_async", read, timeout)
