"""The one error that users see, on the wire and on the command line."""

from typing import Literal

ErrorCode = Literal[
    "bad_request",
    "bad_input",
    "no_such_run",
    "no_such_lease",
    "already_owned",
    "wrong_state",
    "failed",
    "no_daemon",
    "timeout",
]


class AcresError(Exception):
    """A fault with a code for programs, and a message that names the cause and the cure."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def bad_input(message: str) -> AcresError:
    return AcresError("bad_input", message)
