{{- if eq .Values.shape "sidecar" }}
{{- $labels := include "regogate.labels" (list .Release.Name "gateway") }}
{{- $uid := int .Values.agent.uid }}
{{- $agent := deepCopy .Values.agent.container }}
{{- $_ := required "a sidecar needs agent.container.image" $agent.image }}
{{- range $agent.volumeMounts }}
  {{- if hasPrefix "gateway-" .name }}{{ fail "the agent must not mount the gateway's volumes" }}{{ end }}
{{- end }}
{{- $confined := include "regogate.confined" . | fromYaml }}
{{- $_ = set $agent "securityContext" (merge (dict "runAsUser" $uid "runAsGroup" $uid) (omit $confined "readOnlyRootFilesystem")) }}
{{- $_ = set $agent "name" "agent" }}
{{- $scheme := ternary "http" "https" (empty (dig "agent_port" "tls" "" .Values.config)) }}
{{- $url := dict "name" "REGOGATE_URL" "value" (printf "%s://127.0.0.1:8700" $scheme) }}
{{- $_ = set $agent "env" (prepend ($agent.env | default list) $url) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  serviceName: {{ .Release.Name }}-operator
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/config: {{ include "regogate.config" . | sha256sum | quote }}
    spec:
      {{- include "regogate.pod" . | nindent 6 }}
      initContainers:
        # The pod has one loopback, and a NetworkPolicy can't tell its containers apart. The kernel can, by user.
        # If these rules can't be loaded, the agent never starts.
        - name: fence
          image: {{ quote .Values.image }}
          command: [nft]
          args:
            - |
              table inet regogate
              flush table inet regogate
              table inet regogate {
                chain agent {
                  # Or it could pose as the gateway while that restarts, and collect operators' keys.
                  tcp sport { 8700, 8701 } drop
                  ct direction reply accept
                  oif lo tcp dport 8700 accept
                  oif != lo udp dport 53 accept
                  oif != lo tcp dport { 53{{ range .Values.agent.ports }}, {{ int . }}{{ end }} } accept
                  meta l4proto tcp reject with tcp reset
                  drop
                }
                chain output {
                  type filter hook output priority filter
                  meta skuid {{ $uid }} jump agent
                }
              }
          resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 64Mi}}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [NET_ADMIN]}
        - {{- include "regogate.gateway" . | nindent 10 }}
          restartPolicy: Always  # It starts before the agent, and stops after it.
      containers:
        - {{- toYaml $agent | nindent 10 }}
      volumes:
        {{- include "regogate.volumes" . | nindent 8 }}
        {{- range .Values.agent.volumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: gateway-state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.gateway.storage }}}}
{{- end }}
