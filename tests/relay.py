"""A slow link between a client and the daemon, which also notes what the daemon answers."""

import random
import threading
import time
from collections import deque

import msgpack
import zmq


class Relay:
    """Delays each message by up to `delay_s`, each way, in order. The daemon takes it for the client."""

    def __init__(self, daemon, endpoint, delay_s):
        self.endpoint, self.requests, self.frames = endpoint, [], []
        self._daemon, self._delay_s, self._random = daemon, delay_s, random.Random(0)
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._thread.join()

    def _run(self):
        with zmq.Context() as context, context.socket(zmq.ROUTER) as near, context.socket(zmq.DEALER) as far:
            near.linger = far.linger = 0
            near.bind(self.endpoint)
            far.connect(self._daemon)
            senders, queues = {}, {near: deque(), far: deque()}
            while not self._ending.is_set():
                ready, _, _ = zmq.select([near, far], [], [], 0.005)
                due_at = time.monotonic() + self._random.uniform(0, self._delay_s)
                if near in ready:
                    sender, message = near.recv_multipart()
                    self.requests.append(request := msgpack.unpackb(message))
                    senders[request["id"]] = sender
                    queues[far].append((due_at, [message]))
                if far in ready:
                    reply = msgpack.unpackb(message := far.recv())
                    if "frame" in reply.get("result", {}):
                        self.frames.append(reply["result"]["frame"])
                    queues[near].append((due_at, [senders.pop(reply["id"]), message]))
                for socket, queue in queues.items():
                    while queue and queue[0][0] <= time.monotonic():
                        socket.send_multipart(queue.popleft()[1])
