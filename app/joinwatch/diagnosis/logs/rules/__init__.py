"""Every kind of message that is recognised. The first rule that applies names the cause."""

from joinwatch.diagnosis.logs.rules import approvers, certificates, cluster, identity, refusals

RULES = (
    *approvers.RULES,
    *identity.RULES,
    *cluster.CONTROLLERS,
    *certificates.RULES,
    *refusals.RULES,
    *cluster.NETWORK,
    *certificates.WAITS,
)
