"""The daemon's socket: it takes the runs folder, and gives one reply to each request."""

import asyncio
import contextlib
import logging
import os
import signal
import uuid
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import filelock
import zmq
import zmq.asyncio

from acres_rl.daemon.supervisor import Supervisor
from acres_rl.protocol import codec, places, requests
from acres_rl.protocol.errors import AcresError
from acres_rl.protocol.launch import make_private_folder

REMEMBERED_CHANGES = 4096
LINGER_MS = 1000
# A client with IMMEDIATE set loses a reply that it has not read by the time its peer disconnects.
PARTING_S = 0.25
FOLDER_CHECK_S = 2.0

log = logging.getLogger(__name__)


def serve(runs: Path) -> None:
    """Serves until `shutdown`, SIGTERM or SIGINT, each of which checkpoints every run first."""
    socket_path = places.socket_path(runs)
    make_private_folder(places.daemon_folder(runs))
    make_private_folder(socket_path.parent)
    # The lock comes first: a second bind would silently take the socket's path.
    lock = filelock.FileLock(places.daemon_lock(runs))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        message = f"A daemon already owns {runs}. `acres ctl --shutdown` ends it."
        raise AcresError("already_owned", message) from None
    with lock, zmq.asyncio.Context() as context, context.socket(zmq.ROUTER) as router:
        router.setsockopt(zmq.MAXMSGSIZE, codec.MAX_REQUEST_BYTES)
        router.setsockopt(zmq.LINGER, LINGER_MS)
        router.bind(places.endpoint(runs))
        socket_path.chmod(0o600)
        log.info("Serving %s at %s", runs, places.endpoint(runs))
        asyncio.run(Server(router, runs).run())
    log.info("Shut down")


class Server:
    def __init__(self, router: zmq.asyncio.Socket, runs: Path) -> None:
        self._router, self._supervisor = router, Supervisor(runs)
        self._socket_path = places.socket_path(runs)
        self._lock_path = places.daemon_lock(runs)
        self._lock_file = self._lock_path.stat()
        self._boot = uuid.uuid4().hex
        self._changes: dict[str, asyncio.Task[bytes]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._ending = asyncio.Event()

    async def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._ending.set)
        self._spawn(self._receive())
        while self._owns_folder() and not self._ending.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), FOLDER_CHECK_S)
        # Where the folder has gone, another daemon may own its path by now, so nothing may be written.
        await self._supervisor.stop_all(now=not self._owns_folder())
        if self._owns_folder():
            self._socket_path.unlink(missing_ok=True)
        await asyncio.sleep(PARTING_S)

    def _owns_folder(self) -> bool:
        """A daemon whose runs folder is deleted could never be reached again, so it ends."""
        with contextlib.suppress(FileNotFoundError):
            return os.path.samestat(self._lock_path.stat(), self._lock_file)
        return False

    async def _receive(self) -> None:
        while True:
            frames = await self._router.recv_multipart(copy=False)
            self._spawn(self._handle([frame.bytes for frame in frames], _sender_of(frames[-1])))
            # A receive that is ready does not yield, so a flood would otherwise starve the handlers.
            await asyncio.sleep(0)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle(self, frames: list[bytes], peer: int | None) -> None:
        # A REQ socket puts an empty frame before its request, and expects it back.
        envelope = frames[: 2 if len(frames) > 2 and not frames[1] else 1]
        request_id, request = None, None
        try:
            request_id, fields = codec.open_request(frames[-1] if len(frames) == len(envelope) + 1 else b"")
            request = codec.decode_request(fields)
        except AcresError as error:
            reply = codec.encode_reply(request_id, self._boot, error)
        else:
            answer = self._once if isinstance(request, requests.Change) else self._reply
            reply = await answer(request_id, request, peer)
        if isinstance(request, requests.Shutdown):
            # From the reply on, a client must not take this daemon for one that it can still use.
            self._socket_path.unlink(missing_ok=True)
            self._ending.set()
        await self._router.send_multipart([*envelope, reply])

    def _once(self, request_id: str, request: requests.Request, peer: int | None) -> "asyncio.Task[bytes]":
        """A changing request that comes again gets the first one's reply."""
        if request_id not in self._changes:
            self._changes[request_id] = asyncio.create_task(self._reply(request_id, request, peer))
            if len(self._changes) > REMEMBERED_CHANGES:
                del self._changes[next(iter(self._changes))]
        return self._changes[request_id]

    async def _reply(self, request_id: str, request: requests.Request, peer: int | None) -> bytes:
        try:
            return codec.encode_reply(request_id, self._boot, await self._supervisor.answer(request, peer))
        except AcresError as error:
            return codec.encode_reply(request_id, self._boot, error)
        except Exception as error:
            log.exception("Failed to answer %s", type(request).__name__)
            fault = AcresError("failed", f"The daemon failed with {error!r}. Its log has the traceback.")
            return codec.encode_reply(request_id, self._boot, fault)


def _sender_of(frame: zmq.Frame) -> int | None:
    """On Linux, ZeroMQ gives an ipc peer's address as `localhost:uid:gid:pid`."""
    with contextlib.suppress(zmq.ZMQError, ValueError):
        return int(str(frame.get("Peer-Address")).rpartition(":")[2])
    return None
