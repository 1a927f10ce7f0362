"""Errors that carry a sentence for the person who has to act on them."""


class JoinwatchError(Exception):
    """An expected failure. The message is one line that names the cause, and holds no secret."""


class InvalidInputError(JoinwatchError):
    """A flag, file or field is wrong."""


class UnavailableError(JoinwatchError):
    """The cluster or the store cannot be used right now."""


class InDoubtError(UnavailableError):
    """A change was sent and no answer came, so it may have been applied."""


class ForbiddenError(JoinwatchError):
    """The caller is known, and may not do this."""


class NotFoundError(JoinwatchError):
    """There is no such cluster, request, node or entry."""
