"""Why a call to a node failed. Cheap to import: nothing here dials."""

import enum
import re

from .. import errors


class Cause(enum.Enum):
    """Why no connection was made."""

    UNREACHABLE = enum.auto()
    NODE_CONFIGURED = enum.auto()  # we came without a certificate
    NODE_IN_MAINTENANCE = enum.auto()  # we came with one
    UNTRUSTED_BY_ENDPOINT = enum.auto()  # it is in maintenance mode, or has another CA
    CERTIFICATE_EXPIRED = enum.auto()  # ours or the node's; also one that is not valid yet
    CERTIFICATE_REJECTED = enum.auto()
    WRONG_CA = enum.auto()
    WRONG_NAME = enum.auto()
    FINGERPRINT_MISMATCH = enum.auto()
    NOT_TALOS = enum.auto()


class Code(enum.IntEnum):
    """gRPC's status codes."""

    OK = 0
    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16


class ApiError(errors.TalmError):
    """A call to a node failed. `sent` is false only if the request is known not to have reached it."""

    sent = True

    def __init__(self, node: str, message: str, *, hint: str | None = None) -> None:
        super().__init__(f"{node}: {message}", hint=hint)
        self.node = node


class ConnectError(ApiError):
    """No endpoint led to the node, and nothing was sent."""

    sent = False
    of_endpoint = False  # the cause lies with an endpoint that was to forward, and says nothing of the node

    def __init__(self, node: str, cause: Cause, message: str, *, hint: str | None = None) -> None:
        super().__init__(node, message, hint=hint)
        self.cause = cause

    @property
    def is_outside_cluster(self) -> bool:
        """Whether the node itself was reached, and runs no config of this cluster."""
        return self.cause in (Cause.NODE_IN_MAINTENANCE, Cause.UNTRUSTED_BY_ENDPOINT) and not self.of_endpoint


class NoReplyError(ApiError):
    """The request left and no answer came, so the node may or may not have acted on it."""

    def __init__(self, node: str, call: str, reason: str, *, timed_out: bool = False) -> None:
        super().__init__(
            node,
            f"no reply to {call}: {reason}",
            hint="the request may have arrived; `talm-py status` shows the node's state",
        )
        self.timed_out = timed_out


class BadReplyError(ApiError):
    """The answer was too large, or not what the call returns."""


class StatusError(ApiError):
    """The node answered with an error. `raw` is its text as sent, and may hold secrets."""

    def __init__(self, node: str, call: str, code: Code, raw: str, *, hint: str | None = None) -> None:
        name = code.name.lower().replace("_", " ")
        text = scrub(raw)
        super().__init__(node, f"{call} failed ({name})" + (f": {text}" if text else ""), hint=hint)
        self.code = code
        self.raw = raw

    @property
    def lacks_role(self) -> bool:
        """Whether the node turned us down for our certificate's role."""
        return self.code is Code.PERMISSION_DENIED and "is not supported" not in self.raw


class UnknownResourceError(ApiError):
    """A name fits no resource type of the node, or several."""


def is_silence(error: object) -> bool:
    """Tell whether an error says that a node gave no answer, as opposed to a wrong one or a refusal."""
    return isinstance(error, NoReplyError) or (
        isinstance(error, ConnectError) and error.cause is Cause.UNREACHABLE
    )


_DIFF = re.compile(r"(?:^|\s)(?:config )?diff:|^--- |^@@ ", re.MULTILINE | re.IGNORECASE)
_QUOTED_YAML = re.compile(r"^([ -]*[\w./-]+:)(?: .*)?$", re.MULTILINE)
_SECRET_SHAPED = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|[\w+/-]{43}=+|[A-Za-z0-9+/]{60,}")
_QUOTED_VALUE = re.compile(r"(!!\w+) `[^`]*`")


def scrub(text: str) -> str:
    """Remove from a node's error the pieces of config that Talos quotes in it."""
    text = _DIFF.split(text, maxsplit=1)[0]
    head, marker, excerpt = text.partition("unknown keys found during decoding:")
    if marker:
        text = "\n".join([head + marker, *_QUOTED_YAML.findall(excerpt)])
    return _SECRET_SHAPED.sub("***", _QUOTED_VALUE.sub(r"\1 ***", text)).strip()
