{{/* An image's full name. Takes a dict with the image's parts, the mirror, and the tag to use if it has no tag or digest. */}}
{{- define "paddock.image" -}}
  {{- $path := splitList "/" (required "image.repository must not be empty" .image.repository) -}}
  {{- if .mirror -}}
    {{- if and (gt (len $path) 1) (regexMatch "[.:]|^localhost$" (first $path)) -}}
      {{- $path = rest $path -}}
    {{- end -}}
    {{- $path = prepend $path (trimSuffix "/" .mirror) -}}
  {{- end -}}
  {{- $tag := default (ternary "" .defaultTag (not (empty .image.digest))) .image.tag -}}
  {{- join "/" $path }}{{ with $tag }}:{{ . }}{{ end }}{{ with .image.digest }}@{{ . }}{{ end -}}
{{- end -}}

{{/* The agents' image, which follows the operator's where it is left empty. */}}
{{- define "paddock.agentImage" -}}
  {{- $image := deepCopy .Values.agentImage -}}
  {{- $_ := set $image "repository" (default (printf "%s-agent" .Values.image.repository) $image.repository) -}}
  {{- $tag := default .Chart.AppVersion .Values.image.tag -}}
  {{- include "paddock.image" (dict "image" $image "mirror" .Values.registryMirror "defaultTag" $tag) -}}
{{- end -}}

{{/* A value as a ConfigMap holds it. A list gets a line for each item. */}}
{{- define "paddock.text" -}}
  {{- if kindIs "slice" . -}}
    {{- range $index, $item := . }}{{ if $index }}{{ "\n" }}{{ end }}{{ include "paddock.text" $item }}{{ end -}}
  {{- else if kindIs "string" . -}}
    {{- . -}}
  {{- else -}}
    {{- toJson . -}}
  {{- end -}}
{{- end -}}

{{/* A map whose values are all turned into text, as JSON. */}}
{{- define "paddock.texts" -}}
  {{- $texts := dict -}}
  {{- range $key, $value := . }}{{ $_ := set $texts $key (include "paddock.text" $value) }}{{ end -}}
  {{- toJson $texts -}}
{{- end -}}

{{/* The operator's setting GATEWAY_POD, as JSON. It holds only what differs from the default. */}}
{{- define "paddock.gatewayPod" -}}
  {{- $pod := dict -}}
  {{- range $key, $value := omit . "minReplicas" "resources" "settings" -}}
    {{- if $value }}{{ $_ := set $pod $key (deepCopy $value) }}{{ end -}}
  {{- end -}}
  {{- if gt (int .minReplicas) 2 }}{{ $_ := set $pod "minReplicas" .minReplicas }}{{ end -}}
  {{- range $kind, $quantities := .resources -}}
    {{- $_ := merge $pod (dict "resources" (dict $kind (include "paddock.texts" $quantities | fromJson))) -}}
  {{- end -}}
  {{- with .settings -}}
    {{- $_ := merge $pod (dict "podAnnotations" (dict "checksum/settings" (toJson . | sha256sum))) -}}
  {{- end -}}
  {{- toJson $pod -}}
{{- end -}}

{{/*
A role with its bindings. Takes a dict with the chart's context as "root", and:
  holder, account   whose permissions these are, and the name of the service account
  suffix            what follows the account's name in the role's
  reaches           which of the holder's permissions the role has
  kind              Role or ClusterRole
  namespaces        where it is bound; none binds it in the whole cluster
*/}}
{{- define "paddock.grant" -}}
  {{- $operator := .root.Files.Get "generated/operator.yaml" | fromYaml -}}
  {{- $values := .root.Values -}}
  {{- $own := .root.Release.Namespace -}}
  {{- $isServed := dict "essential" true "defaults" $values.createDefaults "workloadIdentity" $values.workloadIdentity -}}
  {{- $rules := list -}}
  {{- range $operator.permissions -}}
    {{- if and (eq .holder $.holder) (has .reach $.reaches) (get $isServed .purpose) -}}
      {{- $rules = append $rules .rule -}}
    {{- end -}}
  {{- end -}}
  {{- if $rules -}}
    {{- /* A name that another release could share gets this one's namespace after a colon. */ -}}
    {{- $name := print .account .suffix -}}
    {{- if not (or (eq $own $operator.defaultNamespace) (and (eq .kind "Role") (has $own .namespaces))) -}}
      {{- $name = printf "%s:%s" $name $own -}}
    {{- end -}}
    {{- $metadata := dict "name" $name "labels" $operator.labels -}}
    {{- $role := dict "apiVersion" "rbac.authorization.k8s.io/v1" "kind" .kind "metadata" (deepCopy $metadata) "rules" (uniq $rules) -}}
    {{- if eq .kind "Role" }}{{ $_ := set $role.metadata "namespace" (first .namespaces) }}{{ end }}
---
{{ toYaml $role }}
    {{- range $namespace := default (list "") .namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if $namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $.kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $.account }}
    namespace: {{ quote $own }}
    {{- end }}
  {{- end }}
{{- end -}}
