"""Bare messages with invented names. The causes are model-labelled."""

import json
from pathlib import Path

from joinwatch.diagnosis.logs import explain_log

SAMPLE_FILE = Path(__file__).parents[2] / "samples" / "log-lines.jsonl"
SAMPLES = [json.loads(line) for line in SAMPLE_FILE.read_text(encoding="utf-8").splitlines()]

ANONYMOUS = (
    'Unable to register node "w-1" with API server: nodes is forbidden: User "system:anonymous"'
    ' cannot create resource "nodes" in API group "" at the cluster scope'
)
MISMATCH = (
    'nodes "ip-x.ec2.internal" is forbidden: node "ip-x" cannot modify node "ip-x.ec2.internal"'
)
POST = 'Post "https://api.example.com:6443/api/v1/nodes": '
DATES = "x509: certificate has expired or is not yet valid: current time 2024-03-01T10:00:00Z is "
AUTHENTICATE = "Unable to authenticate the request: "
PULL = 'failed to pull image "example.com/app:1": Head "https://example.com/v2/app": '
CSRS = 'resource "certificatesigningrequests" in API group "certificates.k8s.io"'

# For each cause: messages that show it, with the node that they name.
FIRES = {
    "client-cert-missing": [
        (ANONYMOUS, "w-1"),
        ('nodes "w-1" is forbidden: User "system:anonymous" cannot get resource "nodes"', "w-1"),
    ],
    "serving-cert-missing": [
        ("no serving certificate available for the kubelet", None),
        ("Error from server: error dialing backend: remote error: tls: internal error", None),
        ("https://192.0.2.3:10250/metrics: certificate signed by unknown authority", None),
    ],
    "approver-unavailable": [
        (f'User "system:serviceaccount:ops:approver" cannot list {CSRS}', None),
        ('user not permitted to approve requests with signerName "kubernetes.io/x"', None),
        ("back-off 5m0s restarting failed container=kubelet-csr-approver", None),
        ("Traceback (most recent call last): in list_certificate_signing_request", None),
    ],
    "approver-backlog-limit": [
        (
            "csr-aaaaa: Pending CSRs: 280; Max pending allowed: 106. Difference between pending"
            " CSRs and machines > 100. Ignoring all CSRs as too many recent pending CSRs seen",
            None,
        ),
    ],
    "approver-rule-mismatch": [
        ("Denying kubelet-serving CSR. IP whitelist check failed. Reason:not allowed", None),
        ("certificate signing request is denied, reason: Policy, message: bad name", None),
        ("csr-aaaaa: CSR creation time 2024-01-02 not in range (2024-01-01, 2024-01-01)", None),
        ("CSR request did not pass the provider-specific tests. Reason: no", None),
        ("csr-aaaaa: machine for node w-1 already has node ref, cannot approve", None),
        ("CSR csr-aaaaa not authorized: Too few usages", None),
    ],
    "machine-link-missing": [
        ('csr-aaaaa: Serving Cert: No target machine for node "cp-0"', "cp-0"),
        ("csr-aaaaa: failed to find machine for node w-1, cannot approve", "w-1"),
    ],
    "san-not-in-inventory": [("csr-aaaaa: DNS name 'w-1' not in machine names: w-2", None)],
    "node-name-mismatch": [
        (MISMATCH, "ip-x.ec2.internal"),
        ("node 'W-1' cannot read 'w-1', only its own Node object", "w-1"),
        ('"Attempting to register node" node="localhost.localdomain"', "localhost.localdomain"),
        ("can only access CSINode with the same name as the requesting node", None),
    ],
    "requester-identity-wrong": [
        ('User "system:node:{{EC2PrivateDNSName}}" cannot create resource "nodes"', None),
        ('User "arn:aws:iam::1:role/ci" cannot create resource "nodes"', None),
        ("Mismatched CommonName system:node:w-1 != system:node:w-2", "w-1"),
        ("can only create a node CSR with CN=system:node:w-2", None),
        ("CSR username does not match the parsed x509 certificate request commonname", None),
        ('unknown node for user "admin"', None),
    ],
    "duplicate-node-name": [
        ('a Node with name "w-1" and status "Ready" already exists in the cluster.', "w-1"),
        ("unable to verify password for node w-1: hash does not match", "w-1"),
        ("csr-aaaaa: node w-1 already exists, cannot approve", "w-1"),
        ("unable to verify hash for node 'w-1': hash does not match", "w-1"),
    ],
    "node-address-changed": [
        ('"Current certificate is missing requested DNS names" dnsNames=["a","b"]', None),
    ],
    "client-cert-expired": [
        (
            "part of the existing bootstrap client certificate in /etc/kubernetes/kubelet.conf is"
            " expired: 2024-01-01 00:00:00 +0000 UTC",
            None,
        ),
        (f'"Unable to authenticate the request" err="{DATES}after 2024-01-01T00:00:00Z"', None),
        ("Current certificate is expired", None),
        (POST + DATES + "after 2024-01-01T00:00:00Z", None),
        (POST + "x509: certificate has expired or is not yet valid", None),
    ],
    "controller-manager-down": [
        ("failed to renew lease kube-system/kube-controller-manager: timed out", None),
        ('failed to "StartContainer" for "kube-controller-manager" with CrashLoopBackOff', None),
        ("controllermanager.go:279] leaderelection lost", None),
        ("kube-controller-manager is not healthy after 4m0s", None),
    ],
    "bootstrap-token-invalid": [
        (
            'the cluster-info ConfigMap does not yet contain a JWS signature for token ID "abc123"',
            None,
        ),
        ("No secret of name bootstrap-token-abc123 to match bootstrap bearer token", None),
        ("failed to verify JWS signature of received cluster info object", None),
    ],
    "bootstrap-rbac-missing": [
        (f'User "system:bootstrap:abc123" cannot create {CSRS}', None),
        (
            'configmaps "cluster-info" is forbidden: User "system:anonymous" cannot get configmaps',
            None,
        ),
        (f'User "system:node:w-1" cannot create {CSRS}', "w-1"),
    ],
    "credentials-rejected": [
        ('"Unable to register node with API server" err="Unauthorized" node="w-1"', "w-1"),
        ("https://127.0.0.1:6444/v1-k3s/config: 401 Unauthorized", None),
        ("the server has asked for the client to provide credentials", None),
        ("Waiting to retrieve agent configuration; server is not ready: not authorized", None),
    ],
    "ca-mismatch": [
        (
            POST
            + "tls: failed to verify certificate: x509: certificate signed by unknown authority",
            None,
        ),
        ('none of the public keys "sha256:0a0a" are pinned', None),
        (AUTHENTICATE + "x509: certificate signed by unknown authority", None),
    ],
    "clock-skew": [
        (POST + DATES + "before 2024-03-01T12:10:00+02:00", None),
        (AUTHENTICATE + DATES + "before 2024-03-01T11:00:00Z", None),
    ],
    "api-unreachable": [
        (POST + "dial tcp: lookup api.example.com on 192.0.2.53:53: no such host", None),
        (POST + "dial tcp 192.0.2.1:6443: i/o timeout", None),
        ("The connection to the server 192.0.2.1:6443 was refused", None),
        (POST + "x509: certificate is valid for kubernetes, not api.example.com", None),
        (POST + "connect: connection timed out", None),
        (POST + "context deadline exceeded", None),
        (POST + "connect: no route to host", None),
        (POST + "connect: network is unreachable", None),
    ],
    "node-labels-rejected": [
        (
            'nodes "w-1" is forbidden: node "w-1" is not allowed to set the following labels: a/b',
            "w-1",
        ),
    ],
    "node-deleted-by-cloud": [
        ("Deleting node w-1 because it does not exist in the cloud provider", "w-1"),
        ("Deleting node (no longer present in cloud provider): w-1", "w-1"),
    ],
    "csr-not-signed": [
        ('"Certificate request was not signed" err="timed out"', None),
        (
            "cannot watch on the certificate signing request: timed out waiting for the condition",
            None,
        ),
    ],
}

# For each cause: a message that looks like it, and is not.
QUIET = {
    "client-cert-missing": 'forbidden: User "system:anonymous" cannot get path "/"',
    "serving-cert-missing": "Failed to retrieve cert: remote error: tls: internal error",
    "approver-unavailable": 'no matches for kind "Widget" in version "example.com/v1"',
    "approver-backlog-limit": "Pending CSRs: 3; Max pending allowed: 106",
    "approver-rule-mismatch": "Ignoring non-kubelet-serving CSR.",
    "machine-link-missing": "Falling back to machine-api authorization for w-1",
    "san-not-in-inventory": "Current SAN Values: [w-1], CSR SAN Values: [w-1]",
    "node-name-mismatch": 'node "w-1" is not allowed to modify taints',
    "requester-identity-wrong": 'forbidden: User "system:node:w-1" cannot list resource "secrets"',
    "duplicate-node-name": '"Node was previously registered" node="w-1"',
    "node-address-changed": PULL + "x509: certificate is valid for a.example.com, not example.com",
    "client-cert-expired": PULL + DATES + "after 2024-01-01T00:00:00Z",
    "controller-manager-down": "failed to renew lease kube-system/kube-scheduler: timed out",
    "bootstrap-token-invalid": "[bootstrap-token] Using token: abc123.0123456789abcdef",
    "bootstrap-rbac-missing": "[bootstrap-token] Configured RBAC rules for Node Bootstrap tokens",
    "credentials-rejected": PULL + "401 Unauthorized",
    "ca-mismatch": PULL + "x509: certificate signed by unknown authority",
    "clock-skew": "Waiting 7000h before the next certificate rotation",
    "api-unreachable": 'Get "http://localhost:10248/healthz": connect: connection refused',
    "node-labels-rejected": "W0101 10:00:00.0 1 a.go:1] labels specified with --node-labels: [a/b]",
    "node-deleted-by-cloud": "No cloud provider specified.",
    "csr-not-signed": "certificate signing request csr-aaaaa is approved, waiting to be issued",
}


def items(*lines, **options):
    return explain_log("\n".join(lines).encode(), **options).items


def found(*lines):
    return [(item.cause, item.node) for item in items(*lines)]
