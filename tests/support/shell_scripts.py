"""Random shell scripts that are harmless to run: they start only `p`, `q` and `s`, and wrappers around those."""

import random
import re
import shlex

# A path is one character until the end, so that no damage can make it start at the root or climb.
PATHS = dict(
    zip("ⒶⒷⒸⒹⒺⒻⒼⒽ", ["./a/b", "./link/..", "./a/..", "~/h", "$HOME/h", "./a/*.txt", "./link", "./a/o"], strict=True)
)
PROGRAMS = ["p", "q", "s", "p", "q", "s", "'p'", '"q"', "\\s", "p''", "q\\\n", "$'\\x70'", "{p,q}", "echo", ":", "true"]
WORDS = [
    *shlex.split("x y -n --k=v a#b 1 2 = == === ! { } {} ] [ in do fi é , % a=b a=~ a:b +x"),
    *re.findall(r"\S+", r"""*.txt ?.txt [xy].txt [!x].txt '*'.txt \*.txt "x"* * ~ '~' \~ ''~ ~x "$HOME" $HOME"""),
    *re.findall(r"\S+", r"""{x,y} a{b,c{d,e}} {1..3} {c..a} {x,} '{x,y}' {x','y} {x\,y,z} {x} {"",y} {~,x} x{,}"""),
    *re.findall(r"\S+", r"""$v "$v" ${v} "${v}x" x$v $u "$u" ${u:-x} ${#v} "${v%.txt}" $? $1 "$@" $((1+2)) "$" x$"""),
    *["'a b'", '"a b"', "a\\ b", "''", '""', '"a\\"b"', "'a\\'", '"a\\b"', '"\\$v"', "a\\\nb", '"a\\\nb"', "'a\nb'"],
    *["$'a\\tb'", "$'\\101\\x41'", "\\;", "';'", '"#"', "\\#", '"\'"', "'$(p)'", '"a;q"', "\\\\", "'`q`'"],
    *PATHS,
]
FOLDERS = ["a", "a", "b", "missing", "'a'", "", "~", "$v", '"$v"', "-", "-- a", "-P Ⓖ", *"ⒶⒷⒸⒹⒼ"]
REDIRECTS = [
    *["> o1", ">o2", ">> o3", "2>o4", "2>&1", ">&2", "&> o5", ">| o6", "<> o7", ">&o8", "3>o9", "< x.txt", "<<< x"],
    *["> 'o 1'", ">o\\\n1", ">Ⓗ", ">Ⓓo", '> "$v"', ">o$v", "1>o1 2>o2", "<&-"],
]
PREFIXES = [
    *["env", "env V=1", "env -u V", "env -C a", "env --chdir=a --", "command", "command --", "builtin", "exec"],
    *["nohup", "nice", "nice -n 1", "nice -5", "time", "time -p", "timeout 9", "timeout -s INT -k1 9", "setsid -w"],
    *["stdbuf -oL", "xargs", "xargs -n1", "xargs -I{}", "xargs -I x", "flock -s x.txt", "V=1", "V='a b' W=$v", "!"],
    *["env -S 'V=1 nice'", "env {V=1,q}", "eval"],
]
BUILTINS = [
    *["v=a", "v=q", "v='a[$(s)]'", "export v=a", "read v", "unset v", "set -e", "exit", "break", "continue", "wait"],
    *["[ -f x.txt ]", '[ "$v" = a ]', "[ $v ]", 'test -v "$v"', "[[ -f x.txt && -d a ]]", "[[ $v -eq 1 ]]", "false"],
    *["[[ x || p ]]", "[ x > o1 ]", "((v))", ": $((v))", ": ${v@P}", ": ${!v}", 'printf %s "$v"', 'read "$v"'],
    *["pushd a", "popd", ": ${v:=a}", ": ${u[v]}", ": ${v:v}", "declare w=x", "> o1", "f() { p; }"],
]
DAMAGE = [
    *" \t\n;&|()<>'\"`\\$#{}[]!=*~-\r\f\xa0",
    "\\\n",
    "\\\n",
    "$(",
    "${",
    "<<",
    " #",
    "&&",
    "EOF",
    "\nEOF\n",
    " p ",
]
KEPT = {*shlex.split("if then elif else fi for in do done case esac cd exit echo test true false export eval EOF")}


class Scripts:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def next(self):
        text = self.damaged(self.list(self.pick([0, 1, 1, 2, 2])))
        if re.search(r"env\W*-[^\w-]", text):  # It would clear PATH and HOME.
            return self.next()
        return text.translate(str.maketrans(PATHS))

    def damaged(self, text):
        for _ in range(self.pick([0, 0, 1, 1, 2, 3])):
            at = self.random.randrange(len(text) + 1)
            text = text[:at] + self.pick([self.pick(DAMAGE)] * 3 + [""]) + text[at + self.pick([0, 0, 1]) :]
        return text

    def excerpt(self, lines):
        """Return a damaged piece of a real script. Only its syntax is kept: no name, path or endless loop is left."""
        at = self.random.randrange(len(lines))
        text = self.damaged("".join(lines[at : at + self.pick([1, 2, 3, 5, 8, 13])]))
        # Without these digits there is no `$0`, and no octal `/` or `.`.
        return re.sub(r"[A-Za-z_]\w*", self.renamed, text.translate(str.maketrans("/.05", ",,11")))

    def renamed(self, name):
        return name[0] if name[0] in KEPT else "pqs"[sum(name[0].encode()) % 3]

    def list(self, depth):
        text = self.command(depth)
        for _ in range(self.pick([0, 0, 1, 1, 2])):
            joint = self.pick(["; ", "\n", " && ", " && ", " || ", " | ", " & ", "&&\n", " |\n", " # q\n", ";"])
            text += joint + self.command(self.pick([0, depth]))
        return text

    def command(self, depth):
        if depth and self.random.random() < 0.6:
            return self.block(lambda: self.list(depth - 1))
        chance = self.random.random()
        if chance < 0.2:
            return f"{self.pick(['cd'] * 6 + ['command cd', 'eval cd', '! cd'])} {self.pick(FOLDERS)}"
        return self.pick(BUILTINS) if chance < 0.3 else self.simple()

    def simple(self):
        words = [self.pick(PROGRAMS), *(self.pick(WORDS) for _ in range(self.pick([0, 1, 1, 2, 3])))]
        if self.random.random() < 0.25:
            words.insert(self.random.randrange(len(words) + 1), self.pick(REDIRECTS))
        return " ".join([*(self.pick(PREFIXES) for _ in range(self.pick([0, 0, 0, 0, 1, 1, 2]))), *words])

    def block(self, inner):
        after = self.pick(["", "", "", " " + self.pick(REDIRECTS)])
        end, delimiter = self.pick(["+", "\\;"]), self.pick(["EOF", "-EOF", "\\EOF", '"EOF"'])
        rest = self.pick(["", " | q", " && s x", " 2>&1 | q", "; s y", " & s", after])
        quoted = lambda: shlex.quote(inner())  # noqa: E731
        backticks = lambda: inner().replace("\\", "\\\\").replace("`", "\\`")  # noqa: E731
        document = lambda: self.pick(["x", f"$({inner()})", f"  $({inner()}) y", f"`{backticks()}`", "\\$(p)", "p"])  # noqa: E731
        return self.pick(
            [
                lambda: f"( {inner()} ){after}",
                lambda: f"{{ {inner()}; }}{after}",
                lambda: f"if {inner()}; then {inner()}; else {inner()}; fi{after}",
                lambda: f"if q\nthen p; elif {inner()}; then {inner()}; fi",
                lambda: f"for v in {self.pick(WORDS)} {self.pick(WORDS)}; do {inner()}; p \"$v\" $v; done{after}",
                lambda: f"for v in a *.txt\ndo\n{inner()}\ns \"$v\"\ndone",
                lambda: f"while read l; do {inner()}; done < x.txt",
                lambda: f"case {self.pick(WORDS)} in x|y) {inner()};; (*) {inner()};; esac{after}",
                lambda: f"p $({inner()})",
                lambda: f'p "x $({inner()})" y',
                lambda: f"p `{backticks()}`",
                lambda: f'p "`{backticks()}`"',
                lambda: f"p <({inner()})",
                lambda: f"w=$({inner()})",
                lambda: f"p ${{u:-$({inner()})}} \"${{v#$({inner()})}}\"",
                lambda: f"p > \"o$({inner()})\"",
                lambda: f"{self.pick(['sh', 'bash', 'dash', 'bash -e', 'env -C a sh'])} -c {quoted()}{after}",
                lambda: f"eval {quoted()}",
                lambda: f"trap {quoted()} EXIT",
                lambda: f"flock -s x.txt -c {quoted()}",
                lambda: f"find a -name '*.txt' {self.pick(['-exec', '-execdir'])} {self.simple()} {{}} {end}",
                lambda: f"{{ p <<{delimiter}{rest}\n{document()}\n{document()}\nEOF\n}}",
                lambda: f"{{ {self.pick(['sh', 'bash'])} <<'END'\n{inner()}\nEND\n}}",
            ]
        )()  # fmt: skip
