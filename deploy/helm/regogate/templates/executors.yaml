{{- range $name, $each := .Values.executors }}
{{- if $each.config.type }}
{{- $fullName := printf "%s-executor-%s" $.Release.Name $name }}
{{- $labels := printf "%s\nregogate/executor: %q" (include "regogate.labels" (list $.Release.Name "executor")) $name }}
{{- $section := merge (dict "url" (printf "http://%s:8710" $fullName) "listen" "0.0.0.0:8710") $each.config }}
{{- if $each.secret }}{{ $_ := set $section "env_file" (printf "/run/backend/%s.env" $name) }}{{ end }}
{{- /* Any config must name a principal. `tokens` says what to keep out of the executor's log. */}}
{{- $config := dict "secrets_folder" "/run/secrets" "principals" (dict "unused" dict) "executors" (dict $name $section) }}
{{- $config = merge $config (pick $.Values.config "tokens") | toPrettyJson }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $fullName }}
data:
  regogate.yaml: | {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $fullName }}
spec:
  # Never two at once: an executor remembers in its own memory which calls still run.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $config | quote }}
    spec:
      {{- include "regogate.pod" $ | nindent 6 }}
      containers:
        - name: executor
          image: {{ $each.image | default $.Values.image | quote }}
          args: [executor, {{ quote $name }}]
          ports: [{name: executor, containerPort: 8710}]
          startupProbe: {httpGet: {path: /healthz, port: 8710}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8710}, timeoutSeconds: 5}
          {{- with $each.resources }}
          resources: {{ toJson . }}
          {{- else }}
          resources: {requests: {cpu: 100m, memory: 192Mi}, limits: {memory: 512Mi}}
          {{- end }}
          securityContext: {{- include "regogate.confined" $ | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /run/regogate, readOnly: true}
            - {name: grant, mountPath: /run/secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $each.secret }}
            - {name: backend, mountPath: /run/backend, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          projected:
            sources: [{configMap: {name: {{ $fullName }}}}, {configMap: {name: {{ quote $.Values.files }}}}]
        - name: grant
          secret:
            secretName: {{ quote $.Values.keys }}
            defaultMode: 0440
            items: [{key: grant-{{ $name }}.key, path: grant-{{ $name }}.key}]
        - {name: tmp, emptyDir: {}}
        {{- with $each.secret }}
        {{- if eq . $.Values.keys }}{{ fail "an executor's secret must not be the one with the gateway's keys" }}{{ end }}
        - {name: backend, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $fullName }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports: [{name: executor, port: 8710}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $fullName }}
spec:
  podSelector:
    matchLabels: {{- $labels | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "regogate.labels" (list $.Release.Name "gateway") | nindent 14 }}
      ports: [{port: 8710}]
  egress:
    {{- include "regogate.dns" $ | nindent 4 }}
    {{- range $each.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
