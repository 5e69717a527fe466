{{- $bubblewrap := eq .Values.isolation "bubblewrap" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "agent-sandbox.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "agent-sandbox.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "agent-sandbox.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      # The pause of preStop, the drain, the 10 s of the stop after it, and 5 to spare.
      terminationGracePeriodSeconds: {{ add 5 .Values.drainSeconds 10 5 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- if $bubblewrap }}
      hostUsers: false # which an unmasked /proc requires
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each pod's start would change the mode of every file in every workspace.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: server
          image: {{ quote .Values.image }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          ports:
            - {name: http, containerPort: 9000}
          envFrom:
            - secretRef: {name: {{ quote .Values.secret }}}
          env:
            # Named, so that no pod starts without it and puts SQLite on the shared volume.
            - name: ABX_AGENTS_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.secret }}, key: ABX_AGENTS_DATABASE_URL}
            {{- include "agent-sandbox.env" . | trim | nindent 12 }}
          # A start may have to wait for a migration.
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          # It passes while the database is away, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # A draining server refuses some requests, so the Service has to let go of it first.
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            {{- if $bubblewrap }}
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            {{- else }}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/agent-sandbox}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: state
          persistentVolumeClaim:
            claimName: {{ .Values.storage.existingClaim | default (include "agent-sandbox.name" .) | quote }}
        - {name: tmp, emptyDir: {}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "agent-sandbox.selector" . | nindent 14 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
