"""What is read from a script. None of these is run."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from regogate.tools.syntax import shell
from regogate.tools.syntax.shell.findings import budget_for
from support.shell_scripts import Scripts


def spelt(word):
    return "?" if word["value"] is None else word["value"]


def lines(script):
    return [" ".join(map(spelt, [each["program"], *each["arguments"]])) for each in script["commands"]]


def known(text):
    script = shell.read(text, [])
    assert script["unknown"] == []
    return script


def test_the_whole_structure():
    plain = {"environment": {}, "wrappers": [], "wraps": False, "piped": False, "background": False}
    here, log = [{"value": "."}], [{"mode": "write", "target": {"value": "~/log", "home": True}}]
    assert shell.read('n=1; ls "$n" | A=b nice /bin/rm "*"*.c >~/log &', ["command"]) == {
        "path": ["command"],
        "variables": ["n"],
        "unknown": [],
        "commands": [
            plain
            | {"name": "ls", "program": {"value": "ls"}, "arguments": [{"value": None, "text": '"$n"'}]}
            | {"redirections": [], "directories": here, "background": True},
            plain
            | {"name": "nice", "program": {"value": "nice"}, "arguments": [], "wraps": True, "piped": True}
            | {"environment": {"A": {"value": "b"}}, "redirections": log, "directories": here, "background": True},
            plain
            | {"name": "rm", "program": {"value": "/bin/rm"}, "arguments": [{"value": "**.c", "glob": "[*]*.c"}]}
            | {"wrappers": ["nice"], "piped": True, "background": True}
            | {"environment": {"A": {"value": "b"}}, "redirections": log, "directories": here},
        ],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("# a\n", []),
        ("a; b && c || d | e & f", ["a", "b", "c", "d", "e", "f"]),
        ("a | b | c\nd e 2>/dev/null\nf", ["a", "b", "c", "d e", "f"]),
        ("r\\\nm 'a'\"b\"\\c $'\\x2d\\162f' é#x # y", ["rm abc -rf é#x"]),
        ("a {} >f {x} 2 &>g", ["a {} {x} 2"]),
        ("a >f b === c", ["a b === c"]),
        ("a{,b{1..2}} x{,y}", ["a ab1 ab2 x xy"]),
        ("a {b,} ''~ \"\"~/c", ["a b ? ? ?"]),
        ("a <<E 2>&1 | b\nx\nE", ["a", "b"]),
        ("a <<E; b <<F &\nx\nE\ny\nF\nc", ["a", "b", "c"]),
        ("a <<'PY'\nPYTHON = 1\n  PY\nit's\nPY\nb", ["a", "b"]),
        ("a <<E\nx \\\n  $y\nE", ["a"]),
        ("a \"$(b <<'E'\n1) x\ny :)\nE\n)\"", ["b", "a ?"]),
        ("a \"$(b <<'EOF'\nEOF is handled\nEOF\n)\"", ["b", "a ?"]),
        (f"a <<{'E' * 1010}\n{'E' * 1010}\nb", ["a", "b"]),
        ('find "$d" -name x', ["find ? -name x"]),
        ('printf "%s %d" "$a" 1', ["printf %s %d ? 1"]),
        ('[ -t 1 ] && [ "$n" -gt 1 -a -n "$b" -a "$c" = d ]', ["[ -t 1 ]", "[ ? -gt 1 -a -n ? -a ? = d ]"]),
        ("gtimeout 1 a; arch", ["gtimeout 1", "a", "arch"]),
        ('a $(b) "`c \\`d\\``" <(e) ${x:-$(f)} $((1+2))', ["b", "d", "c ?", "e", "f", "a ? ? ? ? ?"]),
        ("a <<E | b\n  $(c) `d`\nE\ne", ["c", "d", "a", "b", "e"]),
        ("a <<'E'\n$(c)\nE", ["a"]),
        ("a \"$(b <<'E'\nfix(x): don't\nE\n)\"", ["b", "a ?"]),
        ("if a; then b; elif c; then d; else e; fi", ["a", "b", "c", "d", "e"]),
        ("case $(a) in $(b)|x) c;; *) d;; esac", ["a", "b", "c", "d"]),
        ('while IFS= read -r l; do a "$l"; done <f', ["read -r l", "a ?"]),
        ('[ -f "$x" ] && [[ -d a && $b == c ]]', ["[ -f ? ]", "[[ -d a && ? == c ]]"]),
        ("! [[ -f a && -d b ]] >f || [[ c || -f d ]] # e", ["[[ -f a && -d b ]]", "[[ c || -f d ]]"]),
        ("a $(b <<E | c && d\nE\n); e; f", ["b", "c", "d", "a ?", "e", "f"]),
        ("a <<-E\n\t$(b)\n\tE", ["b", "a"]),
        ("set -euo pipefail; >f", ["set -euo pipefail", ":"]),
        ('for f in a "b c"; do x "$f.y" $f; done; x "$f"', ["x a.y a", "x b c.y ?", "x ?"]),
        ('for f in *.py; do x "$f" $f "$f.y"; done', ["x *.py ? ?"]),
        ('for f in *.py; do (cd a && x "$f"); done', ["cd a", "x ?"]),
        ('for f in a; do x "$f"; f=b; done', ["x ?"]),
        ('for f in a; do for f in b; do :; done; x "$f"; done', [":", "x ?"]),
        ("for f in a; do sh -c 'x \"$f\"'; done", ['sh -c x "$f"', "x ?"]),
        ("a =ls ~root b=~/c [[:alpha:]] ***/x $f:h HEAD~1", ["a ? ? ? ? ? ? HEAD~1"]),
        ("sudo -u x env -i A=1 timeout -k 1 5 a -b", ["sudo -u x", "env -i A=1", "timeout -k 1 5", "a -b"]),
        ("sudo sh -c 'a ~/x $HOME'", ["sudo", "sh -c a ~/x $HOME", "a ? ?"]),
        ("env -S 'A=1 a b' c", ["env A=1", "a b c"]),
        ("env -C d a *", ["env -C d", "a ?"]),
        ("command -v a", ["command -v a"]),
        ("xargs -n1 a b; xargs -I% a x% y; xargs", ["xargs -n1", "a b ?", "xargs -I%", "a ? y", "xargs", "echo ?"]),
        ("find . -name -exec -o -exec a {} \\; -print", ["find . -name -exec -o -exec -print", "a ?"]),
        ("find . -name *.py -odd", ["find . -name *.py -odd"]),
        ("bash -euo pipefail -c 'a; b' c", ["bash -euo pipefail -c a; b c", "a", "b"]),
        ("sh <<E\na b\nE", ["sh", "a b"]),
        ("eval 'a;' b; trap c EXIT", ["eval a; b", "a", "b", "trap c EXIT", "c"]),
        ("su x -c a; watch -n1 'b|c'", ["su x -c a", "a", "watch -n1", "b", "c"]),
        ("busybox flock f -c a", ["busybox", "flock f -c a", "a"]),
    ],
)
def test_commands(text, expected):
    assert lines(known(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cd a && x", ["a"]),
        ("cd a; x", [".", "a"]),
        ("cd a || x", ["."]),
        ("! cd a && x", ["."]),
        ("cd a || exit 1; x", ["a"]),
        ("(cd a); cd b & x", ["."]),
        ("cd a && cd b & x", [".", "a"]),
        ("cd a && exit & x", [".", "a"]),
        ("y | cd a; x", [".", "a"]),
        ("cd a && cd /b && pushd c && x", ["/b/c"]),
        ("cd a/.. && x", [".", "a/.."]),
        ("cd && cd .. && x", ["~/.."]),
        ("cd '~' && x", ["./~"]),
        ("cd $d && cd a && x", ["?"]),
        ("cd - && x", ["?"]),
        ("if cd a; then x; fi", ["a"]),
        ("while y; do x; cd a; done", [".", "?"]),
        ("eval cd a; x", [".", "a"]),
        ("sh -c 'cd a'; x", ["."]),
        ("env -C a x", ["a"]),
        ("find . -execdir x {} +", ["?"]),
    ],
)
def test_directories(text, expected):
    (command,) = (each for each in known(text)["commands"] if each["name"] == "x")
    assert [*map(spelt, command["directories"])] == expected


def test_a_redirection_belongs_to_its_own_command_or_to_all_of_its_block():
    commands = known("a && b <i 2>&1; { c; d >&e; } >>o")["commands"]
    assert [[(each["mode"], spelt(each["target"])) for each in command["redirections"]] for command in commands] == [
        [],
        [("read", "i"), ("descriptor", "1")],
        [("write", "o")],
        [("write", "o"), ("write", "e")],
    ]


def test_variables():
    text = "PATH=. ; A=1 x; B=1 :; export C=$(y); read d; unset e; : ${f:=1}; for g in 1; do :; done"
    assert known(text)["variables"] == ["B", "C", "PATH", "d", "e", "f", "g"]


UNKNOWN = {
    "syntax_error": ["a 'b", "a $(b", "a &&", "a <<E\nb", "if a", "a;;", "{ a; } b", "()", "a | ;", "fi", "for a b"],
    "control_character": ["a\r\nb", "a\0b", "a\fb", "a\u2003b", "a\xa0b"],
    "dynamic_command": ["$a", "$(a) b", "/bin/r?", "=rm", "nice a$b", "xargs timeout 1 a/*"],
    "unsupported_syntax": [
        *["coproc a", "time { a; }", "a *(e:b:)", "a @(b)", "a=(1)", "a {$,}x", "env ~/a=b c"],
        *["a &\\\n>f b", "a $(\\\n(b))"],
    ],
    "unlisted_script": [
        *[". f", "source f", "a | sh", "bash f", "sh <f", 'eval "$a"', 'sh -c "$a"', "sh <<E\na\nb\nE", "./env a"],
        *["ENV a", "strace a", "xargs -I% sh -c 'a %'", "find . -exec sh -c 'a {}' \\;", "eval a *", "su"],
        *["a | sh <<<b", "gosu a b"],
    ],
    "wrapper_option": ["env --odd a", "sudo -s", "timeout $t a", "bash -i -c a", "find $d", "find *", "env -S 'a\\_b'"],
    "evaluated_variable": [
        *["a $((x))", "((x))", "a $[x]", "a ${x@P}", "a ${!x}", "a ${x[i]}", "a ${x:i}", "a ${(e)x}", "let x"],
        *["[[ -v $x ]]", "[[ x -eq 1 ]]", "[ $x ]", 'test -v "$x"', "printf -v x y", "printf %n x", 'printf "$x"'],
        *["read 'a[$(b)]'", 'unset "$x"', "declare -i x", "for ((;;)); do a; done", "a >&'$(b)'", "a $((1)|(2))"],
        *["LINES='path[$(a)]' b", "[ -t v ]", "[[ -t v ]]", '[ "$t" -a ]', "printf %d v", "printf '%*s' v a"],
        *["printf '%s %d' $a 1", "printf '%2$d' 1 v", "read -t v a", "read -n v", "bye v", "logout v", "private a"],
        "zregexparse a b x /x/ '{c}'",
    ],
    "changes_shell": [
        *["ls() { a; }", "alias ls=a", "hash -p a ls", "shopt -s dotglob", "set -k", "IFS=/", "HOME=/ cd"],
        *["BASH_ENV=f bash -c a", "env PS4=x a", "for path in .; do a; done", "trap 'cd /' DEBUG", "RANDOM=x"],
        *["for manpath in a; do b; done", "for dirstack in a; do b; done"],
    ],
    "shell_dependent": [
        *["a &>f b", "a $'\\'; b #'", "[[ a || b ]]", "[[ a > f ]]", 'a $"b"', "a $~x", "a $x[1]", "a >! f"],
        *["sh -c 'a {b,c}'", "env {A=1,a} b", "sh -c $'a b'", "a {x}>f", "a \"${x:-'$(b)'}\"", "a <<E\nE\\\n\nE"],
        *["a $#x[v]", "a $x:F:v:h", "a $x:h:s/b/c/:F:v:h", "{a,b}", "{ a b}\n}", "a &! b", "if(a); then b; fi"],
        *["! [[ a && b ]]", "a || b | [[ c && d ]]", "[[ a ]] b", "a <<-E\n$(b '\n\tc')\nE", "a <<-E\nb\\\n\tc\nE"],
        *["a $(b <<E\nE\nc; d)", "a <({ b <<E\nE\nc; d; })", "a {x} >f", "a 2&>f", "a b}\\\n c"],
        *["a <<EF\nE\\\nF\nb\nEF", "a \"$(b <<'E'\n) `c`\nE\n)\"", "a $(b <<'E'\n) c\nE\n)", "a $(b <<E\nE ()\nE\n)"],
    ],
}  # fmt: skip


@pytest.mark.parametrize("reason", UNKNOWN)
def test_what_cannot_be_known_says_so(reason):
    assert [text for text in UNKNOWN[reason] if reason not in shell.read(text, [])["unknown"]] == []


@pytest.mark.parametrize(
    "text",
    [
        *["f() { x y; }", "a $(( $(x y) + i ))", "a[$(x y)]=1", "a=($(x y))", "x y; 'a", "a ${b[$(x y)]}"],
        *["(($(x y)))", "((x y) )", "a $((x y) )", "f() x y", "for a in b; { x y; }", "a; fi; x y", "! ! x y"],
        *["time { x y; }", "time A=1 x y", "coproc x y", "repeat 2 x y", "$SUDO x y", "a[1]=2 x y"],
        *["sudo -i x y", "timeout $t x y", "strace -f -o f x y", "chroot / x y", "xargs --odd x y", "env -S'x y'"],
        *["bash -i -c 'x y'", 'bash -c "x y; $a"', "eval x y\\; $a", "su -s sh a -c 'x y'"],
        *["if [[ a ]] then x y; [[ a ]] fi\nthen :; fi", "while [[ a ]] do x y; done", "$1 x y", "sudo $OPTS x y"],
        *["sudo -iu a x y", "sudo -s 'x y'", "chrt -f 9 x y", "gosu a x y", "env $(a) B=$c x y", "script -qc 'x y' f"],
        *["echo 'x y' | sh", "echo -n x y | sudo bash -s", "printf 'a\\nx y\\n' | sh", "printf '%s\\n' a 'x y' | sh"],
        *["cat <<E | sh\na\nx y\nE", "echo 'sh; x y' | sh"],
        *["find $d -exec x y \\;", "find . -exec sh -c 'x y; a {}' \\;"],
        *["x y; a " + "b" * 200_000, "x y;" + "a;" * 20_000, "x y; " + "$(" * 50],
    ],
    ids=lambda text: text[:30],
)
def test_commands_are_listed_beside_what_is_unknown(text):
    script = shell.read(text, [])
    assert script["unknown"]
    assert "x y" in lines(script)
    assert "too_large" not in script["unknown"] or len(text) > 100


@pytest.mark.parametrize(
    "text",
    [
        *['sudo -i git commit -m "x y"', "timeout $t grep 'x y' f", "timeout $t make x", "valgrind ./a x"],
        *["xvfb-run -a pytest -k x", "strace -e x a", "xargs -o grep -l 'x y'", "env $(cat f) pytest -k x"],
        *["bash -n x", "fish x", "script -q x a", "$PYTHON x", "$VENV/bin/pytest x", "xvfb-run $PYTHON x", "./a* x"],
        *["case $1 in @(a|x)) b;; esac", "for a in @(b|c) x; do d; done", "a=(x y)", "python <<'E'\nx y\n"],
        *["git commit -m \"$(cat <<'E'\n`x y`\nx y\nE)\"", "echo x | sh f", "echo x | grep y | sh", "echo x >f | sh"],
    ],
)
def test_a_mere_mention_is_not_taken_for_a_command(text):
    script = shell.read(text, [])
    assert script["unknown"]
    assert "x" not in [each["name"] for each in script["commands"]]


@pytest.mark.parametrize(
    "text",
    ["a" * 200_001, "a;" * 501, "$(" * 50 + ")" * 50, "eval " * 50, "a|" * 9000, ")" * 100_000, "cd a/..;" * 499],
    ids=["length", "commands", "depth", "wrappers", "pipes", "errors", "folders"],
)
def test_bounds(text):
    assert "too_large" in shell.read(text, [])["unknown"]


def test_a_long_here_document_is_given_once():
    body = "some text\n" * 10_000
    script = known(f"{{ {'a; ' * 100} }} <<'E'\n{body}E")
    assert script["commands"][0]["redirections"] == [{"mode": "text", "target": {"value": body}}]
    assert len(json.dumps(script)) < 2 * len(body)


def test_a_loop_with_too_many_turns_is_listed_once():
    loops = "".join(f"for {name} in {{1..9}}; do " for name in "abc")
    assert lines(known(f"{loops} x $a; done; done; done")) == ["x ?"]


def test_a_calls_scripts_are_not_all_read_twice():
    budget, loops = (
        budget_for(4096),
        "for a in {1..16}; do for b in {1..16}; do for c in {1..16}; do x; done; done; done",
    )
    shell.read(loops, [], budget=budget)
    assert lines(shell.read("for a in b c; do x $a; done", [], budget=budget)) == ["x ?"]


def test_threads_get_the_same_results():
    texts = [Scripts(seed).next() for seed in range(100)]
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(shell.read, texts, [[]] * 100)] == [shell.read(text, []) for text in texts]
