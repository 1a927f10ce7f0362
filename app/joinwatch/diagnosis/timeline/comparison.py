"""Tallies joins by pool or label. It keeps their durations, and not the joins."""

from collections import defaultdict
from statistics import median

from joinwatch.diagnosis.timeline.spans import p95, spans_of, until_ready, with_serving
from joinwatch.model.join_times import POOL, JoinGroup, Times
from joinwatch.model.nodes import Node
from joinwatch.model.timeline import Join, Span, Step

POOL_LABELS = (
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "hypershift.openshift.io/nodePool",
)


def group_of(by: str | None, join: Join, node: Node | None) -> str | None:
    labels = node.join_labels if node and by else {}
    if by != POOL:
        return labels.get(by or "")
    # Cluster API and OpenShift name the pool only on the Machine.
    return next(filter(None, (*map(labels.get, POOL_LABELS), join.pool, labels.get(POOL))), None)


class _Tally:
    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.failures = self.unfinished = self.inferred = 0

    def add(self, span: Span) -> None:
        if span.inferred:
            self.inferred += 1
        elif span.failed:
            self.failures += 1
        elif span.end is None:
            self.unfinished += 1
        else:
            self.seconds.append(span.seconds(span.end))

    def times(self) -> Times:
        taken = sorted(self.seconds)
        middle, high = (median(taken), p95(taken)) if taken else (None, None)
        return Times(len(taken), self.failures, self.unfinished, self.inferred, middle, high)


class Comparison:
    def __init__(self) -> None:
        # The step None stands for the whole join.
        self._tallies: dict[str | None, dict[Step | None, _Tally]] = defaultdict(
            lambda: defaultdict(_Tally)
        )
        self._served: dict[str | None, _Tally] = defaultdict(_Tally)

    def add(self, group: str | None, join: Join) -> None:
        spans, tallies = spans_of(join), self._tallies[group]
        for span in spans:
            tallies[span.step].add(span)
        ready = until_ready(join)
        tallies[None].add(ready)
        self._served[group].add(with_serving(join, ready))

    def names(self) -> list[str | None]:
        return list(self._tallies)

    def group(self, name: str | None) -> JoinGroup:
        tallies = self._tallies[name]
        whole = tallies[None].times()
        attempts = whole.joins + whole.failures + whole.unfinished + whole.inferred
        steps = {step: tallies[step].times() for step in Step if step in tallies}
        return JoinGroup(name, attempts, whole, steps, self._served[name].times())
