{{- $labels := include "regogate.labels" (list .Release.Name "gateway") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-gateway
data:
  regogate.yaml: | {{- include "regogate.config" . | nindent 4 }}
---
# Headless, and with pods that are not ready, so that Prometheus finds every replica in an outage too.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-operator
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- $labels | nindent 4 }}
  ports: [{name: operator, port: 8701}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-gateway
spec:
  podSelector:
    matchLabels: {{- $labels | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty `from` admits everyone, so with no peers there is no rule. */}}
  {{- $ingress := list }}
  {{- if and .Values.allow.agents (eq .Values.shape "shared") }}
    {{- $ingress = append $ingress (dict "from" .Values.allow.agents "ports" (list (dict "port" 8700))) }}
  {{- end }}
  {{- with .Values.allow.operators }}
    {{- $ingress = append $ingress (dict "from" . "ports" (list (dict "port" 8701))) }}
  {{- end }}
  ingress: {{ toJson $ingress }}
  egress:
    {{- include "regogate.dns" . | nindent 4 }}
    - to:
        - podSelector:
            matchLabels: {{- include "regogate.labels" (list .Release.Name "executor") | nindent 14 }}
      ports: [{port: 8710}]
    {{- range .Values.gateway.egress }}
    - {{ toJson . }}
    {{- end }}
