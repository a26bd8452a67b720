# Policy reads this file as data.regogate.settings.

refunds:
  # In minor units, by currency. A refund in a currency that isn't listed always waits for a person, and has no cap.
  usd:
    window_seconds: 86400
    automatic: 10000 # On one charge within the window. More waits for a person.
    tenant_cap: 100000 # For a whole tenant within the window. No approval lifts it.

mail:
  # Exact domains. A subdomain needs its own line.
  domains:
    - example.com
    - example.org
  # The kinds of value that a mail may carry. A token of any other kind, such as secret or card, is refused.
  kinds: [email, person, user, phone, iban, ip, cidr, host, mac]
