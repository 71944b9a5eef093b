"""A connection to the user's Dask cluster that gives up, with the reason, where Dask would wait."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from sysconfig import get_python_version
from typing import Any

from distributed import Client, KilledWorker

import parsimon

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 10  # enough for a nanny to replace a worker that died
_SILENT_SECONDS = 20  # A scheduler does not answer while it takes in a large graph.
_POLL_SECONDS = 0.5

# A function of the standard library fetches it, since a node may be unable to unpickle ours.
_VERSION = "parsimon:__version__"


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Work inside runs on that scheduler. A cluster that cannot do it raises ValueError."""
    logging.disable()  # Dask and asyncio log a traceback for each fault, some of them at exit.
    try:
        client = _WatchedClient(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    watch = _Watch(client, address)
    try:
        with client.as_current():
            client.sync(watch.start)
            client.watch = watch
            yield
    except Exception as error:
        client.watch = None
        if fault := client.sync(watch.explain, error):
            raise ValueError(fault) from None
        raise
    finally:
        client.loop.add_callback(watch.stop)
        with suppress(TimeoutError):
            client.close(timeout=_CONNECT_SECONDS)


class _WatchedClient(Client):
    """Every call that blocks goes through `sync`, which here also ends when the watch does."""

    watch: _Watch | None = None

    def sync(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.watch is None or self.asynchronous:
            return super().sync(func, *args, **kwargs)
        return super().sync(self.watch.race, func, *args, **kwargs)


class _ClusterError(ValueError):
    """The cluster cannot go on."""


class _Watch:
    """Checks of the cluster's health. They all run on the client's event loop."""

    def __init__(self, client: Client, address: str) -> None:
        self._client = client
        self._address = address
        self._lost = f"The connection to the scheduler at {address} was lost."
        self._sound_workers: set[str] = set()
        self._last_had_workers = time.monotonic()
        self._task: asyncio.Task[str] | None = None

    async def start(self) -> None:
        """Wait for a worker, check every node, and go on checking in the background."""
        async with asyncio.timeout(_SILENT_SECONDS):
            await _check_node(f"The scheduler at {self._address}", self._client.run_on_scheduler)
        while not await self._check():
            await asyncio.sleep(_POLL_SECONDS)
        self._task = asyncio.create_task(self._first_fault())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def race(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """The result of a call to the cluster, unless a fault is found first."""
        assert self._task
        call = asyncio.ensure_future(func(*args, **kwargs))
        await asyncio.wait([call, self._task], return_when=asyncio.FIRST_COMPLETED)
        if call.done():
            return call.result()
        call.cancel()
        raise _ClusterError(self._task.result())

    async def explain(self, error: Exception) -> str | None:
        """What is wrong with the cluster, if that is why the work failed."""
        if isinstance(error, _ClusterError):
            return str(error)
        if isinstance(error, KilledWorker):
            return (
                f"Workers of the scheduler at {self._address} keep dying on one piece of the "
                "table. They may need more memory; see their logs."
            )
        try:
            await self._check()
        except _ClusterError as fault:
            return str(fault)
        return self._lost if isinstance(error, CancelledError | TimeoutError) else None

    async def _first_fault(self) -> str:
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                await self._check()
        except _ClusterError as fault:
            return str(fault)

    async def _check(self) -> bool:
        """Whether there is a worker now. Those that have joined since the last time are checked."""
        if self._client.status != "running":
            raise _ClusterError(self._lost)
        try:
            async with asyncio.timeout(_SILENT_SECONDS):
                workers = await self._client.nthreads()
        except OSError, RuntimeError:  # The second comes from a client that has closed meanwhile.
            raise _ClusterError(self._lost) from None
        if workers:
            self._last_had_workers = time.monotonic()
        elif time.monotonic() - self._last_had_workers > _WORKER_SECONDS:
            raise _ClusterError(f"The scheduler at {self._address} has no workers.")
        await asyncio.gather(*map(self._check_worker, workers.keys() - self._sound_workers))
        return bool(workers)

    async def _check_worker(self, worker: str) -> None:
        async def run(function: Callable[..., str], *args: str) -> str:
            return (await self._client.run(function, *args, workers=[worker]))[worker]

        # One that is busy, or has just left, is asked again the next time.
        with suppress(OSError, RuntimeError, KeyError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                await _check_node(f"The worker at {worker}", run)
            self._sound_workers.add(worker)


async def _check_node(name: str, run: Callable[..., Any]) -> None:
    """Tasks travel as pickled code, so the scheduler and the workers need our versions."""
    ours = f"parsimon {parsimon.__version__} on Python {get_python_version()}"
    try:
        version = await run(resolve_name, _VERSION)
    except ImportError, AttributeError:
        raise _ClusterError(f"{name} cannot import parsimon; install {ours} there.") from None
    theirs = f"parsimon {version} on Python {await run(get_python_version)}"
    if theirs != ours:
        raise _ClusterError(f"{name} has {theirs}; it needs {ours}, as here.")
