# The demo's config. Addresses are chosen anew when one is taken; all else is yours to edit.

agent_port:
  listen:
operator_port:
  listen:

# The demo runs OPA itself, from the folder `policy`, and does not restart it.
policy:
  url:
  token_file: secrets/opa.token

principals:
  support-acme:
    tenant: acme
    permissions: [payments.read, payments.refund, mail.send]
  support-globex:
    tenant: globex
    permissions: [payments.read, payments.refund, mail.send]
  netops:
    tenant: acme
    permissions: [opnsense.read, opnsense.block, opnsense.firewall]

operators:
  operator:
    roles: [auditor, requester, revealer, admin]
    tenants: ["*"]
  approver-1:
    roles: [approver]
    tenants: [acme, globex]
  approver-2:
    roles: [approver]
    tenants: [acme, globex]

ask:
  principal: support-acme

executors:
  payments:
    type: payments
    url:
    tenants: [acme, globex]
    env_file: secrets/payments.env
    settings:
      trust_receipt_email: true  # This shop takes it from the customer's verified account.
      url:
  mail:
    type: mail
    url:
    tenants: [acme, globex]
    env_file: secrets/mail.env
    settings:
      host: 127.0.0.1
      port:
      security: none
      username: support
      sender: support@example.com
  opnsense:
    type: opnsense
    url:
    tenants: [acme]
    env_file: secrets/opnsense.env
    settings:
      url:
