# docs/start/install.md explains how to install this chart.

images:
  # Where you pushed outboard-service and outboard-driver. It is required.
  registry: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of secrets, which must also be in the sandboxes' namespace.
  pullSecrets: []

# The secret with all of Outboard's secret variables. Each service is given those that it reads.
# A service is also given all of the secret NAME-SERVICE, such as outboard-scheduler, if there is one.
secret: outboard

# Variables that are no secret. Each service is given those that it reads. OUTBOARD_PUBLIC_URL is
# required, and so is OUTBOARD_S3_URL unless there is a blobClaim. docs/reference/configuration.md
# lists them all.
settings: {}

# A PersistentVolumeClaim of yours to keep the blobs in, in place of a bucket. Every pod mounts it.
blobClaim: ""

sandboxes:
  # kubernetes, local or vercel.
  provider: kubernetes

  # The rest is for the provider kubernetes. The default namespace is the release's, with
  # "-sandboxes" added. Drivers may create and delete any pod in it, so keep nothing else there.
  namespace: ""
  createNamespace: true
  # The default is the driver's image.
  image: ""
  # How many pods each driver keeps ready.
  warmPods: 2
  # OUTBOARD_KUBERNETES_POD, with such keys as resources, nodeSelector and runtimeClassName.
  pod: {}
  # Lets only drivers reach a sandbox, and a sandbox reach nothing, where the CNI enforces that.
  networkPolicy: true
  # Refuses pods in that namespace that have privileges or any part of the node. Installing it takes
  # the right to make a ValidatingAdmissionPolicy.
  admissionPolicy: true

# The Service in front of the gateways.
service:
  type: ClusterIP
  port: 80
  annotations: {}

# An Ingress for that Service, if there are hosts. Add "*.DOMAIN" for OUTBOARD_PREVIEW_DOMAIN.
ingress:
  hosts: []
  className: ""
  annotations: {}
  tlsSecret: ""

# What every service has, unless its own section below has the same key.
common:
  # Ignored where autoscaling is enabled.
  replicas: 2
  # A disruption, such as a node's drain, may take this many of a service's pods at a time.
  maxUnavailable: 1
  # Variables for one service, beside `settings`.
  settings: {}
  podAnnotations: {}
  podLabels: {}
  # Annotations such as eks.amazonaws.com/role-arn go here.
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # For files such as OUTBOARD_MODELS_CONFIG and SSL_CERT_FILE.
  volumes: []
  volumeMounts: []

# An autoscaler's `queues` give the jobs for each pod, by the metric outboard_queue_depth.
gateway:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 10, cpu: 600m}

scheduler:
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    queues: {inbox: 128, model: 1000, http: 128}

github:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    queues: {github: 12}

driver:
  # With the provider local, the sandboxes run within these resources and on this volume, so raise
  # both. Kubernetes does not let the volume be changed by an upgrade.
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  storage: {size: 10Gi, className: ""}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    queues: {placement: 8}
    # A driver must be drained before it goes, which an autoscaler does not do.
    behavior:
      scaleUp:
        policies: [{type: Pods, value: 1, periodSeconds: 60}]
      scaleDown: {selectPolicy: Disabled}
