apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "joinwatch.metadata" . | nindent 2 }}
data:
  policy.yaml: |
    {{- toYaml (.Values.policy | default dict) | nindent 4 }}
  {{- with include "joinwatch.probe.ca" . }}
  kubelet-ca.pem: {{ . | quote }}
  {{- end }}
