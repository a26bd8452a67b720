# Commands that need no person. `coding.commands` in the settings adds to them.
#
#   flags       The short options that take no value
#   values      The short options that take one. List none whose value is a file or a program
#   long        The other options. One that ends with `=` takes the next word, unless it has its value attached
#   operands    What it does with the other words: `read` (the default), `list` (names and sizes), `write`, or `text`
#   pattern     Its first operand is no file, but `text`, or a script for `sed`, `awk` or `jq`
#   first       A regular expression that its first operand must match; `each` is one for them all
#   most        How many operands it may have
#   takes_text  Its options' values are never files. Those of other commands are judged as files, to be safe
#   fed         It may be given the files that `find` finds
#   search      It prints what is below a folder: `when` an option matches this, or `unless` one matches that
#   wraps       It is harmless as far as the commands that it starts are
#   like        It has the entry of this name, apart from the keys given here
programs:
  # Reading
  cat: {flags: AbeEnstTuv, long: --number --show-all, fed: true}
  tac: {}
  nl: {flags: p, values: bnsvwi}
  head: {flags: qv0123456789, values: cn, long: --lines= --bytes=, fed: true}
  tail: {flags: fFqrv0123456789, values: cn, long: --lines= --bytes=, fed: true}
  wc: {flags: clLmw, long: --lines --words --bytes --chars, fed: true}
  cut: {flags: ns, values: bcdf, long: --delimiter= --fields= --complement}
  sort: {flags: bcdfghiMnrsuVz, values: kt, long: --reverse --unique --numeric-sort --key=}
  uniq: {flags: cdDiu, values: fsw, most: 1}
  column: {flags: tx, values: cs}
  paste: {flags: s, values: d}
  fold: {flags: s, values: w}
  rev: {}
  comm: {flags: i123}
  cmp: {flags: bls}
  diff:
    flags: abBcdiNpqrsuwy0123456789
    values: UxW
    long: --brief --recursive --unified --color --side-by-side --exclude= --ignore-all-space --strip-trailing-cr
    search: {unless: ^$, follows: true}
  od: {flags: abcdovx, values: AjNt}
  xxd: {long: -p -ps -c= -g= -l= -s=, most: 1}
  hexdump: {flags: Cv, values: ns}
  strings: {flags: a, values: n}
  file: {flags: biL, long: --mime --mime-type --brief, fed: true}
  md5sum: {fed: true}
  sha1sum: {fed: true}
  sha256sum: {fed: true}
  shasum: {values: a, fed: true}
  sha512sum: {fed: true}
  cksum: {}
  sed: {flags: nErsu, values: e, long: --quiet --regexp-extended, pattern: sed, fed: true}
  awk: {values: Fv, pattern: awk}
  gawk: {like: awk}
  jq: {flags: acCejMnrRsS, long: --raw-output --compact-output --sort-keys --slurp --tab --indent=, pattern: jq}
  yq: {flags: r, first: '^\.[\w.\[\]"-]*( \| (keys|length))?$'}

  # Searching
  grep:
    flags: abcEFGhHiIlLnoPqrRsvwxzZ0123456789
    values: ABCem
    long: >-
      --color --colour --include= --exclude= --exclude-dir= --regexp= --max-count= --binary-files= --recursive
      --line-number --ignore-case --invert-match --word-regexp --fixed-strings --extended-regexp --only-matching
      --count --files-with-matches --files-without-match --no-filename --with-filename --quiet --line-buffered --null
      --context --after-context= --before-context=
    pattern: text
    takes_text: true
    fed: true
    search: {when: "^-[^-]*[rR]|^--recursive", follows_when: "^-[^-]*R"}
  egrep: {like: grep}
  fgrep: {like: grep}
  rg:
    flags: abcFHIilnNoPpqsSuUvwx0.
    values: ABCegjmMrtTd
    long: >-
      --files --hidden --no-ignore --no-ignore-vcs --glob= --iglob= --type= --type-not= --type-list --regexp=
      --replace= --color= --sort= --max-count= --max-depth= --max-columns= --max-filesize= --context= --after-context=
      --before-context= --line-number --no-line-number --heading --no-heading --column --count --count-matches
      --files-with-matches --files-without-match --fixed-strings --ignore-case --smart-case --case-sensitive
      --word-regexp --invert-match --only-matching --multiline --multiline-dotall --pcre2 --json --stats --vimgrep
      --trim --no-filename --with-filename --no-messages --quiet --null
    pattern: text
    takes_text: true
    search: {unless: ^--files$, skips: {hidden: '^-[^-]*[.u]|^--hidden', ignored: "^-[^-]*u|^--no-ignore"}}

  # Listing
  ls: {operands: list, flags: 1aAcCdFghiklmnopqrRsStuUvxXG, long: --color --all --almost-all --human-readable --group-directories-first --time-style= --sort= --full-time, fed: true}
  tree: {operands: list, flags: aCdDfFhinpstr, long: -I= -L= -P= --dirsfirst --noreport --gitignore --prune --du --charset= --filelimit=}
  find:
    operands: list
    long: >-
      -name= -iname= -path= -ipath= -wholename= -regex= -iregex= -regextype= -type= -maxdepth= -mindepth= -size= -mtime=
      -mmin= -newer= -newermt= -perm= -user= -printf= -empty -executable -readable -prune -print -print0 -ls -quit
      -not -o -or -a -and -depth -xdev -exec
  fd: {operands: list, flags: aFgHiIpsu, values: deEt, long: --hidden --no-ignore --glob --type= --extension= --exclude= --max-depth=, pattern: text}
  stat: {operands: list, flags: Lf, values: c, long: --format= --printf=, fed: true}
  du: {operands: list, flags: achkmsx, values: d, long: --max-depth= --exclude= --apparent-size}
  df: {operands: text, flags: hHikTP}
  realpath: {operands: list, flags: ems}
  readlink: {operands: list, flags: efm}
  cd: {operands: list, most: 1}
  test: {operands: list, flags: defhLnrswxzao, long: -eq -ne -lt -le -gt -ge -nt -ot}
  "[": {like: test}
  "[[": {like: test}

  # Editing. `cp` and `mv` take one plain file to one name.
  mkdir: {operands: write, flags: pv}
  touch: {operands: write}
  tee: {operands: write, flags: a}
  cp: {operands: write, flags: fnv, copies: true}
  mv: {like: cp}

  # No files
  echo: {operands: text, prints: true}
  printf: {operands: text, prints: true}
  tr: {operands: text, flags: cds}
  seq: {operands: text, flags: w}
  basename: {operands: text}
  dirname: {operands: text}
  pwd: {operands: text, flags: LP}
  which: {operands: text, flags: a}
  type: {operands: text, flags: aptP}
  whoami: {operands: text}
  id: {operands: text, flags: gGnu}
  uname: {operands: text, flags: amnoprsv}
  hostname: {operands: text, most: 0}
  date: {operands: text, flags: uIR, long: -Iseconds --iso-8601 --utc, each: ^\+}
  nproc: {operands: text}
  uptime: {operands: text}
  free: {operands: text, flags: ghm}
  whereis: {operands: text}
  pgrep: {operands: text, flags: acfinx, values: u} # With `-fl`, that of macOS may show a process's environment.
  lsof: {operands: text, flags: inPt, values: p, long: -iTCP -sTCP:LISTEN, each: '^(tcp|TCP)?:[0-9]+$'}
  ss: {operands: text, flags: alnptu, most: 0}
  netstat: {like: ss}
  sleep: {operands: text}
  "true": {operands: text}
  "false": {operands: text}
  ":": {operands: text}
  exit: {operands: text}
  set: {operands: text, flags: euvx, long: -o -eo -euo -euxo, each: ^pipefail$, most: 1}
  printenv: {operands: text, each: ^(PATH|HOME|PWD|SHELL|USER|LANG|VIRTUAL_ENV|NODE_ENV)$}

  # Starting others
  bash: {operands: text, flags: celux, long: -o -euo -eo --noprofile --norc, wraps: true}
  sh: {like: bash}
  zsh: {like: bash}
  env: {operands: text, wraps: true}
  command: {operands: text, flags: vV}
  time: {operands: text, flags: p, wraps: true}
  timeout: {operands: text, wraps: true}
  xargs: {operands: text, flags: 0r, values: InLP, long: --null --no-run-if-empty, wraps: true}
  apply_patch: {operands: text, patches: true}

  # Git. What it prints of files comes from the repository, so a search looks at the files that it tracks.
  git: {flags: P, values: C, long: --no-pager --no-optional-locks --version, most: 0, subcommands: true}
  git status: {operands: list, flags: bsz, long: -u -uall -uno --short --branch --porcelain --untracked-files --ignored}
  git diff:
    flags: abCMpRsuUwWz0123456789
    values: SG
    long: >-
      --cached --staged --merge-base --stat --shortstat --numstat --name-only --name-status --summary --check --quiet
      --exit-code --patch --no-patch --unified --color --no-color --no-ext-diff --word-diff --color-words --diff-filter=
      --ignore-all-space --ignore-space-change --find-renames --no-renames --relative --compact-summary
    search:
      when: ^-[^-]*[puUWSG]|^--(patch|unified|word|color-w|check)
      unless: ^(-s|--(stat|shortstat|numstat|name-only|name-status|summary|quiet|no-patch))(=|$)
  git log:
    flags: EiMpsuUw0123456789
    values: nSG
    long: >-
      --oneline --graph --all --branches --tags --remotes --decorate --no-decorate --abbrev-commit --reverse --follow
      --merges --no-merges --first-parent --left-right --pretty --format --date= --since= --until= --after= --before=
      --author= --committer= --grep= --max-count= --skip= --stat --shortstat --numstat --name-only --name-status
      --summary --patch --no-patch --unified --color --no-color --no-ext-diff --diff-filter= --count --topo-order
    search: {when: "^-[^-]*[puUSG]|^--(patch|unified)"}
  git show:
    like: git log
    search:
      when: ^-[^-]*[puUSG]|^--(patch|unified)
      unless: ^(-s|--(stat|shortstat|numstat|name-only|name-status|summary|no-patch))(=|$)
  git rev-list: {like: git log}
  git reflog: {like: git log, each: "^(show|HEAD|main|master)$"}
  git grep:
    flags: cEFGhHiIlLnoPqvwW0123456789
    values: ABCe
    long: --cached --line-number --ignore-case --count --name-only --files-with-matches --color --no-color --heading
    pattern: text
    takes_text: true
    search: {unless: ^$}
  git blame: {flags: elsw, values: L, long: -C -M --date= --porcelain --line-porcelain}
  git shortlog: {operands: list, flags: ens0123456789, long: --all --no-merges --since= --summary --numbered}
  git ls-files: {operands: list, flags: cdimostz, long: --cached --others --modified --deleted --ignored --exclude-standard --stage --error-unmatch}
  git ls-tree: {operands: list, flags: dlrt, long: --name-only --full-tree}
  git check-ignore: {operands: list, flags: nqv}
  git rev-parse: {operands: text, flags: q, long: --show-toplevel --abbrev-ref --short --verify --quiet --git-dir --is-inside-work-tree --show-prefix --symbolic-full-name}
  git show-ref: {operands: text, long: --heads --tags --verify --quiet}
  git for-each-ref: {operands: text, long: --format= --sort= --count=}
  git merge-base: {operands: text, long: --is-ancestor --fork-point}
  git describe: {operands: text, long: --tags --always --dirty --long --abbrev --exact-match}
  # Without one of the options under `lists`, an operand would make a branch or a tag.
  git branch: {operands: text, flags: arv, long: --all --remotes --verbose --show-current --list --contains --merged --no-merged --sort= --format= --no-color, lists: --list --contains --merged --no-merged}
  git tag: {operands: text, flags: ln0123456789, long: --list --contains --points-at --sort=, lists: -l --list --contains --points-at}
  git remote: {operands: text, flags: v, each: "^(get-url|origin|upstream)$"}
  git config: {operands: text, long: --get --global --local, most: 1, first: '^(user\.(name|email)|remote\.\w+\.url|core\.(autocrlf|hooksPath)|init\.defaultBranch)$'}
  git stash: {operands: text, most: 1, first: ^list$}
  git worktree: {operands: text, long: --porcelain, most: 1, first: ^list$}
  git submodule: {operands: text, most: 1, first: ^status$}

  docker: {most: 0, flags: v, long: --version, subcommands: true}
  docker ps: {operands: text, flags: aq, values: f, long: --all --filter=, most: 0}
  docker images: {like: docker ps, most: 1}
  go: {most: 0, subcommands: true}
  go env: {operands: text, first: ., each: ^(GO(PATH|ROOT|OS|ARCH|MOD|MODCACHE|BIN|VERSION|CACHE)|CGO_ENABLED)$}
  npm ls: {operands: text, long: --depth --all --json}
  npm list: {like: npm ls}
  npm: {most: 0, flags: v, long: --version, subcommands: true}

# Whole commands. pip, yarn, pnpm and gradle are missing, since they may run a project's files.
lines: [
  python --version, python -V, python3 --version, python3 -V, node --version, node -v, bun --version, deno --version,
  go version, java -version, java --version, ruby --version, ruby -v, php --version, php -v, perl -v, perl --version,
  gcc --version, g++ --version, cc --version, clang --version, make --version, cmake --version, bash --version,
  uv --version, ruff --version, cargo --version, rustc --version, mvn -v, mvn --version,
  gh --version, rg --version, jq --version, curl --version,
  psql --version, sqlite3 --version, ps, ps aux, ps -ef, ps ax, ps aux --sort=-%cpu, ps aux --sort=-%mem,
  arch, groups, lscpu, sw_vers, lsb_release -a, locale, javac -version,
]

# The variables that may be set for a command, as a regular expression for `NAME=value`.
environment: ^((LC_[A-Z]+|LANG|TZ|NO_COLOR|FORCE_COLOR|CI|COLUMNS)=[\w.+-]*|(GIT_)?PAGER=(cat)?)$
# Those that `echo` and `printf` may print.
printable: PATH|PWD|HOME|SHELL|USER|LANG|VIRTUAL_ENV|NODE_ENV|OSTYPE
