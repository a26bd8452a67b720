# Example values: replicas that serve many agents.
shape: shared
image: registry.example.com/regogate:0.1.0

config:
  store: {url: "postgresql://regogate@postgres.databases:5432/regogate"}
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
  egress:
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: databases}}}]
      ports: [{port: 5432}]

allow:
  agents: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: agents}}}]
  operators: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
