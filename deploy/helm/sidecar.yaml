# Example values: a gateway in the pod of one agent.
shape: sidecar
image: registry.example.com/regogate:0.1.0

agent:
  container:
    image: registry.example.com/support-agent:1
    env:
      - {name: REGOGATE_KEY, valueFrom: {secretKeyRef: {name: support-agent, key: key}}}

config:
  principals:
    support: {tenant: acme, permissions: [payments.read, payments.refund, mail.send]}
  operators:
    operator: {roles: [auditor, requester, revealer, admin], tenants: ["*"]}
    approver: {roles: [approver], tenants: ["*"]}

executors:
  payments:
    config: {type: payments, tenants: [acme]}
    secret: regogate-payments
    egress: [{ports: [{port: 443}]}]
  mail:
    config:
      type: mail
      tenants: [acme]
      settings: {host: smtp.example.com, username: support, sender: support@example.com}
    secret: regogate-mail
    egress: [{ports: [{port: 587}]}]

gateway:
  egress: [{ports: [{port: 443}]}]  # For the agent's model.

allow:
  operators: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
