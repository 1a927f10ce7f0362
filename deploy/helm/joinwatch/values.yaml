image:
  # No image is published: build the Dockerfile and push it to a registry of yours.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs database.existingSecret and signingKey.existingSecret.
replicas: 1

# Watch and explain. The ServiceAccount gets no right to change anything.
readOnly: false

# Let joinwatch delete superseded requests, which OpenShift's approver counts even once denied.
deleteSuperseded: false

# Let joinwatch list pods in every namespace, to name the pod that holds up a stuck node.
# Without it, only the pods in kube-system are read.
readPods: false

# Let joinwatch list ClusterRoles and ClusterRoleBindings, to show who can approve.
listApprovers: false

# Make a TLS handshake with each Node's kubelet, to learn which certificate it serves.
# A node chooses the address and the port: read docs/guides/kubelet-probe.md first.
probeKubelets:
  enabled: false
  # The CA that signs for kubelets, in PEM. Default: OpenShift's bundle, or the cluster's own CA.
  ca: ""

auth:
  # kubernetes: callers bring their own cluster token. local: one shared token.
  mode: kubernetes
  # For local. Key: token.
  existingSecret: ""

database:
  # Key: url, a postgresql:// URL. Without it, SQLite on the volume below.
  existingSecret: ""

persistence:
  existingClaim: ""
  storageClass: ""
  # A year at 1,000 joins a day; see docs/guides/sizing.md.
  size: 5Gi

signingKey:
  # Key: signing-key.pem. Needed with PostgreSQL. With SQLite, one is made on the volume.
  existingSecret: ""

auditWebhook:
  # Key: token. Without it, the API server's audit webhook is off.
  existingSecret: ""

tls:
  # A kubernetes.io/tls Secret.
  existingSecret: ""

# The admission webhook that checks every other approver.
gate:
  # warn, block or strict. Empty: off.
  mode: ""
  # While joinwatch is down, no node can join or renew a certificate. To remove the gate then:
  #   kubectl delete validatingwebhookconfiguration joinwatch-gate
  failClosed: false
  # Default: the chart makes one and keeps it. With `helm template` or Argo CD, set it.
  token: ""
  certManager:
    enabled: false
    # Default: a CA of the chart's own. Another issuer must fill the Secret's ca.crt.
    issuerRef: {}
  # Instead of cert-manager: a kubernetes.io/tls Secret for NAME-gate.NAMESPACE.svc, and its CA in PEM.
  existingSecret: ""
  caCert: ""

# Where to send root causes. Set externalUrl too, or the messages have no link.
notifications:
  alertmanager:
    # Every instance, such as http://alertmanager-main-0.alertmanager-operated.monitoring:9093.
    urls: []
    # Instead, for URLs with a password. Key: url, with spaces between several.
    existingSecret: ""
  slack:
    # Key: url, an incoming webhook.
    existingSecret: ""
  # The signed webhook, which also gets the audit history.
  webhook:
    # Keys: url and secret.
    existingSecret: ""
  ca:
    # Key: ca.crt, a CA to trust besides the public ones.
    existingSecret: ""

# To watch other clusters and not the one that the pod runs in.
kubeconfig:
  # Key: kubeconfig.
  existingSecret: ""
  contexts: []

# The policy file's content. A change applies without a restart.
policy: {}

# The address that browsers use, behind an Ingress or a proxy.
externalUrl: ""
# Beyond the Service's names, localhost and any IP address.
allowedHosts: []
clusterDomain: cluster.local

graceSeconds: 120
retentionDays: 90
logFormat: json
extraArgs: []
extraEnv: []

rbac:
  create: true

service:
  type: ClusterIP
  port: 8080

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  # With tls. Default: trust the Secret's ca.crt and expect the Service's name.
  tlsConfig: {}
  # With kubeconfig and auth.mode=kubernetes, a token shows one cluster.
  # Maps each cluster's name to a Secret whose key `token` holds a viewer's token of that cluster.
  clusterTokens: {}

prometheusRule:
  enabled: false
  labels: {}

# Enough for 5,000 Nodes, or for 50 small clusters; see docs/guides/sizing.md.
resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {memory: 512Mi}

# OpenShift assigns the three numbers itself: set each to null there.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}

# Nodes may stay uninitialised until somebody approves their certificates.
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
  - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule}
  - {key: node.cluster.x-k8s.io/uninitialized, operator: Exists, effect: NoSchedule}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
nodeSelector: {}
affinity: {}
priorityClassName: ""
podAnnotations: {}
