# Commands that need no person. `coding.commands` in the settings adds to them.
#
#   flags       The short options that take no value
#   values      The short options that take one. List none whose value is a file or a program
#   long        The other options. One that ends with `=` takes the next word, unless it has its value attached
#   any_option  None of its options writes, runs a program or reads a file, in GNU's version or in BSD's
#   prints      It only prints its arguments
#   operands    What it does with the other words: `read` (the default), `list` (names and sizes), `write`, or `text`
#   pattern     Its first operand is no file, but `text`, or a script for `sed`, `awk` or `jq`
#   first       A regular expression that its first operand must match; `each` is one for them all
#   most        How many operands it may have
#   takes_text  Its options' values are never files. Those of other commands are judged as files, to be safe
#   fed         It may be given the files that `find` or `git ls-files` lists
#   search      It prints what is below a folder: `when` an option matches this, or `unless` one matches that
#   wraps       It is harmless as far as the commands that it starts are
#   like        It has the entry of this name, apart from the keys given here
programs:
  # Reading
  cat: {any_option: true, fed: true}
  tac: {like: cat}
  nl: {any_option: true, values: bnsvwi, fed: true}
  head: {any_option: true, values: cn, fed: true}
  tail: {like: head}
  wc: {flags: clLmw, long: --lines --words --bytes --chars --max-line-length --total=, fed: true}
  cut: {any_option: true, values: bcdf, long: --delimiter=, fed: true}
  sort:
    flags: bcCdfghiMmnrRsuVz
    values: ktS
    long: >-
      --reverse --unique --numeric-sort --general-numeric-sort --human-numeric-sort --month-sort --version-sort
      --random-sort --sort= --key= --field-separator= --ignore-case --ignore-leading-blanks --ignore-nonprinting
      --dictionary-order --stable --check --merge --zero-terminated --parallel= --buffer-size=
  uniq: {flags: cdDiuz, values: fsw, long: --count --repeated --all-repeated --unique --ignore-case --group --skip-fields= --skip-chars= --check-chars=, most: 1}
  column: {any_option: true, values: cos}
  paste: {any_option: true, values: d}
  fold: {like: cat}
  fmt: {like: cat}
  pr: {like: cat}
  expand: {like: cat}
  unexpand: {like: cat}
  tsort: {like: cat}
  join: {any_option: true, values: t}
  rev: {like: cat}
  comm: {like: cat}
  cmp: {like: cat}
  diff:
    flags: abBcdeEinNpqrstTuwyZ0123456789
    values: CIUxW
    long: >-
      --brief --recursive --unified --context --color --side-by-side --left-column --suppress-common-lines --width=
      --exclude= --new-file --text --minimal --label= --report-identical-files --show-c-function --expand-tabs
      --ignore-case --ignore-all-space --ignore-space-change --ignore-trailing-space --ignore-blank-lines
      --ignore-matching-lines= --strip-trailing-cr --no-dereference
    search: {unless: ^$, follows: true}
  od: {like: cat}
  xxd: {long: -p -ps -b -e -i -u -a -c= -g= -l= -s=, most: 1}
  hexdump: {flags: bcCdovx, values: ens, long: --canonical --length= --skip=}
  # These take further arguments from `@file`, also in the place of an option's value.
  strings: {flags: adfnot0123456789, long: --all, each: "^[^@]"}
  nm: {flags: aACDgnpruU, long: --demangle --defined-only --undefined-only --dynamic, each: "^[^@]"}
  readelf: {flags: adehlnrsSVW, each: "^[^@]"}
  objdump: {flags: CdfhptTx, each: "^[^@]"}
  base64: {flags: dDi, values: w, long: --decode --wrap=, most: 1}
  iconv: {flags: cls, long: -f= -t=}
  # Given a name without its ending, these would look for another file.
  zcat: {flags: f, each: \.gz$}
  gzcat: {like: zcat}
  bzcat: {each: \.bz2$}
  xzcat: {each: \.xz$}
  zstdcat: {each: \.zst$}
  file: {flags: bhiIkLN, long: --mime --mime-type --mime-encoding --brief --dereference --extension, fed: true}
  md5sum: {flags: btz, long: --binary --text --tag, fed: true}
  sha1sum: {like: md5sum}
  sha256sum: {like: md5sum}
  shasum: {values: a, fed: true}
  sha512sum: {like: md5sum}
  b2sum: {like: md5sum}
  md5: {flags: qr, fed: true}
  cksum: {like: shasum}
  sed: {flags: nErsuz, values: e, long: --quiet --silent --regexp-extended --separate --null-data --posix, pattern: sed, fed: true}
  awk: {values: Fv, pattern: awk}
  gawk: {like: awk}
  jq:
    flags: acCejMnrRsS
    long: >-
      --raw-output --join-output --ascii-output --compact-output --color-output --monochrome-output --sort-keys --slurp
      --raw-input --null-input --exit-status --stream --seq --tab --indent= --arg= --argjson=
    pattern: jq
    fed: true
  yq: {flags: CMPr, first: '^\.[\w.\[\]"-]*( \| (keys|length))?$'}

  # Searching
  grep:
    flags: abcEFGhHiIlLnoPqrRsTUvwxzZ0123456789
    values: ABCem
    long: >-
      --color --colour --include= --exclude= --exclude-dir= --regexp= --max-count= --binary-files= --recursive
      --line-number --ignore-case --invert-match --word-regexp --fixed-strings --extended-regexp --only-matching
      --count --files-with-matches --files-without-match --no-filename --with-filename --quiet --line-buffered --null
      --context --after-context= --before-context= --perl-regexp --basic-regexp --line-regexp --no-ignore-case --text
      --no-messages --silent --byte-offset --initial-tab --null-data --label= --group-separator= --no-group-separator
    pattern: text
    takes_text: true
    fed: true
    search: {when: "^-[^-]*[rR]|^--recursive", follows_when: "^-[^-]*R"}
  egrep: {like: grep}
  fgrep: {like: grep}
  rg:
    flags: abcFHIilnNoPpqsSuUvwx0.
    values: ABCeEgjmMrtTd
    long: >-
      --files --hidden --no-ignore --no-ignore-vcs --glob= --iglob= --type= --type-not= --type-list --regexp=
      --replace= --color= --sort= --max-count= --max-depth= --max-columns= --max-filesize= --context= --after-context=
      --before-context= --line-number --no-line-number --heading --no-heading --column --count --count-matches
      --files-with-matches --files-without-match --fixed-strings --ignore-case --smart-case --case-sensitive
      --word-regexp --invert-match --only-matching --multiline --multiline-dotall --pcre2 --json --stats --vimgrep
      --trim --no-filename --with-filename --no-messages --quiet --null
      --unrestricted --no-ignore-parent --no-ignore-dot --no-ignore-global --no-config --text --binary --pretty
      --passthru --line-regexp --byte-offset --max-columns-preview --sortr= --threads= --encoding= --engine= --crlf
      --context-separator= --no-context-separator --include-zero --one-file-system --line-buffered --colors=
    pattern: text
    takes_text: true
    search:
      unless: ^--(files|type-list)$
      modes: ^-[^-gtT]*[cl]|^--(json|count|files-with) # Since version 14, these make a search of `--files`.
      skips: {hidden: '^-[^-]*[.u]|^--(hidden|unres)', ignored: "^-[^-]*u|^--(no-ignore|unres)"}

  # Listing
  ls:
    operands: list
    flags: 1aAbBcCdeFfgGhHiklmnNoOpqQrRsStTuUvxXZ@
    values: I
    long: >-
      --color --all --almost-all --human-readable --si --group-directories-first --time-style= --time= --sort= --full-time
      --classify --directory --recursive --reverse --size --inode --ignore= --hide= --format= --block-size= --no-group
      --numeric-uid-gid --quoting-style= --indicator-style= --width=
    fed: true
  tree: {operands: list, flags: aACdDfFghiJnNpqQrsStuUvx, long: -I= -L= -P= --dirsfirst --filesfirst --noreport --gitignore --prune --du --si --matchdirs --ignore-case --sort= --charset= --filelimit=}
  find:
    operands: list
    long: >-
      -name= -iname= -path= -ipath= -wholename= -regex= -iregex= -regextype= -type= -maxdepth= -mindepth= -size= -mtime=
      -mmin= -newer= -newermt= -perm= -user= -printf= -empty -executable -readable -prune -print -print0 -ls -quit
      -not -o -or -a -and -depth -xdev -exec -P -E -mount -daystart -true -false -writable -nouser -nogroup -atime= -amin=
      -ctime= -cmin= -anewer= -cnewer= -group= -uid= -gid= -links= -inum= -lname= -iwholename= -xtype= -samefile=
  fd:
    operands: list
    flags: 01aFgHiIpsu
    values: cdeESt
    long: >-
      --hidden --no-ignore --glob --fixed-strings --ignore-case --case-sensitive --full-path --absolute-path --print0 --type=
      --extension= --exclude= --max-depth= --min-depth= --max-results= --size= --changed-within= --changed-before= --color=
    pattern: text
  fdfind: {like: fd}
  stat: {operands: list, any_option: true, values: c, long: --format= --printf=, fed: true}
  du: {operands: list, flags: 0aAbcghklmPsSx, values: BdIt, long: --max-depth= --exclude= --apparent-size --all --bytes --total --summarize --human-readable --si --inodes --time --threshold= --block-size= --one-file-system, fed: true}
  df: {like: seq}
  realpath: {operands: list, any_option: true, fed: true}
  readlink: {like: realpath}
  cd: {operands: list, most: 1}
  test: {operands: list, flags: bcdefghkLnprsStuwxzao, long: -eq -ne -lt -le -gt -ge -nt -ot -ef}
  "[": {like: test}
  "[[": {like: test}

  # Editing. `cp` and `mv` take one plain file to one name.
  mkdir: {operands: write, flags: pv}
  touch: {operands: write}
  tee: {operands: write, flags: a}
  cp: {operands: write, flags: fnv, copies: true}
  mv: {like: cp}

  # No files
  echo: {operands: text, prints: true, fed: true}
  printf: {operands: text, prints: true}
  tr: {like: seq}
  seq: {operands: text, any_option: true}
  expr: {like: seq}
  numfmt: {like: seq}
  cal: {like: seq}
  bc: {operands: text, flags: lq, most: 0}
  basename: {like: echo}
  dirname: {like: echo}
  pwd: {operands: text, flags: LP}
  which: {operands: text, flags: a}
  type: {operands: text, flags: aptP}
  whoami: {operands: text}
  id: {like: seq}
  groups: {like: seq}
  logname: {like: seq}
  tty: {like: seq}
  getconf: {like: seq}
  locale: {like: seq}
  lsb_release: {like: seq}
  sw_vers: {like: seq}
  vm_stat: {like: seq}
  vmstat: {like: free}
  who: {operands: text, flags: abHqru, most: 0}
  uname: {like: seq}
  hostname: {operands: text, flags: dfiIs, long: --fqdn --short, most: 0}
  date: {operands: text, flags: juIR, values: drv, long: -Iseconds -Iminutes -Idate --iso-8601 --rfc-3339= --rfc-email --date= --utc, each: ^\+}
  nproc: {like: seq}
  uptime: {operands: text, flags: ps, long: --pretty --since}
  free: {operands: text, flags: bghkmtw, long: --human --si --total --mega --giga}
  lscpu: {operands: text, flags: aeJp, most: 0}
  lsblk: {operands: text, flags: abdfJlmnp, values: o, most: 0}
  ulimit: {operands: text, flags: acdfHlmnsStuv, most: 0}
  umask: {operands: text, flags: S, most: 0}
  whereis: {operands: text}
  pgrep: {operands: text, flags: acfinx, values: u} # With `-fl`, that of macOS may show a process's environment.
  lsof: {operands: text, flags: 46ainPt, values: cpu, long: -iTCP -iUDP -sTCP:LISTEN -sTCP:ESTABLISHED, each: '^(tcp|TCP|udp|UDP)?(:[0-9]+)?$'}
  ss: {operands: text, flags: 46aHlnprstux, most: 0}
  netstat: {operands: text, flags: ailnprstuv, most: 0}
  sleep: {operands: text}
  "true": {operands: text}
  "false": {operands: text}
  ":": {operands: text}
  exit: {operands: text}
  continue: {operands: text}
  break: {operands: text}
  read: {operands: text, flags: r, each: "^[a-z][a-z_]*$"}
  set: {operands: text, flags: euvx, long: -o -eo -euo -euxo, each: ^pipefail$, most: 1}
  printenv: {operands: text, each: ^(PATH|HOME|PWD|SHELL|USER|LANG|VIRTUAL_ENV|NODE_ENV|TERM|TMPDIR|EDITOR|PYTHONPATH|GOPATH|JAVA_HOME)$}

  # Starting others
  bash: {operands: text, flags: celux, long: -o -euo -eo --noprofile --norc, wraps: true}
  sh: {like: bash}
  zsh: {like: bash}
  env: {operands: text, wraps: true}
  command: {operands: text, flags: vV}
  time: {operands: text, flags: p, wraps: true}
  timeout: {operands: text, wraps: true}
  xargs: {operands: text, flags: 0rt, values: InLP, long: --null --no-run-if-empty --max-args= --max-procs=, wraps: true}
  apply_patch: {operands: text, patches: true}

  # Git. What it prints of files comes from the repository, so a search looks at the files that it tracks.
  git: {flags: P, values: C, long: --no-pager --no-optional-locks --version, most: 0, subcommands: true}
  git status: {operands: list, flags: bsz, long: -u -uall -uno -unormal --short --long --branch --porcelain --untracked-files --ignored --show-stash --ahead-behind --no-ahead-behind --renames --no-renames --ignore-submodules}
  git diff:
    flags: abCMpRsuUwWz0123456789
    values: SG
    long: >-
      --cached --staged --merge-base --stat --shortstat --numstat --name-only --name-status --summary --check --quiet
      --exit-code --patch --no-patch --unified --color --no-color --no-ext-diff --word-diff --color-words --diff-filter=
      --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-cr-at-eol --ignore-blank-lines
      --find-renames --find-copies --no-renames --relative --compact-summary --dirstat --raw --minimal --patience
      --histogram --diff-algorithm= --color-moved --no-prefix --no-textconv --abbrev --full-index --ignore-submodules
      --function-context --stat-width= --word-diff-regex=
    search:
      when: ^-[^-]*[puUWSG]|^--(patch|unified|word|color-w|check)
      unless: ^(-s|--(stat|shortstat|numstat|name-only|name-status|summary|quiet|no-patch))(=|$)
  git log:
    flags: bCEFgiMpPsuUwz0123456789
    values: nSG
    long: >-
      -L= --oneline --graph --all --branches --tags --remotes --decorate --no-decorate --abbrev-commit --reverse --follow
      --merges --no-merges --first-parent --left-right --pretty --format --date= --since= --until= --after= --before=
      --author= --committer= --grep= --max-count= --skip= --stat --shortstat --numstat --name-only --name-status
      --summary --patch --no-patch --unified --color --no-color --no-ext-diff --diff-filter= --count --topo-order
      --date-order --author-date-order --relative-date --parents --children --boundary --ancestry-path --full-history
      --simplify-by-decoration --cherry --cherry-pick --cherry-mark --left-only --right-only --not --no-walk --source
      --max-parents= --min-parents= --walk-reflogs --all-match --invert-grep --regexp-ignore-case --extended-regexp
      --fixed-strings --pickaxe-regex --no-notes --no-abbrev-commit --use-mailmap --quiet --word-diff --color-words
      --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-cr-at-eol --ignore-blank-lines
      --find-renames --find-copies --no-renames --relative --compact-summary --dirstat --raw --minimal --patience
      --histogram --diff-algorithm= --color-moved --no-prefix --no-textconv --abbrev --full-index --ignore-submodules
    search: {when: "^-[^-]*[puULSG]|^--(patch|unified)"}
  git show:
    like: git log
    search:
      when: ^-[^-]*[puULSG]|^--(patch|unified)
      unless: ^(-s|--(stat|shortstat|numstat|name-only|name-status|summary|no-patch))(=|$)
  git rev-list: {like: git log}
  git reflog: {like: git log, each: "^(show|HEAD|main|master)$"}
  git grep:
    flags: acEFGhHiIlLnopPqvwWz0123456789
    values: ABCem
    long: >-
      --cached --line-number --column --ignore-case --count --name-only --files-with-matches --files-without-match --color
      --no-color --heading --break --full-name --word-regexp --invert-match --fixed-strings --extended-regexp
      --perl-regexp --only-matching --show-function --function-context --quiet --all-match --max-depth= --max-count=
    pattern: text
    takes_text: true
    search: {unless: ^$}
  git blame: {flags: bceflnpstw, values: L, long: -C -M --date= --porcelain --line-porcelain --show-email --show-name --show-number --abbrev --root --since= --first-parent}
  git shortlog: {operands: list, flags: cens0123456789, long: --all --no-merges --since= --until= --after= --before= --author= --summary --numbered --email --committer --format --group=}
  git ls-files: {operands: list, flags: cdikmostuvz, values: x, long: --cached --others --modified --deleted --ignored --unmerged --exclude-standard --exclude= --stage --error-unmatch --directory --no-empty-directory --full-name --eol --recurse-submodules --deduplicate}
  git ls-tree: {operands: list, flags: dlrtz, long: --name-only --name-status --long --full-name --full-tree --abbrev}
  git check-ignore: {operands: list, flags: nqv, long: --verbose --quiet --non-matching --no-index}
  git check-attr: {operands: list, flags: a, long: --all --cached}
  git diff-tree: {operands: list, flags: mMrtz, long: --no-commit-id --name-only --name-status --stat --numstat --shortstat --summary --root --diff-filter=}
  git diff-index: {operands: list, long: --quiet --cached --name-only --name-status}
  git rev-parse:
    operands: text
    flags: q
    long: >-
      --show-toplevel --show-prefix --show-cdup --show-superproject-working-tree --abbrev-ref --short --verify --quiet
      --git-dir --git-common-dir --absolute-git-dir --git-path= --is-inside-work-tree --is-inside-git-dir
      --is-bare-repository --is-shallow-repository --symbolic --symbolic-full-name --all --branches --tags --remotes
  git show-ref: {like: seq}
  git show-branch: {like: seq}
  git name-rev: {like: seq}
  git cherry: {like: seq}
  git count-objects: {like: seq}
  git version: {like: seq}
  git symbolic-ref: {operands: text, flags: q, long: --short --quiet, most: 1}
  git for-each-ref: {like: seq}
  git merge-base: {like: seq}
  git describe: {like: seq}
  # Without one of the options under `lists`, an operand would make a branch or a tag.
  git branch: {operands: text, flags: airv, long: --all --remotes --verbose --show-current --list --contains --no-contains --merged --no-merged --points-at= --sort= --format= --color --no-color --column --no-column --abbrev --no-abbrev, lists: --list --contains --no-contains --merged --no-merged}
  git tag: {operands: text, flags: iln0123456789, long: --list --contains --no-contains --merged --no-merged --points-at --sort= --format= --column, lists: -l --list --contains --no-contains --merged --no-merged --points-at}
  git remote: {operands: text, flags: v, long: --verbose, each: "^(get-url|origin|upstream)$"}
  git config:
    operands: text
    long: --get --get-all --global --local --system --show-origin --show-scope --bool
    most: 1
    first: '^(user\.(name|email)|remote\.\w+\.(url|fetch)|branch\.[\w/-]+\.merge|core\.(autocrlf|eol|editor|filemode|ignorecase|hooks[pP]ath)|init\.default[bB]ranch|pull\.(rebase|ff)|push\.default|commit\.gpgsign)$'
  git stash: {operands: text, most: 1, first: ^list$}
  git worktree: {operands: text, long: --porcelain, most: 1, first: ^list$}
  git submodule: {operands: text, most: 1, first: ^status$}

  go: {most: 0, subcommands: true}
  go env: {operands: text, first: ., each: ^(GO(PATH|ROOT|OS|ARCH|MOD|MODCACHE|BIN|VERSION|CACHE)|CGO_ENABLED)$}
  npm ls: {operands: text, long: --depth --all --json}
  npm list: {like: npm ls}
  npm: {most: 0, flags: v, long: --version, subcommands: true}

# The variables that may be set for a command, as a regular expression for `NAME=value`.
environment: ^((LC_[A-Z]+|LANG|TZ|NO_COLOR|FORCE_COLOR|CI|COLUMNS)=[\w.+-]*|(GIT_|MAN)?PAGER=(cat)?|IFS=)$
# Those that `echo` and `printf` may print.
printable: PATH|PWD|HOME|SHELL|USER|LANG|VIRTUAL_ENV|NODE_ENV|OSTYPE|OLDPWD|LOGNAME|HOSTNAME|TERM|TMPDIR|EDITOR|LC_ALL|(BASH|ZSH)_VERSION|(PYTHON|GO)PATH|JAVA_HOME|CONDA_DEFAULT_ENV
# Those that a script may read if it also sets them. It could read one first, so none is a name for a credential.
own_variables: ^([a-z]{1,2}|[A-Z]|(file|filename|dir|folder|path|line|name|base|item|ext|pkg|mod|module|cmd|tool|branch|tag|commit|sha|count|total|size|pattern|word|test|log|src|doc)s?)$
