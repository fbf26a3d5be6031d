"""What the daemon and its clients share: messages, settings and the Python client."""

from acres_rl.protocol.client import Client
from acres_rl.protocol.errors import AcresError

__all__ = ["AcresError", "Client"]
