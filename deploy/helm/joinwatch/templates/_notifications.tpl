{{/* The Secrets' names and Alertmanager's URLs, checked. `--reuse-values` may lack them all. */}}
{{- define "joinwatch.notifications" -}}
{{- $given := .Values.notifications | default dict }}
{{- $found := dict "urls" (dig "alertmanager" "urls" list $given | default list) }}
{{- range list "alertmanager" "slack" "webhook" "ca" }}
  {{- $part := get $given . | default dict }}
  {{- if or (not (kindIs "map" $part)) (hasKey $part "url") (hasKey $part "secret") }}
    {{- fail (printf "notifications.%s takes existingSecret, a Secret's name; see values.yaml" .) }}
  {{- end }}
  {{- $_ := set $found . (get $part "existingSecret") }}
{{- end }}
{{- if not (kindIs "slice" $found.urls) }}
  {{- fail "notifications.alertmanager.urls must be a list" }}
{{- end }}
{{- if and $found.urls $found.alertmanager }}
  {{- fail "set notifications.alertmanager.urls or its existingSecret, not both" }}
{{- end }}
{{- if regexMatch "[@?]" (join " " $found.urls) }}
  {{- fail "a URL with a password or a query belongs in notifications.alertmanager.existingSecret" }}
{{- end }}
{{- toJson $found }}
{{- end -}}
