apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "agent-sandbox.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "agent-sandbox.selector" . | nindent 6 }}
