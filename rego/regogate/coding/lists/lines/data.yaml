# Whole commands that need no person, for programs of which only a few uses are harmless.

# These may be run with `--version` or `--help` alone, as may those in `../commands`.
# pip, pytest, yarn, pnpm, gradle, dotnet and the like are missing, since they may run a project's files even then.
# The help of helm shows `HELM_KUBETOKEN`.
described: >-
  python python3 node bun deno java javac ruby gem php perl gcc g++ cc clang clang++ ld as gdb make cmake ninja uv ruff
  cargo rustc mvn gh curl wget psql mysql sqlite3 redis-cli redis-server docker podman kubectl terraform tar zip unzip
  gzip xz zstd rsync brew conda apt apt-get dpkg rpm systemctl tmux vim nvim less man ps top rm ln chmod chown patch
  tsc protoc pandoc shellcheck opa

# Regular expressions for all of a program's arguments. A tab stands for a space within one.
# <name> is a word that is no option, <file> a path, <text> any one word, and <columns> a list of those of `ps`.
parts:
  <name>: '\w[\w.:@+-]*'
  <file>: '[\w./][\w./+-]*'
  <text>: '[^ *?\[]+'
  <columns>: '([-+]?(p?pid|pgid|user|uid|%cpu|%mem|pcpu|pmem|rss|vsz|state?|tty|e?time|l?start|comm|command|cmd|args|nice)[=,]?)+'
arguments:
  # Versions and help
  python: [-V+]
  python3: [-V+]
  node: [-v]
  bun: [-v]
  ruby: [-v]
  php: [-v]
  perl: [-v]
  java: [-version]
  javac: [-version]
  gcc: [-v|-dumpversion|-dumpmachine]
  clang: [-v]
  make: [-v]
  mvn: [-v]
  ssh: [-V]
  tmux: [-V|ls|list-sessions]
  openssl: ['version( -a)?']
  rustc: [-V|-vV]
  cargo: ['-V|version|(build|check|test|run|add|doc|tree|install) --help']
  go: ['version|help( [a-z]+)*']
  npm: ['[a-z]+ --help|(root|prefix)( -g)?']
  uv: ['(help|(add|run|sync|lock|venv|pip( [a-z]+)?) --help)']
  gh: ['version|(pr|issue|repo|run|release|workflow|api)( (list|view|create|merge))? --help']
  man: ['(-[fkw] |[1-8] )?<name>']
  whatis: [<name>]
  apropos: [<name>]
  help: [<name>]
  git:
    - '[a-z][a-z-]* --help|help( <name>)?'
    - '(add|branch|checkout|commit|diff|fetch|log|merge|pull|push|rebase|reset|restore|stash|status|switch|tag) -h'
    - 'cat-file -[est] [\w/~^-]+'
    - 'stash (list( --oneline| --date=\w+)*|show --(stat|name-only|name-status)( stash@\{[0-9]+\})?)'

  # Archives
  tar: ['(-?([zjJv]*t[zjJv]*f)|-t( -[zjJv])* -f|--list( --verbose| --gzip)* (-f|--file)) <file>']
  unzip: ['(-l|-v|-Z1?) <file>']
  zipinfo: ['(-[1hlt] )?<file>']
  jar: ['-?tv?f <file>']
  gzip: ['(-l|-t|-dc|-cd) <file>\.t?gz']
  gunzip: ['(-l|-t|-c) <file>\.t?gz']

  # The system. Where Linux's `ps` can't make sense of its options, it reads `-e` as BSD's `e`, and shows environments.
  ps:
    - ''
    - '([auxwf]+|-aux|-[eA][fFl]?|(-[eA] -|-[eA]|-ax|ax|-)o <columns>)( --sort[= ]<columns>| --forest| --no-headers)*'
    - '-f?p [0-9,]+( -o <columns>)*'
  top: ['-b ?-?n ?1|-l 1( -n [0-9]+)?']
  pgrep: ['-l <name>']
  arch: ['']
  mount: ['']
  ifconfig: ['(-a)?']
  ip: ['(-[46c] |-br |-brief )*(a|addr|address|link|r|route)( show| list)?']
  sysctl: ['(-n )?(hw|machdep\.cpu)\.[\w.]+']
  nvidia-smi: ['(-L)?']
  systemctl: ['(--user )?((is-active|is-enabled|is-failed) <name>|list-(units|unit-files|timers))( --(type|state)=\w+| --all| --failed| --no-pager)*']

  # Installed packages
  dpkg: ['(-l|--list|-s|-L)( <name>)*|--print-architecture']
  apt: ['list( --installed| --upgradable)?( <name>)*']
  apt-cache: ['(policy|show|search)( <name>)+']
  rpm: ['-q[ail]?( \w[\w+-]*)*']
  brew: ['(list|ls)( --versions| --formula| --cask)*|--prefix|leaves']
  conda: ['env list|info --envs|list']

  # Containers and clusters: names and states. `inspect`, `describe`, `logs` and `-o yaml` may show credentials, and
  # `docker compose ps` fills in the project's file from the environment.
  docker: &containers
    - '-v|version|(compose (version|ls)|system df|context show|stats --no-stream)'
    - '(ps|images( \w[\w./:-]*)?|(container|image|volume|network|context) (ls|list))( -[alqs]+| --(all|quiet|size|no-trunc|digests)| -n [0-9]+| (-f |--(filter|format)[= ])<text>)*'
    - '([a-z]+|(compose|container|image|volume|network) [a-z]+) --help'
  podman: ['-v|version|(ps|images)( -[aq]+)*']
  kubectl:
    - 'version( --client)?|cluster-info|api-resources|config (current-context|get-contexts)|[a-z]+ --help'
    - >-
      ((-n|--namespace) <name> )?(get|top)
      ((all|po|pods?|no|nodes?|ns|namespaces?|svc|services?|deploy|deployments?|rs|replicasets?|sts|statefulsets?|ds|daemonsets?|jobs?|cronjobs?|ing|ingress|ingresses|pvc?|endpoints|hpa|crds?|events),?)+(
      <name>| -A| --all-namespaces| --show-labels| --no-headers| -o ?(wide|name)| (-n |--(namespace|context)[= ])<name>|
      (-l |--selector[= ])\w[\w./=,-]*)*
  helm: ['version( --short)?|(list|ls)( -[aA]| --all| --all-namespaces| (-n|--namespace) <name>)*']
