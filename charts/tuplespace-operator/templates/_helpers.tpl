{{- define "operator.name" -}}
{{ contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-operator" .Release.Name) }}
{{- end }}

{{- define "operator.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Each TupleSpace's NetworkPolicy admits the operator by this name label. */}}
{{- define "operator.selectorLabels" -}}
app.kubernetes.io/name: tuplespace-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "operator.labels" -}}
{{ include "operator.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
