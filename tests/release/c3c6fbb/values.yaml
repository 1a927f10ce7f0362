image:
  # No image is published: build the Dockerfile and push it to a registry of yours.
  repository: registry.example.com/joinwatch
  # Default: the chart's appVersion.
  tag: ours
  pullPolicy: IfNotPresent
  pullSecrets: [{name: registry}]

# More than one needs database.existingSecret and signingKey.existingSecret.
replicas: 2

# Watch and explain. The ServiceAccount gets no right to change anything.
readOnly: false

auth:
  # kubernetes: callers bring their own cluster token. local: one shared token.
  mode: kubernetes
  # For local. Key: token.
  existingSecret: ""

database:
  # Key: url, a postgresql:// URL. Without it, SQLite on the volume below.
  existingSecret: database

persistence:
  existingClaim: ""
  storageClass: ""
  size: 5Gi

signingKey:
  # Key: signing-key.pem. Needed with PostgreSQL. With SQLite, one is made on the volume.
  existingSecret: signing-key

auditWebhook:
  # Key: token. Without it, the API server's audit webhook is off.
  existingSecret: audit-webhook

tls:
  # A kubernetes.io/tls Secret.
  existingSecret: tls

# To watch other clusters and not the one that the pod runs in.
kubeconfig:
  # Key: kubeconfig.
  existingSecret: ""
  contexts: []

# The policy file's content. A change applies without a restart.
policy:
  rules:
    - name: workers
      nodes: ["worker-*"]
      networks: [192.0.2.0/24]
      auto: [serving]
      labels: {node-role.kubernetes.io/worker: ""}

# The address that browsers use, behind an Ingress or a proxy.
externalUrl: https://joinwatch.example.com
# Beyond the Service's names, localhost and any IP address.
allowedHosts: [joinwatch.lab.example.com]
clusterDomain: cluster.local

graceSeconds: 300
retentionDays: 90
logFormat: json
extraArgs: ["--cluster-api=:fleet/prod"]
extraEnv: [{name: TZ, value: UTC}]

rbac:
  create: true

service:
  type: ClusterIP
  port: 8080

serviceMonitor:
  enabled: true
  interval: 30s
  labels: {}
  # With tls. Default: trust the Secret's ca.crt and expect the Service's name.
  tlsConfig: {}
  # With kubeconfig and auth.mode=kubernetes, a token shows one cluster.
  # Maps each cluster's name to a Secret whose key `token` holds a viewer's token of that cluster.
  clusterTokens: {}

prometheusRule:
  enabled: true
  labels: {}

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
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
priorityClassName: system-cluster-critical
podAnnotations: {team: platform}
