{{- $operator := .Files.Get "generated/operator.yaml" | fromYaml -}}
{{- $deployment := $operator.deployment -}}
{{- $template := $deployment.spec.template -}}
{{- $container := first $template.spec.containers -}}
{{- $image := include "paddock.image" (dict "image" .Values.image "mirror" .Values.registryMirror "defaultTag" .Chart.AppVersion) -}}

{{- /* The operator's variables. Those that stay empty are left out. */ -}}
{{- $variables := dict "WATCH_NAMESPACE" (.Values.watchNamespaces | uniq | sortAlpha | join ",") -}}
{{- if eq $operator.package "paddock" -}}
  {{- $gatewayPod := include "paddock.gatewayPod" (merge (pick .Values "imagePullSecrets") .Values.gateway) -}}
  {{- $variables = merge $variables (dict
    "RELATED_IMAGE_AGENT" (include "paddock.agentImage" .)
    "RELATED_IMAGE_GATEWAY" $image
    "POLICY_NAMESPACE" .Values.policy.namespace
    "CREATE_DEFAULTS" (ternary "" "false" .Values.createDefaults)
    "GATEWAY_POD" (ternary "" $gatewayPod (eq $gatewayPod "{}"))
    "HTTPS_PROXY" .Values.proxy.httpsProxy
    "HTTP_PROXY" .Values.proxy.httpProxy
    "NO_PROXY" .Values.proxy.noProxy) -}}
  {{- with .Values.proxy.existingSecret -}}
    {{- $_ := set $container "envFrom" (list (dict "secretRef" (dict "name" .))) -}}
  {{- end -}}
  {{- with .Values.ca.existingConfigMap -}}
    {{- $items := list (dict "key" $.Values.ca.key "path" "ca.crt") -}}
    {{- $_ := set $template.spec "volumes" (list (dict "name" "ca" "configMap" (dict "name" . "items" $items))) -}}
    {{- $_ := set $container "volumeMounts" (list (dict "name" "ca" "mountPath" "/etc/paddock/ca" "readOnly" true)) -}}
    {{- $_ := set $variables "SSL_CERT_DIR" "/etc/ssl/certs:/etc/paddock/ca" -}}
  {{- end -}}
{{- else -}}
  {{- $_ := set $variables "RELATED_IMAGE_KUBEFED" $image -}}
  {{- $_ := set $variables "TRUSTED_NAMESPACES" (default list .Values.trustedNamespaces | uniq | sortAlpha | join ",") -}}
{{- end -}}
{{- $env := list -}}
{{- range $container.env }}{{ if .valueFrom }}{{ $env = append $env . }}{{ end }}{{ end -}}
{{- range $name, $value := $variables -}}
  {{- /* Kubernetes would take $(NAME) for another variable. */ -}}
  {{- if $value }}{{ $env = append $env (dict "name" $name "value" (replace "$" "$$" $value)) }}{{ end -}}
{{- end -}}

{{- $_ := set $container "env" (concat $env (default list .Values.extraEnv)) -}}
{{- $_ := set $container "image" $image -}}
{{- $_ := set $container "resources" .Values.resources -}}
{{- with .Values.imagePullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end -}}
{{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" -}}
  {{- if $value }}{{ $_ := set $template.spec $field $value }}{{ end -}}
{{- end -}}
{{- with .Values.podAnnotations }}{{ $_ := set $template.metadata "annotations" . }}{{ end -}}
{{- $_ := merge $template.metadata.labels (default dict .Values.podLabels) -}}
{{- $_ := set $deployment.spec "replicas" .Values.replicas -}}

{{- range $object := list $deployment $operator.service }}
  {{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
---
{{ toYaml $object }}
{{- end }}
