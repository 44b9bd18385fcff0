{{- $labels := (.Files.Get "generated/operator.yaml" | fromYaml).labels -}}
{{- if .Values.policy.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cdtarget-ports
  namespace: {{ default .Release.Namespace .Values.policy.namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
  {{- with .Values.policy.data }}
data: {{- include "paddock.texts" . | fromJson | toYaml | nindent 2 }}
  {{- end }}
{{- else if .Values.policy.data }}
  {{- fail "policy.data would be ignored; set policy.create to true, or remove policy.data" }}
{{- end }}
{{- with .Values.gateway.settings }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: paddock-gateway
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
data: {{- include "paddock.texts" . | fromJson | toYaml | nindent 2 }}
{{- end }}
