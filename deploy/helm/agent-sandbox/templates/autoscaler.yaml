{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "agent-sandbox.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "agent-sandbox.name" . }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    # Queued turns and running ones. By the queue alone, busy pods would go as soon as it is empty.
    - type: External
      external:
        metric:
          name: abx_turns_unfinished
          selector:
            matchLabels: {release: {{ quote .Release.Name }}}
        target:
          type: AverageValue
          averageValue: {{ mul .Values.maxTurns .Values.autoscaling.busyPercent 10 }}m
  behavior:
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
{{- end }}
