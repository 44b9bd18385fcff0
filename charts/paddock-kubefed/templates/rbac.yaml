{{- $operator := .Files.Get "generated/operator.yaml" | fromYaml -}}
{{- $own := .Release.Namespace -}}
{{- $policyNamespace := default $own (.Values.policy).namespace -}}
{{- $accounts := dict "operator" $operator.package -}}
{{- if eq $operator.package "paddock" }}{{ $_ := set $accounts "gateway" "paddock-gateway" }}{{ end -}}

{{- range $holder, $account := $accounts }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ quote $own }}
  labels: {{- toYaml $operator.labels | nindent 4 }}

  {{- $grants := list
    (dict "suffix" "" "reaches" (list "watched") "kind" "ClusterRole" "namespaces" (uniq $.Values.watchNamespaces))
    (dict "suffix" "-cluster" "reaches" (list "cluster") "kind" "ClusterRole" "namespaces" list) }}
  {{- if eq $policyNamespace $own }}
    {{- $grants = append $grants (dict "suffix" "-local" "reaches" (list "own" "policy") "kind" "Role" "namespaces" (list $own)) }}
  {{- else }}
    {{- $grants = append $grants (dict "suffix" "-local" "reaches" (list "own") "kind" "Role" "namespaces" (list $own)) }}
    {{- $grants = append $grants (dict "suffix" "-policy" "reaches" (list "policy") "kind" "Role" "namespaces" (list $policyNamespace)) }}
  {{- end }}
  {{- range $grant := $grants }}
    {{- range $key, $value := dict "root" $ "holder" $holder "account" $account }}{{ $_ := set $grant $key $value }}{{ end }}
    {{- include "paddock.grant" $grant }}
  {{- end }}
{{- end }}

{{- range $role := $operator.userRoles }}
  {{- if ne $own $operator.defaultNamespace }}
    {{- $_ := set $role.metadata "name" (printf "%s:%s" $role.metadata.name $own) }}
  {{- end }}
---
{{ toYaml $role }}
{{- end }}
