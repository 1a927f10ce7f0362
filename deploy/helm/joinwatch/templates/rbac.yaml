apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "joinwatch.metadata" . | nindent 2 }}
{{- if .Values.rbac.create }}
{{- $to := dict "root" . "name" (include "joinwatch.globalName" .) "account" (include "joinwatch.name" .) }}
{{- include "joinwatch.grant" (merge (dict "rules" "joinwatch.rules.cluster") $to) }}
{{- include "joinwatch.grant" (merge (dict "rules" "joinwatch.rules.default" "namespace" "default") $to) }}
{{- include "joinwatch.grant" (merge (dict "rules" "joinwatch.rules.kube-system" "namespace" "kube-system") $to) }}
{{- if .Capabilities.APIVersions.Has "config.openshift.io/v1/ClusterVersion" }}
{{- include "joinwatch.grant" (merge (dict "rules" "joinwatch.rules.openshift-kube-controller-manager" "namespace" "openshift-kube-controller-manager") $to) }}
{{- if include "joinwatch.probe.readsCa" . }}
{{- include "joinwatch.grant" (merge (dict "rules" "joinwatch.rules.openshift-config-managed" "namespace" "openshift-config-managed") $to) }}
{{- end }}
{{- end }}
{{- end }}
