{{- include "joinwatch.checks" . }}
{{- $name := include "joinwatch.name" . }}
{{- $service := printf "%s.%s" $name .Release.Namespace }}
{{- $hosts := list $name $service (printf "%s.svc" $service) (printf "%s.svc.%s" $service .Values.clusterDomain) }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.existingSecret) }}
{{- $sqlite := empty .Values.database.existingSecret }}
{{- $mounted := dict "signing-key" .Values.signingKey.existingSecret "tls" .Values.tls.existingSecret "kubeconfig" .Values.kubeconfig.existingSecret }}
{{- $notify := include "joinwatch.notifications" . | fromJson }}
{{- $_ := set $mounted "notify-ca" $notify.ca }}
{{- $gate := include "joinwatch.gate.mode" . }}
{{- $annotations := .Values.podAnnotations }}
{{- if $gate }}
{{- include "joinwatch.gate.checks" . }}
{{- $_ := set $mounted "gate-tls" (include "joinwatch.gate.tlsSecret" .) }}
{{- $annotations = merge (dict "checksum/gate-token" (include "joinwatch.gate.token" . | sha256sum)) ($annotations | default dict) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "joinwatch.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # A second process on one SQLite file is refused.
    type: {{ ternary "Recreate" "RollingUpdate" $sqlite }}
  selector:
    matchLabels:
      {{- include "joinwatch.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "joinwatch.labels" . | nindent 8 }}
      annotations: {{ toJson $annotations }}
    spec:
      serviceAccountName: {{ $name }}
      # They would be called JOINWATCH_PORT and the like, among our own settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext: {{ toJson .Values.podSecurityContext }}
      tolerations: {{ toJson .Values.tolerations }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- if gt (int .Values.replicas) 1 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "joinwatch.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: joinwatch
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=0.0.0.0:8080
            - --auth={{ .Values.auth.mode }}
            - --policy=/etc/joinwatch/policy/policy.yaml
            - --grace={{ .Values.graceSeconds }}
            - --retention-days={{ .Values.retentionDays }}
            - --log-format={{ .Values.logFormat }}
            {{- range concat $hosts .Values.allowedHosts }}
            - {{ printf "--allowed-host=%s" . | quote }}
            {{- end }}
            {{- with .Values.externalUrl }}
            - {{ printf "--external-url=%s" . | quote }}
            {{- end }}
            {{- if .Values.readOnly }}
            - --read-only
            {{- end }}
            {{- if $sqlite }}
            - --database=sqlite:////data/history.db
            {{- end }}
            {{- if .Values.signingKey.existingSecret }}
            - --signing-key=/etc/joinwatch/signing-key/signing-key.pem
            {{- else }}
            - --signing-key=/data/signing-key.pem
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/joinwatch/tls/tls.crt
            - --tls-key=/etc/joinwatch/tls/tls.key
            {{- end }}
            {{- if .Values.kubeconfig.existingSecret }}
            - --kubeconfig=/etc/joinwatch/kubeconfig/kubeconfig
            {{- end }}
            {{- range .Values.kubeconfig.contexts }}
            - {{ printf "--context=%s" . | quote }}
            {{- end }}
            {{- if $gate }}
            - --gate={{ $gate }}
            - --gate-listen=0.0.0.0:8443
            - --gate-tls-cert=/etc/joinwatch/gate-tls/tls.crt
            - --gate-tls-key=/etc/joinwatch/gate-tls/tls.key
            {{- end }}
            {{- if include "joinwatch.probe.enabled" . }}
            - --probe-kubelets
            {{- end }}
            {{- if include "joinwatch.probe.ca" . }}
            - --kubelet-ca=/etc/joinwatch/policy/kubelet-ca.pem
            {{- end }}
            {{- range $notify.urls }}
            - {{ printf "--alertmanager=%s" . | quote }}
            {{- end }}
            {{- if $notify.ca }}
            - --notify-ca=/etc/joinwatch/notify-ca/ca.crt
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env:
            {{- with .Values.database.existingSecret }}
            - name: JOINWATCH_DATABASE
              valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: url}}
            {{- end }}
            {{- if eq .Values.auth.mode "local" }}
            - name: JOINWATCH_TOKEN
              valueFrom: {secretKeyRef: {name: {{ .Values.auth.existingSecret | quote }}, key: token}}
            {{- end }}
            {{- with .Values.auditWebhook.existingSecret }}
            - name: JOINWATCH_INGEST_TOKEN
              valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: token}}
            {{- end }}
            {{- if $gate }}
            - name: JOINWATCH_GATE_TOKEN
              valueFrom: {secretKeyRef: {name: {{ $name }}-gate, key: token}}
            {{- end }}
            {{- with $notify.alertmanager }}
            - name: JOINWATCH_ALERTMANAGER
              valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: url}}
            {{- end }}
            {{- with $notify.slack }}
            - name: JOINWATCH_SLACK_WEBHOOK
              valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: url}}
            {{- end }}
            {{- with $notify.webhook }}
            - name: JOINWATCH_WEBHOOK
              valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: url}}
            - name: JOINWATCH_WEBHOOK_SECRET
              valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: secret}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: web, containerPort: 8080}
            {{- if $gate }}
            - {name: gate, containerPort: 8443}
            {{- end }}
          # Migrations run before the port answers.
          startupProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            {{- /* /readyz fails without the database, and the gate must be reached then too. */}}
            httpGet: {path: {{ ternary "/readyz" "/healthz" (empty $gate) }}, port: web, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: policy, mountPath: /etc/joinwatch/policy, readOnly: true}
            {{- if $sqlite }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- range $volume, $secret := $mounted }}
            {{- if $secret }}
            - {name: {{ $volume }}, mountPath: /etc/joinwatch/{{ $volume }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        - {name: policy, configMap: {name: {{ $name }}}}
        {{- if $sqlite }}
        - name: data
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name | quote }}}
        {{- end }}
        {{- range $volume, $secret := $mounted }}
        {{- if $secret }}
        - {name: {{ $volume }}, secret: {secretName: {{ $secret | quote }}, defaultMode: 0440}}
        {{- end }}
        {{- end }}
