{{- /* "true", or empty. An upgrade with --reuse-values has no probeKubelets at all. */}}
{{- define "joinwatch.probe.enabled" }}
{{- $probe := .Values.probeKubelets | default dict }}
{{- if not (kindIs "map" $probe) }}
  {{- fail "set probeKubelets.enabled, and not probeKubelets itself" }}
{{- end }}
{{- if not (kindIs "bool" ($probe.enabled | default false)) }}
  {{- fail "probeKubelets.enabled must be true or false, without quotes" }}
{{- end }}
{{- if $probe.enabled }}true{{ end }}
{{- end -}}

{{- define "joinwatch.probe.ca" }}
{{- if include "joinwatch.probe.enabled" . }}
{{- $ca := .Values.probeKubelets.ca | default "" }}
{{- if and $ca (or (not (contains "BEGIN CERTIFICATE" $ca)) (contains "PRIVATE KEY" $ca)) }}
  {{- fail "probeKubelets.ca must be certificates in PEM, with no key" }}
{{- end }}
{{- $ca }}
{{- end }}
{{- end -}}

{{- define "joinwatch.probe.readsCa" }}
{{- if and (include "joinwatch.probe.enabled" .) (not (include "joinwatch.probe.ca" .)) }}true{{ end }}
{{- end -}}

{{- define "joinwatch.rules.openshift-config-managed" }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [csr-controller-ca], verbs: [get]}
{{- end -}}
