# The least that joinwatch needs. In a policy of your own, the first rule that matches wins.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  # Who filed a request and who decided it. Only the response has its name and UID.
  # A request holds a public key, and no secret.
  - level: RequestResponse
    verbs: [create]
    resources:
      - {group: certificates.k8s.io, resources: [certificatesigningrequests]}
  - level: RequestResponse
    verbs: [update, patch]
    resources:
      - {group: certificates.k8s.io, resources: [certificatesigningrequests/approval]}
  # Registrations, and why they are refused.
  - level: Metadata
    verbs: [create]
    resources:
      - {group: "", resources: [nodes]}
  # Nothing else from a caller who signed in, so heartbeats send no events.
  - level: None
    userGroups: [system:authenticated]
  # What is left are anonymous calls and 401s. A 401 has no user that a rule could name.
  - level: Metadata
    resources:
      - {group: "", resources: [nodes]}
      - {group: certificates.k8s.io, resources: [certificatesigningrequests]}
  - level: Metadata
    namespaces: [kube-node-lease]
    resources:
      - {group: coordination.k8s.io, resources: [leases]}
  - level: Metadata
    namespaces: [kube-public]
    resources:
      - {group: "", resources: [configmaps], resourceNames: [cluster-info]}
