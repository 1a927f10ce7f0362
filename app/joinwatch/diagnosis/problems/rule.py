"""What a rule is."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from joinwatch.diagnosis.problems.scene import Scene
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.sources import NODES, REQUESTS, Role
from joinwatch.model.value import Value

T = TypeVar("T")

CORE = (NODES, REQUESTS)
WITH_MACHINES = (*CORE, Role.MACHINES)


class Rule(Value, frozen=True):
    """Asked about one subject at a time, so that a pass can pause and one crash costs little."""

    name: str
    cause: Cause
    subjects: Callable[[Scene], Iterable[Any]]
    check: Callable[[Scene, Any], Problem | None]
    # Names or roles of the sources without which it must not judge.
    needs: tuple[str, ...]
    # How long such a source must have been back first.
    settle_seconds: float


def rule(
    cause: Cause,
    subjects: Callable[[Scene], Iterable[T]],
    needs: tuple[str, ...] = CORE,
    settle_seconds: float = 0,
) -> Callable[[Callable[[Scene, T], Problem | None]], Rule]:
    return lambda check: Rule(check.__name__, cause, subjects, check, needs, settle_seconds)
