"""A lock on an open file, which ends when the file is closed or the process dies."""

import sys

if sys.platform == "win32":
    import msvcrt

    def lock_now(handle: int) -> None:
        """Raises BlockingIOError if somebody else holds it."""
        try:
            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            raise BlockingIOError from None

else:
    import fcntl

    def lock_now(handle: int) -> None:
        """Raises BlockingIOError if somebody else holds it."""
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
