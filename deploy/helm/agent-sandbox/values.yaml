# Required: an image built from deploy/Containerfile, with its tag or digest.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# The name of a Secret of yours, whose keys become the servers' variables. It must have
# ABX_AGENTS_DATABASE_URL, and ABX_SERVER_TOKEN or a policy's tokens. OPENAI_API_KEY goes there too.
secret: agent-sandbox

# Settings that are no secret, such as ABX_AGENTS_FEATURES or OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}

# landlock: passes the `restricted` Pod Security level, and needs nodes with Linux 6.7 or later.
# bubblewrap: confines agents better, but needs the `privileged` level, although no container is
# privileged, and pods with user namespaces, which NFS volumes do not support.
isolation: landlock

replicas: 2 # without autoscaling
maxTurns: 8 # running at once in each pod
drainSeconds: 300 # how long a pod that is stopping waits for its running turns
maxUnavailable: 1 # pods that evictions may take at once

# Keep one sandbox well below the pod's limit. At that limit, Kubernetes kills the whole container.
sandboxMemoryBytes: 4294967296
resources:
  requests: {cpu: "2", memory: 8Gi}
  limits: {memory: 16Gi}

# The files that all servers share. The class must offer ReadWriteMany. On NFS or EFS, give it the
# mount option lookupcache=positive.
storage:
  existingClaim: ""
  className: ""
  size: 100Gi

# Needs the external metric abx_turns_unfinished. ../prometheus*.yaml provide it.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  busyPercent: 75 # of a pod's turns

service:
  type: ClusterIP
  port: 9000
  annotations: {}

# For a policy file or a bridge's routes, say.
extraVolumes: []
extraVolumeMounts: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
