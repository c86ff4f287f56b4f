"""How a simulated node says no."""

from ..api import failures

Code = failures.Code


class Refusal(Exception):
    """Becomes the call's gRPC status."""

    def __init__(self, code: Code, text: str) -> None:
        super().__init__(text)
        self.code = code
        self.text = text


class Hang(Exception):
    """The call is never answered, and lasts until the client gives up."""
