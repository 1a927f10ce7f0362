"""What rules are asked about."""

from collections.abc import Callable, Iterable

from joinwatch.diagnosis.problems.scene import Scene, Wait
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, NodeCertificate
from joinwatch.model.sightings import Seen, Sighting


def once(_: Scene) -> Iterable[None]:
    return (None,)


def nodes(scene: Scene) -> Iterable[Node]:
    return scene.view.nodes


def certificates(scene: Scene) -> Iterable[NodeCertificate]:
    return scene.view.certificates.values()


def unissued(scene: Scene) -> Iterable[tuple[str, Kind]]:
    return scene.unissued


def waits(scene: Scene) -> Iterable[Wait]:
    return scene.waits.values()


def first_waits(scene: Scene) -> Iterable[Wait]:
    return (wait for wait in scene.waits.values() if wait.request.is_bootstrap)


def serving_waits(scene: Scene) -> Iterable[tuple[Wait, Node]]:
    """With no Node, a serving request is a removed node's leftover."""
    for (name, kind), wait in scene.waits.items():
        if kind is Kind.SERVING and (node := scene.view.nodes.get(name)):
            yield wait, node


def sighted(*kinds: Seen) -> Callable[[Scene], Iterable[Sighting]]:
    return lambda scene: (each for each in scene.sightings.values() if each.seen in kinds)
