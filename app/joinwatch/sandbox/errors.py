"""What can go wrong in the sandbox."""

from joinwatch.model.errors import UnavailableError


class SandboxError(UnavailableError):
    """The sandbox cannot be installed or started, or did not do something in time."""


class ApiError(SandboxError):
    """The sandbox's API server refused a call."""

    def __init__(self, method: str, path: str, status: int, message: str) -> None:
        super().__init__(f"{method} {path} was answered with {status}: {message}")
        self.status = status
        self.message = message
