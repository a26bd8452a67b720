# A name matches at any depth, in any case, with all that is below it. `*` stands for any text within one name.

# Add your own under `coding.credentials` in the settings, and not here: a search looks on disk only for these.
credentials: [
  .env, .env~, .env.*, .env-*, .env_*, "*.env", .envrc, .dev.vars,
  .ssh, id_rsa*, id_dsa*, id_ecdsa*, id_ed25519*, .gnupg, .password-store, Keychains,
  "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.ppk",
  .aws, .azure, .kube, kubeconfig, .config/gcloud, .config/gh, .docker/config.json,
  "*.tfvars", "*.tfstate", "*.tfstate.*", .vault-token,
  .netrc, _netrc, .npmrc, .pypirc, .pgpass, .my.cnf, .htpasswd, .git-credentials,
  .bash_history, .zsh_history, .psql_history, .mysql_history,
  credentials.json, credentials.toml, credentials.y*ml, credentials.tfrc.json, .credentials*,
  service-account*.json, service_account*.json, client_secret*.json,
  secrets, .secrets, secrets.json, secrets.toml, secrets.y*ml,
  .claude.json, .codex/auth.json, .gemini/oauth_creds.json, keys.yaml, regogate.db*,
]
# Absolute, as a regular expression.
system_credentials: ^(/private)?/etc/(g?shadow-?|master\.passwd|sudoers|ssl/private)(/|$)|^/proc/.*/mem$|^(/proc/.*)?/environ$

# These match only a path's end. So do the endings under `source`.
not_credentials: ["*.example", "*.sample", "*.template", "*.dist", "*.pub", cacert.pem, .env/bin/*]

# In these folders of the workspace, a file with such a name waits, and is not denied.
fixtures: /(tests?|__tests__|spec|testdata|fixtures|__fixtures__)/

# Files outside the workspace that may be read.
public: ^/(etc/((os|lsb|redhat|alpine)-release|debian_version|issue|hostname|timezone|shells)|proc/(cpuinfo|meminfo|loadavg|uptime|version))$

# Endings of source files, by the names that `rg --type` has for them.
source:
  py: .py
  js: .js .jsx
  ts: .ts .tsx
  go: .go
  rust: .rs
  java: .java
  kotlin: .kt
  ruby: .rb
  c: .c .h
  cpp: .cpp .h
  cs: .cs
  md: .md

# What keeps an agent governed, beside the files that its hook names.
settings: [
  .claude/settings*.json, claude-code/managed-*, ClaudeCode/managed-*,
  .codex/config.toml, .codex/hooks.json, .codex/managed_config.toml, etc/codex,
  .gemini/settings.json, .gemini/trusted*.json, etc/gemini-cli, GeminiCli/*.json,
  regogate.yaml, tools.lock.json, policy/regogate,
]

# The agents' skills and memory, which may be read. A change waits. From the home folder, as a regular expression.
instructions: ^/\.(claude|codex|gemini)/((CLAUDE|AGENTS|GEMINI)\.md|((plugins/cache/.+/)?skills|projects/[^/]+/memory)(/.*)?)$

# The agents' own plans and long results, which their file tools may use. From the home folder, as a regular expression.
notes: ^/(\.claude/(plans|projects/[^/]+/[^/]+/tool-results)|\.gemini/tmp/[^/]+/([^/]+/)?(plans|tool-outputs(/[^/]+)?))/\w[\w.-]*\.(md|txt)$
