{{- if .Values.serviceMonitor.enabled }}
{{- $name := include "joinwatch.name" . }}
{{- $secret := .Values.auth.existingSecret }}
{{- $reviewed := eq .Values.auth.mode "kubernetes" }}
{{- if and $reviewed .Values.kubeconfig.existingSecret (not .Values.serviceMonitor.clusterTokens) }}
  {{- fail "with kubeconfig.existingSecret, Prometheus needs serviceMonitor.clusterTokens" }}
{{- end }}
{{- if and $reviewed (not .Values.serviceMonitor.clusterTokens) }}
{{- $secret = printf "%s-metrics" $name }}
# Prometheus signs in as a viewer of its own, which cannot decide.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $secret }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "joinwatch.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $secret }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "joinwatch.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $secret }}
{{- if .Values.rbac.create }}
{{- $role := printf "%s-metrics" (include "joinwatch.globalName" .) }}
{{- include "joinwatch.grant" (dict "root" . "name" $role "account" $secret "rules" "joinwatch.rules.viewer") }}
{{- end }}
---
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "joinwatch.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "joinwatch.selector" . | nindent 6 }}
  endpoints:
    {{- range $cluster, $token := .Values.serviceMonitor.clusterTokens | default (dict "" $secret) }}
    - port: web
      path: /metrics
      interval: {{ $.Values.serviceMonitor.interval }}
      {{- with $cluster }}
      params: {cluster: [{{ . | quote }}]}
      # Or the scrapes of one pod would be the same target.
      relabelings: [{targetLabel: endpoint, replacement: {{ . | quote }}}]
      {{- end }}
      authorization:
        credentials: {name: {{ $token | quote }}, key: token}
      {{- if $.Values.tls.existingSecret }}
      scheme: https
      {{- if $.Values.serviceMonitor.tlsConfig }}
      tlsConfig: {{ toJson $.Values.serviceMonitor.tlsConfig }}
      {{- else }}
      tlsConfig:
        serverName: {{ $name }}.{{ $.Release.Namespace }}.svc
        ca: {secret: {name: {{ $.Values.tls.existingSecret | quote }}, key: ca.crt}}
      {{- end }}
      {{- end }}
    {{- end }}
{{- end }}
