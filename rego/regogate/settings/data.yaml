# Policy reads this file as data.regogate.settings.

refunds:
  # In minor units, by currency. A refund in a currency that isn't listed always waits for a person.
  usd:
    automatic: 10000

mail:
  # Exact domains. A subdomain needs its own line.
  domains:
    - example.com
    - example.org
  # The kinds of value that a mail may carry. A token of any other kind, such as secret or card, is refused.
  kinds: [email, person, user, phone, iban, ip, cidr, host, mac]
