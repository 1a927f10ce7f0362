"""Answers one admission review. All that it changes is to mark an expected join as used."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto

import structlog
from msgspec.structs import replace

from joinwatch.aio import until
from joinwatch.checks import gate as rules
from joinwatch.checks.audit import audit, screened
from joinwatch.checks.expected_join import expectation_for, used_by
from joinwatch.cluster import operations
from joinwatch.cluster.client import Client, ClusterError
from joinwatch.model.audit import Audit, AuditTiming, Verdict
from joinwatch.model.decisions import intent_of
from joinwatch.model.declarations import Expectation
from joinwatch.model.errors import UnavailableError
from joinwatch.model.gate import COPIED_INTENT, GateMode, GateNote, Reply, Review, Ruling
from joinwatch.model.ledger import Action, Entry, EntryFilter, Outcome, evidence_as
from joinwatch.model.names import canonical_dns
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Request
from joinwatch.model.sources import NODES, REQUESTS
from joinwatch.model.text import printable
from joinwatch.model.value import Value, now
from joinwatch.store.database import StoreError
from joinwatch.store.ledger import Ledger
from joinwatch.view.cluster import ClusterView
from joinwatch.view.evidence import gather_with_node
from joinwatch.workflows.decisions.declarations import Declarations
from joinwatch.workflows.gate.trouble import dns_trouble, inventory_trouble, own_trouble
from joinwatch.workflows.history.recorder import StoreStatus
from joinwatch.workflows.ingest.dns import Resolver

log = structlog.get_logger()

# A review waits for three and a half steps at most, which must end within the webhook's timeout.
STEP_SECONDS = 2.0
_WATCH_LAG_SECONDS = 0.25
_INTENTS_READ = 500
_USE_NOT_STORED = (
    "This request matches an expected join, and joinwatch cannot record its one use just now. "
    "Try again."
)


class Claim(Enum):
    """What it means that a condition names an intent."""

    NOTHING = auto()
    OURS = auto()
    # We made that intent for this request, to be sent as another user.
    COPIED = auto()


class Judgement(Value, frozen=True):
    reply: Reply
    request: Request
    audit: Audit
    note: GateNote
    # The expected join that the request matches.
    matched: Expectation | None


class _Intent(Value, frozen=True):
    sent_as: str | None = None


class Judge:
    def __init__(
        self,
        view: ClusterView,
        client: Client,
        ledger: Ledger,
        resolver: Resolver,
        declarations: Declarations,
        store_status: Callable[[], StoreStatus],
    ) -> None:
        self._view = view
        self._client = client
        self._ledger = ledger
        self._resolver = resolver
        self._declarations = declarations
        self._store_status = store_status

    async def claim_of(self, review: Review) -> Claim:
        """Anyone can copy our condition, so it counts only with an open intent in the ledger."""
        intent_id = intent_of(review.approval)
        if intent_id is None or review.request is None or self._store_status().error:
            return Claim.NOTHING
        try:
            async with asyncio.timeout(STEP_SECONDS):
                still_open = await self._ledger.open_intent(intent_id)
                intent = still_open or await self._concluded(intent_id, review.request)
        except (StoreError, TimeoutError):
            log.warning("the gate cannot look up an intent", request=review.request.name)
            return Claim.NOTHING
        if intent is None or intent.csr_uid != review.request.uid:
            return Claim.NOTHING
        evidence = evidence_as(_Intent, intent.evidence)
        if evidence is None or intent.action not in (Action.APPROVE, Action.OVERRIDE):
            return Claim.NOTHING
        if evidence.sent_as not in (None, review.caller.name):
            return Claim.COPIED
        return Claim.OURS if still_open else Claim.NOTHING

    async def _concluded(self, intent_id: str, request: Request) -> Entry | None:
        where = EntryFilter(csr_uid=request.uid, outcome=Outcome.INTENT)
        intents = await self._ledger.entries(where, _INTENTS_READ, newest_first=True)
        return next((each for each in intents if each.intent_id == intent_id), None)

    async def judge(
        self, review: Review, claim: Claim, mode: GateMode, fail_closed: bool, link: str
    ) -> Judgement:
        """For someone else's approval. `link` leads to the request's page."""
        assert review.request is not None
        node = await self._read_again(review.request)
        judged = self._weigh(review, node, claim, mode, fail_closed, link)
        with suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(STEP_SECONDS / 2):
                while not review.dry_run and not await self._use_expectation(judged):
                    judged = self._weigh(review, node, claim, mode, fail_closed, link)
                if not self._store_status().error:
                    return judged
        if fail_closed and mode is GateMode.STRICT and _would_use_expectation(judged):
            return replace(judged, reply=Reply(Ruling.REFUSE, f"{_USE_NOT_STORED} See {link}"))
        return judged

    def _weigh(
        self,
        review: Review,
        node: Node | None,
        claim: Claim,
        mode: GateMode,
        fail_closed: bool,
        link: str,
    ) -> Judgement:
        assert review.request is not None
        view, request = self._view, review.request
        if view.requests.get(request.uid) is None:
            request = screened(request, gather_with_node(view, request, node))
        request = view.remembered(request)
        evidence = gather_with_node(view, request, node)
        found = audit(request, evidence).made(AuditTiming.AT_THE_TIME, now())
        trouble = own_trouble(view, self._store_status())
        if not trouble and not rules.holds_without_inventory(found, evidence):
            trouble = inventory_trouble(view)
        if not trouble and rules.lacks_only_dns(found, evidence):
            trouble = dns_trouble(request)
        copied = claim is Claim.COPIED
        may_be_trusted = review.caller.name in view.policy.unreadable_approvers and not copied
        trusted = may_be_trusted and rules.is_only_unreadable(request, found)
        ruling = rules.ruling(
            GateMode.WARN if trusted else mode,
            Verdict.BLOCKED if copied else found.verdict,
            fresh=trouble is None,
            certain=copied or rules.is_certainly_blocked(request, evidence, found),
            fail_closed=fail_closed,
        )
        note = GateNote(True, mode, review.caller.groups, trouble, trusted, copied_intent=copied)
        reply = Reply(ruling, _message(ruling, found, note, link))
        return Judgement(reply, request, found, note, expectation_for(request, evidence))

    async def _use_expectation(self, judged: Judgement) -> bool:
        """False if the stored one has changed since the audit, which must then be made again.

        Waiting for the watch to show the approval would let a second request use it meanwhile.
        """
        held, request = judged.matched, judged.request
        if held is None or judged.reply.ruling is Ruling.REFUSE or self._store_status().error:
            return True
        used = used_by(request, held)
        if used == held or not await self._really_waits(request):
            return True
        stored = await self._declarations.change(
            Expectation, held.key, lambda old: (used if old == held else old, None)
        )
        return stored == used

    async def _really_waits(self, request: Request) -> bool:
        """Whoever has the gate's token can make up a request, and that must use up nothing."""
        real = self._view.requests.get(request.uid)
        if real is None and (fetched := await operations.read_request(self._client, request.name)):
            real = fetched.request
        return real is not None and real.waiting and _identity(real) == _identity(request)

    async def _read_again(self, request: Request) -> Node | None:
        """An approver can be quicker than our watches, and a new Node changes the verdict."""
        view = self._view
        if view.is_live(REQUESTS):
            await until(lambda: view.requests.get(request.uid), _WATCH_LAG_SECONDS)
        await self._look_up(request)
        if not self._declarations.surely_current:
            both = self._read_node(request), self._read_declarations(request)
            return (await asyncio.gather(*both))[0]
        return await self._read_node(request)

    async def _read_node(self, request: Request) -> Node | None:
        view = self._view
        if request.node and view.is_live(NODES):
            with suppress(ClusterError, TimeoutError):
                async with asyncio.timeout(STEP_SECONDS / 2):
                    return await operations.read_node(self._client, request.node)
        return view.nodes.get(request.node or "")

    async def _look_up(self, request: Request) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(STEP_SECONDS / 2):
                await self._resolver.refresh_for(request)

    async def _read_declarations(self, request: Request) -> None:
        """Another replica may have taken a quarantine or an expected join a moment ago."""
        if request.node and not self._store_status().error:
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(STEP_SECONDS / 2):
                    await self._declarations.reload_name(canonical_dns(request.node))


def _would_use_expectation(judged: Judgement) -> bool:
    held, allowed = judged.matched, judged.reply.ruling is not Ruling.REFUSE
    return allowed and held is not None and used_by(judged.request, held) != held


def _identity(request: Request) -> object:
    return (
        request.uid,
        request.name,
        request.created_at,
        request.signer,
        request.requestor,
        request.content,
    )


def _message(ruling: Ruling, found: Audit, note: GateNote, link: str) -> str:
    if ruling is Ruling.ALLOW:
        return ""
    if note.copied_intent:
        return f"{COPIED_INTENT} Approve it with a message of your own. See {link}"
    finding = printable(rules.finding_of(found), 1000)
    if ruling is Ruling.REFUSE and found.verdict is Verdict.BLOCKED:
        return f"joinwatch blocks this request: {finding} See {link}"
    if ruling is Ruling.REFUSE:
        return f"This request needs review: {finding} To override that, give a reason at {link}"
    if note.trusted:
        because = "the policy trusts this approver with requests that it cannot read"
    else:
        because = note.trouble or f"the gate's mode is {note.mode}"
    said = f"Its audit says {found.verdict}: {finding}"
    return f"joinwatch allows this because {because}. {said} See {link}"
