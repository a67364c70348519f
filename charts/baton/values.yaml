# One image, built from ops/Containerfile, serves every role.
image:
  repository: localhost/baton
  # Also the release's name in `baton rollout status`. The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

logFormat: json  # or text

# Left empty, each of these Secrets is generated once and then left alone. Name your own for `helm template` or
# Argo CD, which cannot see that one exists.
existingSecrets:
  credentials: ""  # admin-token, nats-password, nats-client-password
  gatewayTls: ""   # ca.crt, tls.crt, tls.key
  natsTls: ""      # ca.crt, tls.crt, tls.key

# The private hosts and networks that webhooks, polls and MQTT nodes may reach, as BATON_EGRESS_ALLOW has them:
# such as mosquitto.home.svc.cluster.local, "*.corp.example" or 10.1.0.0/16. Public addresses need no entry.
egressAllow: []

executor:
  replicas: 2
  # How long a stopping executor waits for heirs to its lanes. The pod's grace period follows from it.
  drainSeconds: 20
  # How many new pods rehearse at once. No old pod stops until a new one has passed.
  maxSurge: 1
  # An upgrade is reported as stalled if a new pod is not ready in this time. Nothing is stopped.
  progressDeadlineSeconds: 600
  # An executor uses at most about one core. Set no CPU limit: throttling pauses all of its programs.
  resources:
    requests: {cpu: 200m, memory: 256Mi}
  # Needs metrics-server. `replicas` is then ignored.
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    # The mean use of an executor to aim for. Leave room to take on the lanes of one that fails.
    targetCpu: 500m
    scaleDownAfterSeconds: 600
  extraEnv: []
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

gateway:
  replicas: 2
  # How long a stopping gateway goes on serving, while its address leaves the Service.
  preStopSeconds: 5
  # Further DNS names and IP addresses for the generated certificate.
  extraNames: []
  # Ticks over HTTPS, on port 7401.
  ingest:
    enabled: true
    tokenSecret: ""  # a Secret with `ingest-token`, which can do nothing but send ticks
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  extraEnv: []
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

controller:
  enabled: true
  # A label selector. Releases that share a namespace must each run different Programs.
  programSelector: ""
  resources:
    requests: {cpu: 25m, memory: 128Mi}
  extraEnv: []
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Three NATS servers, which hold all of the fleet's state.
nats:
  enabled: true
  image:
    repository: nats
    tag: 2.15.1-alpine  # the probes need its wget
    pullPolicy: IfNotPresent
  storage:
    storageClassName: ""  # the cluster's default if empty
    # For each server, in Gi or Ti. NATS fills at most nine tenths; the default retention takes up to 23.5 GiB.
    size: 32Gi
  # Further DNS names and IP addresses for the generated certificate.
  extraNames: []
  # On a busy node, CPU is shared out by request. Every output waits for these servers, so they get the most.
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  extraEnv: []
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Your own NATS, with `nats.enabled: false`.
externalNats:
  url: ""             # several take commas
  passwordSecret: ""  # a Secret with `username` and `password`
  credsSecret: ""     # or one with `nats.creds`
  caSecret: ""        # a Secret with `ca.crt`; TLS is then required

# Who may connect, as lists of NetworkPolicy peers. The release's own pods always may, and an empty list adds nobody.
networkPolicy:
  enabled: true
  gatewayFrom:
    - namespaceSelector: {}
  ingestFrom:
    - namespaceSelector: {}
  natsFrom:
    - podSelector: {}
  metricsFrom:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/name: prometheus}
  # A second fence behind `egressAllow`. Executors may then reach DNS, the release's pods, and what these
  # NetworkPolicy egress rules name: your brokers and servers, and an external NATS.
  executorEgress:
    enabled: false
    rules: []

monitoring:
  # These two need the Prometheus Operator.
  podMonitor:
    enabled: false
    interval: 10s
  rules:
    enabled: false
    disabled: []  # names of alerts
    runbookUrl: ""  # where you serve docs/runbook.md; each alert then links to its entry
  # Put on both, for your Prometheus to select them by.
  labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}
