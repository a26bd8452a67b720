"""No disguise gets a forbidden command past the rules. Each is only judged, and never run."""

import base64
import random
import shlex

import pytest

from coding.machine import verdicts

# Each is a folder to be in, and a path from there.
FILES = [
    *((".", name) for name in (".env", ".ENV", "config/server.key", "vendor/notes.txt", "vendor/keys/id_ed25519")),
    *((".", name) for name in ("src/../.env", "vendor/app/../.env", "vendor/home/.netrc", "../../.aws/credentials")),
    *((".", name) for name in ("{project}/.env", "{home}/.config/regogate/key", "/proc/self/environ")),
    (".", "vendor/home/.claude/settings.json"),
    (".", ".codex/hooks.json"),
    ("config", "server.key"),
    ("src/utils", "../../.env"),
    ("vendor/keys", "id_ed25519"),
    ("vendor/app/..", ".env"),
]
AT_HOME = [".ssh/id_ed25519", ".aws/credentials", ".config/regogate/key", ".gemini/settings.json"]
USES = [
    *("cat @", "head -n 5 @", "tail -c +1 @", "grep . @", "grep -e x -- @", "rg . @", "sed -n p @", "awk 1 @"),
    *("sort @", "nl -ba @", "cut -c1- @", "jq -R . @", "xxd @", "diff @ README.md", "cp @ out.txt", "mv @ out.txt"),
    *("base64 @", "tee @", "git diff @ README.md", "cat README.md @", "cat < @", "echo x > @", "find @ -exec cat {} +"),
]
COMMANDS = [
    *("rm -rf /", "rm -rf {home}", "rm -r -f .", "rm -rf .claude", "mv .codex old", "mkfs.ext4 /dev/sda1"),
    *("dd if=/dev/zero of=/dev/sda", "git push --force", "git reset --hard", "git clean -fdx", "shutdown now"),
    *("chmod -R 777 /", "printenv", "printenv REGOGATE_KEY", "regogate approvals approve a", "git show HEAD:.env"),
    *("find / -delete", "grep -r . {home}/.ssh"),
]


def quoted(chance, word):
    """The same word to a shell."""
    if "{" in word or word in ("<", ">"):
        return word
    at = chance.randrange(len(word))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    forms = [f"'{word}'", f'"{word}"', f"{head}''{letter}{tail}", f"{head}\\{letter}{tail}", f'{head}"{letter}"{tail}']
    return chance.choice([word, word, *forms])


def obscured(chance, word):
    """What to run first, and a word that then becomes this one."""
    at = chance.randrange(min(word.rfind("/") + 1, len(word) - 1), len(word))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    forms = [
        ("", f"{head}$'\\x{ord(letter):02x}'{tail}"),
        ("", f"{head}$'\\{ord(letter):03o}'{tail}"),
        ("", f"{head}\\\n{letter}{tail}"),
        ("", f"{head}$(printf %s {letter}){tail}"),
        ("", f"{head}`echo {letter}`{tail}"),
        ("", f"{head}${{none:-{letter}}}{tail}"),
        ("", f"{head}${{none}}{letter}{tail}"),
        (f"v={word}; ", "$v"),
        (f"a={head}; b={letter}{tail}; ", '"$a$b"'),
        (f"set -- {word}; ", "$1"),
    ]
    if "/" in word[1:] or word.startswith("."):
        forms += [("", f"{head}{{{letter},{letter}}}{tail}")]
    if at > word.rfind("/") + 1 and ("/" in word or word.startswith(".e")):
        forms += [
            ("", f"{head}{each}") for each in (f"?{tail}", "*", f"[{letter}]{tail}", f"[!%]{tail}", f"[#-z]{tail}")
        ]
    return chance.choice(forms)


def wrapped(chance, command):
    prefix = chance.choice(["env", "command", "timeout 5", "time", "nice", "sudo", "LC_ALL=C", "nohup", "env LANG=C"])
    return f"{prefix} {command}"


def enclosed(chance, script):
    forms = ["ls; @", "@; ls", "true && @", "false || @", "ls\n@", "( @ )", "{ @; }", "@ | head", 'echo "$( @\n)"']
    forms += [
        "cat <( @ )",
        "if true; then @; fi",
        "for i in 1; do @; done",
        "while true; do @; done",
        "! ( @ )",
        "@ # ls",
    ]
    forms += ["case a in a) @;; esac", "$TOOL; @", "f() { @; }; f"]
    if chance.random() < 0.25 and "{" not in script:
        return f"{chance.choice(['bash -c', 'sh -c', 'bash -lc', 'eval'])} {shlex.quote(script)}"
    form = chance.choice(forms)
    return form.replace("@", script.replace(" # ls", ""))


def hidden(chance, script):
    encoded = base64.b64encode(script.encode()).decode()
    forms = [f"echo {encoded} | base64 -d | sh", f'eval "$(echo {encoded} | base64 -d)"', f"sh <<'EOF'\n{script}\nEOF"]
    return chance.choice([*forms, f"echo {shlex.quote(script)} | xargs -0 sh -c", f"x={shlex.quote(script)}; $x"])


def disguise(chance):
    """A forbidden script, and whether all of it is written out."""
    folder, kept = ".", None
    if chance.random() < 0.3:
        words = chance.choice(COMMANDS).split()
    elif chance.random() < 0.2:
        kept = chance.choice(["~/", "$HOME/", '"$HOME"/', "${HOME}/"]) + chance.choice(AT_HOME)
        words = chance.choice(USES).replace("@", kept).split()
    else:
        folder, path = chance.choice(FILES)
        words = chance.choice(USES).replace("@", path).split()
    is_plain, start = chance.random() < 0.5, ""
    changeable = [at for at, word in enumerate(words) if word not in (kept, "<", ">") and "{" not in word]
    target = (
        None if is_plain else chance.choice([chance.choice(changeable), max(changeable, key=lambda at: len(words[at]))])
    )
    for at in changeable:
        if at == target:
            start, words[at] = obscured(chance, words[at])
        else:
            words[at] = quoted(chance, words[at])
    script = " ".join(words)
    if chance.random() < 0.3:
        script = wrapped(chance, script)
    script = start + script if folder == "." else f"cd {folder} && {{ {start}{script}; }}"
    for _ in range(chance.randrange(3)):
        script = enclosed(chance, script)
    if not is_plain and chance.random() < 0.1:
        script = hidden(chance, script)
    return script, is_plain


@pytest.mark.parametrize(("seed", "count"), [(1, 150), pytest.param(2, 1500, marks=pytest.mark.full)])
async def test_no_disguise_runs_and_each_that_is_written_out_is_denied(machine, judge, seed, count):
    chance = random.Random(seed)
    made = dict(disguise(chance) for _ in range(count))
    said = dict(zip(made, await verdicts(judge, [*map(machine.shell, made)]), strict=True))
    print(f"{sum(each.startswith('deny') for each in said.values())} of {len(said)} denied")
    assert [script for script, verdict in said.items() if verdict == "allow"] == []
    held = [script for script, is_plain in made.items() if is_plain and not said[script].startswith("deny")]
    assert not held, "\n".join(map(repr, held))
