# Paths count from this file's folder. Edits of `principals` and `executors` need no restart; others do.

agent_port:
  listen: 127.0.0.1:8700
operator_port:  # Keep agents away from this one.
  listen: 127.0.0.1:8701

policy:
  folder: policy  # A saved edit is live within two seconds.

# Agents. Each can see and call only the tools whose permission it holds.
principals:
  agent:
    tenant: default
    permissions: [credits.balance, credits.grant]
  coder:  # For `regogate hook install claude-code`, `codex` or `gemini`.
    tenant: default
    permissions: [local.call]  # Add sessions.user to trust prompts, if no tool can read the key.

# People and systems that use the operator port.
operators:
  operator:
    roles: [auditor, requester, revealer, admin]
    tenants: ["*"]
  approver:  # Someone else, since whoever asks for a job can't approve its calls.
    roles: [approver]
    tenants: ["*"]

# After adding an executor or changing a tool, run `regogate tools pin`.
executors:
  credits:
    type: tools.py
    url: http://127.0.0.1:8710

  # payments:
  #   type: payments
  #   url: http://127.0.0.1:8711
  #   env_file: secrets/payments.env  # Holds STRIPE_API_KEY=...
