# Policy reads this file as data.regogate.settings.

# What policy says against these is recorded, and NOT ENFORCED. It is for rolling out an agent or a rule.
observe:
  principals: [] # Agents, or "*" for all.
  packages: [] # As in `orders`, for regogate.policy.orders. Its `allow`, `vouch` and `release` count for nothing.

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
  kinds: [email, person, street_address, user, phone, iban, ip, cidr, host, mac]

# Holds calls that text from an outsider could have steered.
provenance:
  mode: default # Or strict, or off.
  # The agents whose own key is under these rules. An operator's session always is.
  standing: ["*"]
  # A message may name hosts and links under these domains, wherever they came from.
  own_domains: []
  # Calls may go to these, wherever they came from: ann@example.com, "*@example.com", docs.example.com, "*.example.com".
  known_destinations: []
  # Writes that need no named target, each with the reason why that is safe, as in `notes_add: It is easily undone.`
  bounded: {}

# Reading, editing and committing inside these folders needs no person.
workspace:
  folders: [] # Absolute paths, as in /home/ann/project.
  # Hidden files, agents' instructions and CI files still wait. These add to them and take from them, as in "*.pem".
  protected: []
  unprotected: []
  # Other tools that only work on the files that they are given, by their full names.
  tools: []

# For the hooks of Claude Code, Codex and Gemini CLI. These add to the lists in regogate/coding/lists.
coding:
  enabled: true
  commands: [] # They run with no person asked, as in `make test`, or `pytest *` with any arguments.
  denied_commands: [] # A program and words that it must have, as in `terraform destroy`.
  tools: [] # They run with no person asked, as in WebSearch or "mcp__docs__*".
  credentials: [] # No call may reach these, as in ~/.config/mytool or /srv/app/prod.yaml.
  not_credentials: [] # Exceptions to the shipped names, as in .env.test or "tests/*.pem".
  gateway_servers: [regogate] # The agent's names for this gateway's MCP server, whose calls are judged there.

# What a session may spend with no person asked, also on things that its request does not name. For example:
#   shopping: {max: 5000, tools: {shop_buy: facts.item.price_minor, shop_add_to_cart: 0}}
budgets: {}

# For CrowdSec, WireGuard and OPNsense.
network:
  # No call may block, route or redirect these, or a range that overlaps one. List your resolvers,
  # your gateways, the firewall's own addresses, and those that your administrators come from.
  protected:
    - 192.0.2.53 # The demo's resolver.
    - 127.0.0.0/8
    - ::1
  # A range with a shorter prefix is denied.
  shortest_prefix: {ipv4: 16, ipv6: 32}
  # Blocking one public address needs no person, within these bounds. The count is for a whole tenant.
  automatic:
    blocks_per_hour: 20
    ban_seconds: 86400
  # Firewall rules that can't be edited, moved, switched or deleted: a uuid, or a description in any case,
  # where * stands for any text. A rule that blocks from anywhere to anywhere is always protected.
  protected_rules: ["*default deny*", "*anti-lockout*"]
  # Aliases that only block_ip and unblock_ip may change. A rule that uses one is protected too.
  protected_aliases: [regogate_blocked]

# A call waits for a person if it takes a token from one executor's results to another executor.
tokens:
  # The exceptions, by the executors' names in regogate.yaml. With `{git: [files]}`, git may receive what
  # files returned. "*" stands for any executor, on either side. This lets no secret or card through.
  receivers: {}

# For these tools, SQL that only reads runs, and any other waits for a person.
sql:
  tools: [] # Full names, as in db_query or local.run_sql.
  functions: [] # Your own that only read, in lower case and as they are called: tax, billing.tax.
  arguments: [] # Those beside the SQL in which any text is harmless, as in note.
  # No approval lifts these.
  denied_verbs: [] # As in drop or truncate.
  denied_tables: [] # As in salaries, hr.salaries or hr.*.
