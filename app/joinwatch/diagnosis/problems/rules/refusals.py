"""Calls that the API server refused, from its audit events. They leave no object behind."""

from datetime import timedelta

from joinwatch.diagnosis.problems.rule import rule
from joinwatch.diagnosis.problems.rules.names import rename
from joinwatch.diagnosis.problems.scene import Scene
from joinwatch.diagnosis.problems.subjects import sighted
from joinwatch.diagnosis.problems.wording import Step, advised, command, problem, program
from joinwatch.model.causes import Cause
from joinwatch.model.names import NODE_USER_PREFIX
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind
from joinwatch.model.sightings import SILENCE, Seen, Sighting, sighting_key
from joinwatch.model.text import counted
from joinwatch.model.value import rfc3339

# The API server holds events back for this long by default.
_BATCH_WAIT = timedelta(seconds=30)


def _goes_on(scene: Scene, sighting: Sighting) -> bool:
    """Neither fallen silent, nor followed by a success of the same caller."""
    if scene.passed(max(sighting.last_at, scene.attentive_since or sighting.last_at) + SILENCE):
        return False
    if sighting.user:
        success = scene.sightings.get(sighting_key(Seen.USER_GOT_IN, sighting.user))
    else:
        success = scene.sightings.get(sighting_key(Seen.ADDRESS_GOT_IN, address=sighting.address))
    return bool(sighting.name) or success is None or success.last_at < sighting.last_at


def _persists(scene: Scene, sighting: Sighting) -> bool:
    """A healthy join is refused a few times, and then gets in."""
    lasted = sighting.last_at - sighting.first_at + _BATCH_WAIT
    return _goes_on(scene, sighting) and lasted >= scene.grace and scene.overdue(sighting.first_at)


def _came_up(scene: Scene, name: str, sighting: Sighting) -> bool:
    """Whether this Node registered, or began to report again, as the refusals ended."""
    node = scene.view.nodes.get(name)
    if node is None:
        return False
    # The cluster's timestamps have no fraction of a second.
    ended = max(sighting.first_at, sighting.last_at - _BATCH_WAIT).replace(microsecond=0)
    back = node.is_ready and node.ready_since is not None and node.ready_since >= ended
    return node.created_at >= ended or back


def _calls(sighting: Sighting) -> str:
    return (
        f"The audit events show {counted(sighting.count, 'such call')}, the last at "
        f"{rfc3339(sighting.last_at)} from {sighting.address or 'an unknown address'}."
    )


def _refused(
    cause: Cause, node: str | None, sighting: Sighting, summary: str, step: Step, subject: str = ""
) -> Problem:
    claimed = bool(node) and not sighting.user
    evidence = (
        f'The API server said: "{sighting.message}"' if sighting.message else "",
        _calls(sighting),
        "The caller was not authenticated, so the name is only its claim." * claimed,
    )
    kind = None if cause is Cause.APPROVER_UNAVAILABLE else Kind.CLIENT
    return problem(
        cause,
        node,
        sighting.first_at,
        summary,
        evidence,
        step,
        kind=kind,
        subject=subject,
        claimed=claimed,
    )


def anonymous_calls(scene: Scene, node: str, address: str | None) -> str:
    """Evidence that ties a kubelet's errors to its waiting request."""
    sighting = scene.sightings.get(sighting_key(Seen.ANONYMOUS, name=node))
    if sighting is None and address:
        sighting = scene.sightings.get(sighting_key(Seen.ANONYMOUS, address=address))
    if sighting is None:
        return ""
    return (
        f"Meanwhile a caller that seems to be {node} is refused as system:anonymous (an "
        f"unauthenticated claim). That ends with the approval. {_calls(sighting)}"
    )


@rule(Cause.CLIENT_CERT_MISSING, sighted(Seen.ANONYMOUS))
def anonymous_kubelet(scene: Scene, sighting: Sighting) -> Problem | None:
    view, name = scene.view, sighting.name
    # A refused create names no Node. The calls beside it do, so it is evidence and no more.
    if not name or not _persists(scene, sighting):
        return None
    node, held = view.nodes.get(name), view.certificates.get((name, Kind.CLIENT))
    if (node and node.looks_alive) or _came_up(scene, name, sighting):
        return None
    if held and held.issued_at >= sighting.first_at.replace(microsecond=0):
        return None
    if any(request.is_bootstrap for request in view.requests.current_of_node(name)):
        return None
    summary = f"A caller that claims to be {name} is refused as system:anonymous."
    step = (
        "No client request waits in this name. Check the kubelet's bootstrap kubeconfig.",
        advised(scene, Cause.CLIENT_CERT_MISSING)[1],
    )
    return _refused(Cause.CLIENT_CERT_MISSING, name, sighting, summary, step)


def _nameless(scene: Scene, seen: Seen) -> list[Sighting]:
    """Callers known by address alone, unless other calls from there give a name."""
    calls = list(sighted(seen)(scene))
    named = {each.address for each in calls if each.name}
    return [each for each in calls if not each.name and each.address not in named]


def _unnamed_anonymous(scene: Scene) -> list[Sighting]:
    calls = _nameless(scene, Seen.ANONYMOUS)
    filers = {scene.filed_from(r.uid) for r in scene.view.requests.current()} if calls else set()
    return [each for each in calls if each.address not in filers]


@rule(Cause.CLIENT_CERT_MISSING, _unnamed_anonymous)
def anonymous_address(scene: Scene, sighting: Sighting) -> Problem | None:
    if not _persists(scene, sighting) or _holder_came_up(scene, sighting):
        return None
    summary = f"A caller at {sighting.address} tries to register a Node as system:anonymous."
    step = advised(scene, Cause.CLIENT_CERT_MISSING)
    return _refused(Cause.CLIENT_CERT_MISSING, None, sighting, summary, step, sighting.address)


def _holder_came_up(scene: Scene, sighting: Sighting) -> bool:
    return any(
        _came_up(scene, name, sighting) for name in scene.view.nodes.holding(sighting.address)
    )


@rule(Cause.NODE_NAME_MISMATCH, sighted(Seen.WRONG_NAME))
def registers_under_another_name(scene: Scene, sighting: Sighting) -> Problem | None:
    own, wanted = sighting.user.removeprefix(NODE_USER_PREFIX), sighting.name
    if not _goes_on(scene, sighting):
        return None
    if _came_up(scene, own, sighting) or _came_up(scene, wanted, sighting):
        return None
    summary = f"The kubelet's credential is for {own}, and it tries to register as {wanted}."
    step = rename(scene, own, wanted)
    return _refused(Cause.NODE_NAME_MISMATCH, own or wanted, sighting, summary, step)


@rule(Cause.NODE_LABELS_REJECTED, sighted(Seen.LABELS_REFUSED))
def labels_refused(scene: Scene, sighting: Sighting) -> Problem | None:
    name = sighting.user.removeprefix(NODE_USER_PREFIX)
    if not _goes_on(scene, sighting) or _came_up(scene, name, sighting):
        return None
    labels = sighting.message.rpartition("labels: ")[2]
    summary = f"{name} asks for labels that a kubelet may not set: {labels}."
    step = advised(scene, Cause.NODE_LABELS_REJECTED)
    return _refused(Cause.NODE_LABELS_REJECTED, name, sighting, summary, step)


def _unauthorized(scene: Scene) -> list[Sighting]:
    named = [each for each in sighted(Seen.UNAUTHORIZED)(scene) if each.name]
    return named + _nameless(scene, Seen.UNAUTHORIZED)


@rule(Cause.CREDENTIALS_REJECTED, _unauthorized)
def bare_401(scene: Scene, sighting: Sighting) -> Problem | None:
    if not _persists(scene, sighting) or _came_up(scene, sighting.name, sighting):
        return None
    if not sighting.name and _holder_came_up(scene, sighting):
        return None
    who = f"that claims to be {sighting.name}" if sighting.name else f"at {sighting.address}"
    return _refused(
        Cause.CREDENTIALS_REJECTED,
        sighting.name or None,
        sighting,
        f"A kubelet {who} gets 401 Unauthorized.",
        advised(scene, Cause.CREDENTIALS_REJECTED),
        "" if sighting.name else sighting.address,
    )


@rule(Cause.BOOTSTRAP_TOKEN_INVALID, sighted(Seen.TOKEN_REJECTED, Seen.DISCOVERY))
def token_not_accepted(scene: Scene, sighting: Sighting) -> Problem | None:
    polls = sighting.seen is Seen.DISCOVERY
    if not _persists(scene, sighting) or _holder_came_up(scene, sighting):
        return None
    # A healthy kubeadm join reads cluster-info twice.
    if polls and sighting.count < 5:
        return None
    summary = (
        f"kubeadm at {sighting.address} keeps reading cluster-info, as it does while that holds "
        "no signature for its token."
        if polls
        else f"A machine at {sighting.address} gets 401 when it asks for a certificate. "
        "Its bootstrap token has probably expired."
    )
    step = advised(scene, Cause.BOOTSTRAP_TOKEN_INVALID)
    return _refused(Cause.BOOTSTRAP_TOKEN_INVALID, None, sighting, summary, step, sighting.address)


@rule(Cause.BOOTSTRAP_RBAC_MISSING, sighted(Seen.FILING_FORBIDDEN))
def forbidden_to_file(scene: Scene, sighting: Sighting) -> Problem | None:
    if not _persists(scene, sighting):
        return None
    summary = f"{sighting.user} is forbidden to file a certificate request."
    step = advised(scene, Cause.BOOTSTRAP_RBAC_MISSING)
    return _refused(Cause.BOOTSTRAP_RBAC_MISSING, None, sighting, summary, step, sighting.user)


@rule(Cause.APPROVER_UNAVAILABLE, sighted(Seen.APPROVAL_FORBIDDEN))
def forbidden_to_approve(scene: Scene, sighting: Sighting) -> Problem | None:
    # A person who tries once without the right is not an approver that broke.
    is_program = sighting.user.startswith("system:serviceaccount:") or sighting.count > 2
    if not is_program or not _goes_on(scene, sighting) or not scene.overdue(sighting.first_at):
        return None
    summary = f"The approver {sighting.user} is forbidden to decide requests."
    rights = command([program(scene), "auth", "can-i", "--list", f"--as={sighting.user}"])
    step = (
        "Give it update on certificatesigningrequests/approval, and approve on the signer.",
        f"{rights} | grep certificates.k8s.io",
    )
    return _refused(Cause.APPROVER_UNAVAILABLE, None, sighting, summary, step, sighting.user)
