{{- define "agent-sandbox.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- $name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "agent-sandbox.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "agent-sandbox.metadata" -}}
name: {{ include "agent-sandbox.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "agent-sandbox.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The settings that are no secret. toJson keeps a large number from becoming 1e+09. */}}
{{- define "agent-sandbox.env" -}}
{{- $own := dict
  "ABX_AGENTS_ISOLATION" "isolation"
  "ABX_AGENTS_MAX_TURNS" "maxTurns"
  "ABX_AGENTS_MAX_MEMORY_BYTES" "sandboxMemoryBytes"
  "ABX_SERVER_DRAIN_TIMEOUT" "drainSeconds" }}
{{- $env := merge (deepCopy .Values.env) (dict "ABX_SERVER_LOG_FORMAT" "json") }}
{{- range $name, $_ := .Values.env }}
  {{- if hasKey $own $name }}
    {{- fail (printf "Set the value %s instead of env.%s." (get $own $name) $name) }}
  {{- else if regexMatch "_(KEY|TOKEN|DATABASE_URL|HEADERS)$" $name }}
    {{- fail (printf "Put %s into the Secret %s instead of env." $name $.Values.secret) }}
  {{- end }}
{{- end }}
{{- range $name, $value := $own }}
  {{- $_ := set $env $name (get $.Values $value) }}
{{- end }}
{{- range $name, $value := $env }}
- name: {{ quote $name }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
