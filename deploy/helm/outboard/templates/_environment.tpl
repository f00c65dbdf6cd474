{{/* What the chart itself sets for a service. */}}
{{- define "outboard.chartSettings" -}}
{{- $values := .root.Values -}}
OUTBOARD_DATA_DIR: /data/outboard
{{- if $values.blobClaim }}
OUTBOARD_BLOB_DIR: /blobs/outboard
{{- end }}
{{- if eq .service "gateway" }}
OUTBOARD_LISTEN: 0.0.0.0:7420
OUTBOARD_TUNNEL_LISTEN: 0.0.0.0:7422
OUTBOARD_TUNNEL_ADDRESS: $(POD_ADDRESS):7422
OUTBOARD_URL: http://127.0.0.1:7420 # This is for the command line within the pod.
{{- else }}
OUTBOARD_METRICS_LISTEN: 0.0.0.0:7421
{{- end }}
{{- if eq .service "driver" }}
SANDBOX_PROVIDER: {{ $values.sandboxes.provider }}
{{- if eq $values.sandboxes.provider "kubernetes" }}
{{- $pod := deepCopy $values.sandboxes.pod }}
{{- range $values.images.pullSecrets }}
{{- $_ := set $pod "imagePullSecrets" (append ($pod.imagePullSecrets | default list) (dict "name" .)) }}
{{- end }}
OUTBOARD_KUBERNETES_NAMESPACE: {{ include "outboard.sandboxNamespace" .root | quote }}
OUTBOARD_KUBERNETES_GUEST_IMAGE: {{ printf (include "outboard.image" .root) "driver" | quote }}
OUTBOARD_KUBERNETES_IMAGE: {{ $values.sandboxes.image | quote }}
OUTBOARD_KUBERNETES_WARM_PODS: {{ $values.sandboxes.warmPods }}
OUTBOARD_KUBERNETES_POD: {{ toJson $pod }}
{{- end }}
{{- end }}
{{- end }}

{{/*
The operator's settings that a service reads, as text. One that Outboard does not know, such as
https_proxy, is for every service.
*/}}
{{- define "outboard.givenSettings" -}}
{{- $values := .root.Values }}
{{- $variables := .root.Files.Get "variables.yaml" | fromYaml }}
{{- $fixed := include "outboard.chartSettings" . | fromYaml }}
{{- $forThisOne := (get $values .service).settings | default dict }}
{{- $given := deepCopy $values.settings }}
{{- range $name, $value := .own.settings }}
{{- $_ := set $given $name $value }}
{{- end }}
{{- $_ := required "Set settings.OUTBOARD_PUBLIC_URL to the gateway's URL" $given.OUTBOARD_PUBLIC_URL }}
{{- $_ := required "Set settings.OUTBOARD_S3_URL, or blobClaim" (or $given.OUTBOARD_S3_URL $values.blobClaim) }}
{{- range $name, $value := $given }}
{{- $named := get $variables $name | default dict }}
{{- $inFile := get $variables (trimSuffix "_FILE" $name) | default dict }}
{{- $variable := $inFile.secret | default false | ternary $inFile $named }}
{{- $readers := $variable.readers | default (list $.service) }}
{{- if kindIs "invalid" $value }}
{{- else if hasKey $fixed $name }}
{{- fail (printf "The chart sets %s itself, so take it out of the settings" $name) }}
{{- else if $named.secret }}
{{- fail (printf "%s belongs in the secret %s, and not in the settings" $name $values.secret) }}
{{- else if and (not $variable) (hasPrefix "OUTBOARD_" $name) }}
{{- fail (printf "No service reads %s; is it misspelt?" $name) }}
{{- else if has $.service $readers }}
{{- if and $variable.toggle (kindIs "bool" $value) }}
{{- $value = $value | ternary "on" "off" }}{{/* YAML has read these words as true and false. */}}
{{- end }}
{{ quote $name }}: {{ kindIs "string" $value | ternary $value (toJson $value) | toJson }}
{{- else if hasKey $forThisOne $name }}
{{- fail (printf "%s.settings has %s, which is read by: %s" $.service $name (join ", " $readers)) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Settings are in the pod's own spec, so that changing one replaces the pods that read it. */}}
{{- define "outboard.environment" -}}
{{- $secret := .root.Values.secret }}
{{- $given := include "outboard.givenSettings" . | fromYaml }}
{{- $needed := list "POSTGRES_URL" "REDIS_URL" "ENCRYPTION_KEY" "OUTBOARD_TUNNEL_KEY"
  "OUTBOARD_DRIVER_KEY" "OUTBOARD_GITHUB_KEY" -}}
envFrom:
  - secretRef: {name: {{ $secret }}-{{ .service }}, optional: true}
env:
  - name: POD_ADDRESS
    valueFrom: {fieldRef: {fieldPath: status.podIP}}
  {{- range $name, $variable := .root.Files.Get "variables.yaml" | fromYaml }}
  {{- if and $variable.secret (has $.service $variable.readers) (not (hasKey $given (print $name "_FILE"))) }}
  - name: {{ $name }}
    valueFrom:
      secretKeyRef: {name: {{ $secret }}, key: {{ $name }}, optional: {{ not (has $name $needed) }}}
  {{- end }}
  {{- end }}
  {{- range $name, $value := $given }}
  - name: {{ quote $name }}
    value: {{ replace "$" "$$" $value | quote }} {{- /* Kubernetes would expand $$ and $(NAME). */}}
  {{- end }}
  {{- range $name, $value := include "outboard.chartSettings" . | fromYaml }}
  - name: {{ $name }}
    value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
{{- end }}
