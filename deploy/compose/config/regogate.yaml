# Mounted at /run/regogate, so ../secrets is right both here and in a container, which has only its own secrets there.
secrets_folder: ../secrets

agent_port:
  listen: 0.0.0.0:8700
operator_port:
  listen: 172.29.87.2:8701  # On the network `operators` alone. With 0.0.0.0, agents would reach it.
  public_url: http://127.0.0.1:8701

store:
  url: postgresql://regogate@postgres:5432/regogate
  password_file: ../secrets/postgres.password

policy:
  url: http://opa:8181
  bundle: policy.tar.gz
  public_key_file: policy.pub

principals:
  support:
    tenant: acme
    permissions: [payments.read, payments.refund, mail.send]

operators:
  operator:
    roles: [auditor, requester, revealer, admin]
    tenants: ["*"]
  approver:
    roles: [approver]
    tenants: ["*"]

executors:
  payments:
    type: payments
    url: http://payments:8711
    listen: 0.0.0.0:8711
    tenants: [acme]
    env_file: ../secrets/payments.env
  mail:
    type: mail
    url: http://mail:8712
    listen: 0.0.0.0:8712
    tenants: [acme]
    env_file: ../secrets/mail.env
    settings: {host: smtp.example.com, username: support, sender: support@example.com}
