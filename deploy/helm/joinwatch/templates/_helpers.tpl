{{- define "joinwatch.name" -}}
{{- $name := ternary .Release.Name (printf "%s-joinwatch" .Release.Name) (contains "joinwatch" .Release.Name) -}}
{{- $name | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, which another release must not share. */}}
{{- define "joinwatch.globalName" -}}
{{ .Release.Namespace }}:{{ include "joinwatch.name" . }}
{{- end -}}

{{- define "joinwatch.selector" -}}
app.kubernetes.io/name: joinwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "joinwatch.labels" -}}
{{ include "joinwatch.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "joinwatch.metadata" -}}
name: {{ include "joinwatch.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "joinwatch.labels" . | nindent 2 }}
{{- end -}}

{{/* A role and its binding. Takes root, name, account, rules and, for a Role, namespace. */}}
{{- define "joinwatch.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range $suffix := list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  name: {{ $.name | quote }}
  {{- with $.namespace }}
  namespace: {{ . }}
  {{- end }}
  labels:
    {{- include "joinwatch.labels" $.root | nindent 4 }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}
{{- else }}
rules:
  {{- include $.rules $.root | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}
