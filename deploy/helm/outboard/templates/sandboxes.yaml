{{- if eq .Values.sandboxes.provider "kubernetes" }}
{{- $name := include "outboard.name" . }}
{{- $namespace := include "outboard.sandboxNamespace" . }}
{{- if eq $namespace .Release.Namespace }}
{{- fail "sandboxes.namespace must not be the release's, where a driver's pod could read every secret" }}
{{- end }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    {{- include "outboard.labels" . | nindent 4 }}
    # No other level admits a pod that brings its own seccomp filter.
    pod-security.kubernetes.io/enforce: privileged
  annotations:
    # Its pods may hold files that no checkpoint has yet.
    helm.sh/resource-policy: keep
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-driver
  namespace: {{ $namespace }}
  labels: {{- include "outboard.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-driver
  namespace: {{ $namespace }}
  labels: {{- include "outboard.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-driver}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-driver, namespace: {{ .Release.Namespace }}}
{{- if .Values.sandboxes.networkPolicy }}
---
# This is a second layer, since a sandbox's commands have no way to the pod's network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-sandboxes
  namespace: {{ $namespace }}
  labels: {{- include "outboard.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: outboard, app.kubernetes.io/component: sandbox}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7430}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}
          podSelector:
            matchLabels: {{- include "outboard.selector" (dict "root" . "service" "driver") | nindent 14 }}
{{- end }}
{{- if .Values.sandboxes.admissionPolicy }}
---
# Where Pod Security admits everything, the right to create a pod would be root on a node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $namespace }}
  labels: {{- include "outboard.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - message: A sandbox may not share the node's network, processes or IPC.
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false) &&
        variables.containers.all(c, c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0))
    - message: A sandbox may have no volumes but empty folders.
      expression: object.spec.?volumes.orValue([]).all(v, has(v.emptyDir))
    - message: A sandbox may have no privileges or capabilities.
      expression: >-
        variables.containers.all(c,
          !c.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
          !c.?securityContext.?privileged.orValue(false) &&
          'ALL' in c.?securityContext.?capabilities.?drop.orValue([]) &&
          size(c.?securityContext.?capabilities.?add.orValue([])) == 0)
    - message: A sandbox may not run as root.
      expression: >-
        variables.containers.all(c, c.?securityContext.?runAsUser.orValue(
          object.spec.?securityContext.?runAsUser.orValue(0)) != 0)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $namespace }}
  labels: {{- include "outboard.labels" . | nindent 4 }}
spec:
  policyName: {{ $namespace }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ $namespace }}}
{{- end }}
{{- end }}
