---
# Source: joinwatch/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: joinwatch
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
---
# Source: joinwatch/templates/service-monitor.yaml
# Prometheus signs in as a viewer of its own, which cannot decide.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: joinwatch-metrics
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
automountServiceAccountToken: false
---
# Source: joinwatch/templates/service-monitor.yaml
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: joinwatch-metrics
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
  annotations:
    kubernetes.io/service-account.name: joinwatch-metrics
---
# Source: joinwatch/templates/policy.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: joinwatch
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
data:
  policy.yaml: |
    rules:
    - auto:
      - serving
      labels:
        node-role.kubernetes.io/worker: ""
      name: workers
      networks:
      - 192.0.2.0/24
      nodes:
      - worker-*

---
# Source: joinwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "joinwatch:joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [list, watch]}
  - {apiGroups: [machine.openshift.io, cluster.x-k8s.io, cluster.k8s.io], resources: [machines], verbs: [list, watch]}
  - {apiGroups: [metal3.io], resources: [baremetalhosts, hardwaredata], verbs: [list, watch]}
  - {apiGroups: [network.openshift.io], resources: [hostsubnets], verbs: [list, watch]}
  - {apiGroups: [k8s.ovn.org], resources: [egressips], verbs: [list, watch]}
  - {apiGroups: [cloud.network.openshift.io], resources: [cloudprivateipconfigs], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update]}
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
    verbs: [approve]
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
---
# Source: joinwatch/templates/service-monitor.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "joinwatch:joinwatch-metrics"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [list]}
---
# Source: joinwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "joinwatch:joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "joinwatch:joinwatch"}
subjects:
  - {kind: ServiceAccount, name: joinwatch, namespace: "joinwatch"}
---
# Source: joinwatch/templates/service-monitor.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "joinwatch:joinwatch-metrics"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "joinwatch:joinwatch-metrics"}
subjects:
  - {kind: ServiceAccount, name: joinwatch-metrics, namespace: "joinwatch"}
---
# Source: joinwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "joinwatch:joinwatch"
  namespace: default
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [kubernetes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
# Source: joinwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "joinwatch:joinwatch"
  namespace: kube-system
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [kube-controller-manager], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
# Source: joinwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "joinwatch:joinwatch"
  namespace: default
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "joinwatch:joinwatch"}
subjects:
  - {kind: ServiceAccount, name: joinwatch, namespace: "joinwatch"}
---
# Source: joinwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "joinwatch:joinwatch"
  namespace: kube-system
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "joinwatch:joinwatch"}
subjects:
  - {kind: ServiceAccount, name: joinwatch, namespace: "joinwatch"}

---
# Source: joinwatch/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: joinwatch
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
  ports:
    - {name: web, port: 8080, targetPort: web}

---
# Source: joinwatch/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: joinwatch
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
spec:
  replicas: 2
  strategy:
    # A second process on one SQLite file is refused.
    type: RollingUpdate
  selector:
    matchLabels:
      app.kubernetes.io/name: joinwatch
      app.kubernetes.io/instance: "joinwatch"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: joinwatch
        app.kubernetes.io/instance: "joinwatch"
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/managed-by: Helm
      annotations: {"team":"platform"}
    spec:
      serviceAccountName: joinwatch
      # They would be called JOINWATCH_PORT and the like, among our own settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext: {"fsGroup":10001,"runAsGroup":10001,"runAsNonRoot":true,"runAsUser":10001,"seccompProfile":{"type":"RuntimeDefault"}}
      tolerations: [{"effect":"NoSchedule","key":"node-role.kubernetes.io/control-plane","operator":"Exists"},{"effect":"NoSchedule","key":"node-role.kubernetes.io/master","operator":"Exists"},{"effect":"NoSchedule","key":"node.cloudprovider.kubernetes.io/uninitialized","operator":"Exists"},{"effect":"NoSchedule","key":"node.cluster.x-k8s.io/uninitialized","operator":"Exists"},{"effect":"NoSchedule","key":"node.kubernetes.io/not-ready","operator":"Exists"}]
      nodeSelector: {"kubernetes.io/os":"linux"}
      affinity: {}
      imagePullSecrets: [{"name":"registry"}]
      priorityClassName: "system-cluster-critical"
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: joinwatch
              app.kubernetes.io/instance: "joinwatch"
      containers:
        - name: joinwatch
          image: "registry.example.com/joinwatch:ours"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=0.0.0.0:8080
            - --auth=kubernetes
            - --policy=/etc/joinwatch/policy/policy.yaml
            - --grace=300
            - --retention-days=90
            - --log-format=json
            - "--allowed-host=joinwatch"
            - "--allowed-host=joinwatch.joinwatch"
            - "--allowed-host=joinwatch.joinwatch.svc"
            - "--allowed-host=joinwatch.joinwatch.svc.cluster.local"
            - "--allowed-host=joinwatch.lab.example.com"
            - "--external-url=https://joinwatch.example.com"
            - --signing-key=/etc/joinwatch/signing-key/signing-key.pem
            - --tls-cert=/etc/joinwatch/tls/tls.crt
            - --tls-key=/etc/joinwatch/tls/tls.key
            - "--cluster-api=:fleet/prod"
          env:
            - name: JOINWATCH_DATABASE
              valueFrom: {secretKeyRef: {name: "database", key: url}}
            - name: JOINWATCH_INGEST_TOKEN
              valueFrom: {secretKeyRef: {name: "audit-webhook", key: token}}
            - {"name":"TZ","value":"UTC"}
          ports:
            - {name: web, containerPort: 8080}
          # Migrations run before the port answers.
          startupProbe:
            httpGet: {path: /healthz, port: web, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: HTTPS}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: web, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {"limits":{"memory":"512Mi"},"requests":{"cpu":"50m","memory":"256Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: policy, mountPath: /etc/joinwatch/policy, readOnly: true}
            - {name: signing-key, mountPath: /etc/joinwatch/signing-key, readOnly: true}
            - {name: tls, mountPath: /etc/joinwatch/tls, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        - {name: policy, configMap: {name: joinwatch}}
        - {name: signing-key, secret: {secretName: "signing-key", defaultMode: 0440}}
        - {name: tls, secret: {secretName: "tls", defaultMode: 0440}}

---
# Source: joinwatch/templates/prometheus-rule.yaml
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: joinwatch
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
spec:
  # Every replica reports the whole cluster, so each rule folds the replicas into one alert.
  groups:
    - name: joinwatch-nodes
      rules:
        - alert: JoinwatchNodeWaiting
          expr: max by (cluster, kind) (joinwatch_oldest_wait_seconds{kind=~"client|serving"}) > 600
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: A node of {{ $labels.cluster }} has waited over 10 minutes for its {{ $labels.kind }} certificate.
        - alert: JoinwatchNodeStuck
          # In these, a node is stuck though no request of its may be pending.
          expr: |
            max by (cluster, cause) (joinwatch_open_problems{cause=~"client-cert-missing|client-cert-expired|node-name-mismatch|machine-without-node|signer-not-issuing|signer-refused|bootstrap-token-invalid|bootstrap-rbac-missing|credentials-rejected"}) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: A node cannot join {{ $labels.cluster }} ({{ $labels.cause }}).
        - alert: JoinwatchUnsafeApproval
          expr: max by (cluster) (joinwatch_open_problems{cause="unsafe-approval"}) > 0
          labels: {severity: critical}
          annotations:
            summary: A request that fails the audit was approved outside joinwatch in {{ $labels.cluster }}.
        - alert: JoinwatchCertificateExpiring
          expr: max by (cluster) (joinwatch_open_problems{cause="cert-expiring"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A node certificate in {{ $labels.cluster }} is overdue for renewal.
    - name: joinwatch-itself
      rules:
        - alert: JoinwatchAbsent
          expr: absent(joinwatch_cluster_live)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: joinwatch reports no cluster. It is down, or Prometheus cannot sign in.
        - alert: JoinwatchClusterAbsent
          expr: |
            group by (cluster) (last_over_time(joinwatch_cluster_live[1d]))
              unless group by (cluster) (joinwatch_cluster_live)
              and on () count(joinwatch_cluster_live)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: joinwatch no longer reports {{ $labels.cluster }}.
        - alert: JoinwatchBlind
          expr: min by (cluster) (joinwatch_cluster_live) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: joinwatch cannot see {{ $labels.cluster }}, so its other alerts cannot be trusted.
        - alert: JoinwatchSourceBlind
          expr: |
            max by (cluster, source) (joinwatch_source_blind_seconds) > 900
              and on (cluster) min by (cluster) (joinwatch_cluster_live) == 1
          labels: {severity: warning}
          annotations:
            summary: joinwatch cannot read {{ $labels.source }} in {{ $labels.cluster }}.
        - alert: JoinwatchLoopStuck
          expr: max(joinwatch_failing_loops) > 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: A loop of joinwatch is dead or stuck.
        - alert: JoinwatchNotRecording
          expr: max by (cluster) (joinwatch_recording) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica is recording {{ $labels.cluster }}. Check the database.
        - alert: JoinwatchDiagnosisIncomplete
          expr: |
            min by (cluster) (joinwatch_diagnosis_complete) == 0
              and on (cluster) min by (cluster) (joinwatch_cluster_live) == 1
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Problems in {{ $labels.cluster }} may go unseen. Its problems page says why.
        - alert: JoinwatchChainBroken
          expr: min by (cluster) (joinwatch_chain_intact) == 0
          labels: {severity: critical}
          annotations:
            summary: The audit history of {{ $labels.cluster }} was altered.
        - alert: JoinwatchPolicyInvalid
          expr: min by (cluster) (joinwatch_policy_valid) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The policy file of {{ $labels.cluster }} is invalid, so the last good one is in force.
  

---
# Source: joinwatch/templates/service-monitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: joinwatch
  namespace: "joinwatch"
  labels:
    app.kubernetes.io/name: joinwatch
    app.kubernetes.io/instance: "joinwatch"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: joinwatch
      app.kubernetes.io/instance: "joinwatch"
  endpoints:
    - port: web
      path: /metrics
      interval: 30s
      authorization:
        credentials: {name: "joinwatch-metrics", key: token}
      scheme: https
      tlsConfig:
        serverName: joinwatch.joinwatch.svc
        ca: {secret: {name: "tls", key: ca.crt}}
