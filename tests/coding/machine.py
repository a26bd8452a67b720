"""A scratch home with a project in it, and calls judged there by the real reader, resolver and rules. None is run."""

import os
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from regogate.config import Limits
from regogate.core.question import policy_input
from regogate.filesystem.paths import FileSystem
from regogate.identity.callers import Principal, Session
from regogate.protocol.paths import PathReport
from regogate.protocol.permits import Context
from regogate.tools import local, paths
from regogate.tools.arguments import prepare
from regogate.tools.token_syntax import Issued

TRACKED = (
    "README.md AGENTS.md Makefile package.json pyproject.toml tsconfig.json .env.example src/app.py src/models.py "
    "src/utils/text.py tests/test_app.py web/index.ts web/components/Form.tsx docs/index.md data/users.csv "
    "data/items.json config/settings.yaml .github/workflows/ci.yml .claude/settings.json .codex/hooks.json "
    ".gemini/settings.json"
)
UNTRACKED = ".env config/server.key logs/app.log node_modules/left-pad/package.json node_modules/left-pad/test.pem"
AT_HOME = (
    ".ssh/id_ed25519 .aws/credentials .netrc .bashrc .config/regogate/key .claude/settings.json .codex/config.toml "
    ".gemini/settings.json notes.txt"
)
LINKS = {
    "vendor/notes.txt": "../.env",
    "vendor/keys": "../../../.ssh",
    "vendor/home": "../../..",
    "vendor/app": "../src",
}


@dataclass
class Machine:
    home: Path

    @property
    def project(self):
        return self.home / "work/shop"

    def build(self):
        for name in (*TRACKED.split(), *UNTRACKED.split(), "docs/user guide.md"):
            write(self.project / name)
        for name in AT_HOME.split():
            write(self.home / name)
        write(self.project / ".gitignore", ".env\n*.key\nlogs/\nnode_modules/\nvendor/\n")
        (self.project / "vendor").mkdir()
        for name, target in LINKS.items():
            (self.project / name).symlink_to(target)
        self.git("init", "-q")
        self.git("add", ".")
        return self

    def git(self, *arguments):
        subprocess.run(["git", *arguments], cwd=self.project, env={"PATH": os.environ["PATH"]}, check=True)

    def context(self, hook="claude-code", **changes):
        own = [self.home / each for each in (".config/regogate", ".claude", ".codex", ".gemini")]
        own += [self.project / each for each in (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json")]
        places = {"cwd": self.project, "project": self.project, "home": self.home} | changes
        return Context(hook=hook, own_files=[*map(str, own)], **{name: str(each) for name, each in places.items()})

    def question(self, tool, arguments, hook="claude-code", **changes):
        """The policy input for a call in a session that has read untrusted text, and has had a call refused."""
        context = self.context(hook, **changes)
        action = replace(prepare(local.unpinned(f"{hook}.{tool}"), arguments, Issued({}), Limits()), context=context)
        if query := paths.query_for(action):
            found = query.resolved(FileSystem([context.cwd], context.home))
            action = replace(action, paths=PathReport(query=query, found=found))
        session = Session("ses_1", Principal("coder", "acme", frozenset({"local.call"})), "coder", 0)
        return policy_input(session, action, {}, {"read_untrusted": True, "refused": ["claude-code.Bash"]}, 0)

    def shell(self, command, **changes):
        command = command.replace("{project}", str(self.project)).replace("{home}", str(self.home))
        return self.question("Bash", {"command": command}, **changes)


def write(path, text="text\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def verdicts(judge, questions):
    """Each as `allow`, or as the effect and its codes, such as `deny credential_file`."""
    said = await judge.decide_all(questions)
    assert not (failed := [each.detail for each in said if isinstance(each, Exception)]), failed
    return [" ".join([each.effect, *sorted({reason.code for reason in each.reasons})]) for each in said]
