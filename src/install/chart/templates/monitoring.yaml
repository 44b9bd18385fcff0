{{- $objects := list -}}
{{- if .Values.monitoring.monitors -}}
  {{- range $path, $_ := .Files.Glob "generated/monitors/*.yaml" -}}
    {{- $objects = append $objects ($.Files.Get $path | fromYaml) -}}
  {{- end -}}
{{- end -}}
{{- if .Values.monitoring.alerts -}}
  {{- $objects = append $objects (.Files.Get "generated/alerts.yaml" | fromYaml) -}}
{{- end -}}
{{- if .Values.monitoring.dashboard -}}
  {{- $metadata := dict "name" "paddock-dashboard" "labels" (dict "grafana_dashboard" "1") -}}
  {{- $data := dict "dashboard.json" (.Files.Get "generated/dashboard.json") -}}
  {{- $objects = append $objects (dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" $metadata "data" $data) -}}
{{- end -}}

{{- range $object := $objects }}
  {{- $_ := set $object.metadata "namespace" (default $.Release.Namespace $.Values.monitoring.namespace) }}
  {{- with $.Values.monitoring.labels }}{{ $_ := merge $object.metadata (dict "labels" (deepCopy .)) }}{{ end }}
---
{{ toYaml $object }}
{{- end }}
