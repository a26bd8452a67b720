# Every key, in each form that it takes. It is only read: the files and hosts that it names do not exist.
agent_port:
  listen: 8700
  tls: {cert_file: agent.pem, key_file: agent.key}
  origins: ["https://app.example.com"]
  public_url: https://gate.example.com
operator_port:
  listen: "[::1]:8701"
  tls: {cert_file: operator.pem, key_file: operator.key}
  public_url: https://approvals.example.com
principals:
  support: {tenant: acme, permissions: [shop.credit]}
  bare:
operators:
  operator: {roles: [admin], tenants: ["*"]}
identity:
  issuer: https://login.example.com/realms/main
  jwks_url: https://login.example.com/keys
  ca_file: provider.pem
  subject_claim: sub
  agents:
    audience: https://gate.example.com/mcp
    subject_claim: sub
    name_claim: azp
    tenant_claim: [org, id]
    tenant:
    permissions_claim: scope
    scopes: [shop.credit]
  operators:
    audience: regogate-operators
    subject_claim: sub
    name_claim: email
    tenants_claim:
    tenants: [acme]
    groups_claim: groups
    roles: {finance: [approver]}
  console: {client_id: console, subject_claim: sub, client_secret_file: client.secret, scopes: [email], login_seconds: 600}
  timeout_seconds: 5
  leeway_seconds: 0
  keys_refresh_seconds: 300
  keys_retry_seconds: 10
  keys_max_age_seconds: 3600
  remember_seconds: 86400
  max_identities: 100
executors:
  shop:
    url: https://shop.example.com:8710
    tenants: [acme]
    timeout_seconds: 2.5
    ca_file: shop.pem
    type: tools.py
    listen: 0.0.0.0:8710
    tls: {cert_file: shop.pem, key_file: shop.key}
    env: [SHOP_TOKEN]
    env_file: secrets/shop.env
    settings: {}
policy:
  folder: policy
  bundle: release.tar.gz
  public_key_file: security.pub
  revisions: [aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]
  url: unix:///run/opa.sock
  token_file: opa.token
  ca_file: opa.pem
  timeout_seconds: 2
store: {path: state/regogate.db, url: "postgresql://regogate@db.example.com/regogate", password_file: db.password}
audit: {checkpoint_seconds: 10, checkpoint_file: checkpoints.jsonl, stream: stdout}
retention: {audit_days: 365, data_days: 0.5, archive_folder: archive, every_seconds: 3600}
limits:
  body_bytes: 1048576
  nesting: 32
  result_bytes: 16777216
  requests_per_second: 1000
  in_flight_per_principal: 128
  in_flight: 512
  pending_per_principal: 100
  answer_seconds: 20
tokens:
  words: {project: [Bluebird]}
  word_files: {person: people.txt}
  patterns: {ticket_id: "T-[0-9]{6}"}
  domains: ["*.corp.example.com"]
  phone_regions: [gb]
  unsafe_show: [mac]
  tools: {shop_credit: {unsafe_show: ["*"], kinds: [email, ticket_id]}}
sessions: {ttl_seconds: 28800, idle_seconds: 43200, max_values: 10000, max_phrases: 50000}
ask: {principal: support, model: a-model, base_url: "https://models.example.com", max_steps: 20}
webhook: {url: "https://hooks.example.com/regogate", url_file: null, ca_file: hooks.pem, timeout_seconds: 10}
instance: main
keys_file: keys.yaml
tools_file: tools.lock.json
secrets_folder: secrets
