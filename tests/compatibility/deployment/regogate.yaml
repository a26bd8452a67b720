agent_port:
  listen: 127.0.0.1:8700
operator_port:
  listen: 127.0.0.1:8701

principals:
  support: {tenant: acme, permissions: [shop.credit, shop.notify]}

operators:
  operator: {roles: [auditor, requester, revealer, admin], tenants: ["*"]}
  approver-1: {roles: [approver], tenants: [acme]}
  approver-2: {roles: [approver], tenants: [acme]}

executors:
  shop:
    type: tools.py
    url: http://127.0.0.1:8710
    tenants: [acme]

retention:
  audit_days: 30
