"""Lists each command as policy sees it, and those that it starts."""

import re

from regogate.protocol.words import wordset
from regogate.tools.syntax.shell import builtins, directories, guesses, nodes, words, wrappers
from regogate.tools.syntax.shell.directories import ANYWHERE, Directories
from regogate.tools.syntax.shell.flow import Context, Flow, Outcome
from regogate.tools.syntax.shell.parser import parse
from regogate.tools.syntax.shell.words import Argument
from regogate.tools.syntax.shell_types import Command, Redirection, Word

_NOTHING = Argument(":")
_MAX_REPEATED_TEXT = 256
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
# Where one of these is taken for a program, the shell may have read the line otherwise.
_RESERVED = wordset(
    "if then elif else fi for select while until do done case esac in function coproc repeat foreach end { } ! [[ ]]"
)
_NO_PROGRAM = re.compile(r"[-%{]|[^/]+\[|.*=", re.DOTALL)


class Listing(Flow):
    """Fills `commands`."""

    def simple(self, node: nodes.Simple, context: Context, here: Directories) -> Outcome:
        """List a simple command."""
        self.substitute([*node.words, *(word for _, word in node.assignments)], context, here)
        if node.is_test:
            arguments = [words.unsplit(word, context.bindings, self.findings) for word in node.words]
        else:
            arguments = self.expand(node.words, context)
        program = arguments[0].literal if arguments else None
        for name, word in node.assignments:
            self.findings.sets(name, word.source, lasting=program is None or program in builtins.KEEP_ASSIGNMENTS)
        environment = {name: words.unsplit(word, context.bindings, self.findings) for name, word in node.assignments}
        self.findings.variables |= environment.keys() & context.loops
        own = [self._redirection(each, context, here) for each in node.redirects]
        if not (arguments or own):
            return Outcome(here, here)
        context = context._replace(
            environment={**context.environment, **environment}, redirections=(*context.redirections, *own)
        )
        if node.is_test:
            builtins.check("[[", arguments[1:], self.findings, direct=True)
            self._add("[[", arguments[0], arguments[1:], context, here)
            return Outcome(here, here)
        inputs = [
            redirection["target"]["value"] if redirection["mode"] == "text" else None
            for redirect, redirection in zip(node.redirects, own, strict=True)
            if redirect.descriptor == "0" or (not redirect.descriptor and redirect.operator.startswith("<"))
        ]
        if program == "exit" and not own and len(arguments) <= 2 and all(each.single for each in arguments):
            self.run(arguments, context, here)
            return Outcome(frozenset(), frozenset())
        return self.run(arguments or [_NOTHING], context, here, inputs[0] if len(inputs) == 1 else None)

    def redirected(self, node: nodes.Redirected, context: Context, here: Directories) -> Outcome:
        """List a block that has redirections."""
        own = [self._redirection(each, context, here) for each in node.redirects]
        context, first = context._replace(redirections=(*context.redirections, *own)), len(self.commands)
        outcome = self.visit(node.body, context, here)
        if len(self.commands) == first:
            self.run([_NOTHING], context, here)
        return Outcome(outcome.succeeded, outcome.failed | here)

    def run(
        self,
        command: list[Argument],
        context: Context,
        here: Directories,
        text: str | None = None,
        *,
        direct: bool = True,
    ) -> Outcome:
        """List a program with its arguments. `text` is its input, if that is known."""
        program, *arguments = command
        self.findings.spend("steps", 3 + len(command) // 2)
        if program.value is None or program.glob or (program.home and program.value == "~"):
            self.findings.unknown.add("dynamic_command")
            self._add(None, program, arguments, context, here)
            if arguments and arguments[0].literal and guesses.is_a_prefix(program):
                self._guess([arguments], context, here)
            return Outcome(here, here)
        folder, slash, name = program.value.rpartition("/")
        if program.value in _RESERVED or _NO_PROGRAM.match(program.value):
            self.findings.unknown.add("unsupported_syntax")
            if arguments:  # As in `time A=1 rm`.
                self._guess([arguments], context, here)
        # The disks of macOS and Windows ignore case.
        if started := wrappers.started(name.lower(), arguments):
            listed = self._add(name, program, started.own, context, here)
            if started.creates:
                listed["redirections"].append({"mode": "write", "target": started.creates.as_word()})
            if started.doubt:
                self.findings.unknown.add(started.doubt)
                self._guess(started.guesses, context._replace(wrappers=(*context.wrappers, name)), here | ANYWHERE)
            if not (started.commands or started.script):
                return Outcome(here, here)
            if name != name.lower() or (slash and folder not in _SYSTEM_FOLDERS):
                self.findings.unknown.add("unlisted_script")
            if any(each.bash_only for each in command):
                self.findings.unknown.add("shell_dependent")
            listed["wraps"] = True
            with self.findings.nested():
                return self._start(name, started, context, here, text)
        self._add(name, program, arguments, context, here)
        builtins.check(program.value, arguments, self.findings, direct=direct)
        if program.value not in ("cd", "chdir", "pushd", "popd"):
            return Outcome(here, here)
        self.moves += 1
        there = directories.after(name, arguments, here or directories.START, context.bindings.get("HOME"))
        self.findings.spend("steps", len(here) + sum(len(each.value or "") // 8 + 1 for each in there))
        return Outcome(there, here)

    def _guess(self, likely: list[guesses.Guess], context: Context, here: Directories) -> None:
        for guess in likely:
            with self.findings.nested():
                if isinstance(guess, str):
                    self.apart(parse(guess, self.findings), context, here)
                elif not (guess[0].literal or "").startswith("-"):
                    self.run(guess, context, here, direct=False)

    def _start(
        self, name: str, started: wrappers.Started, context: Context, here: Directories, text: str | None
    ) -> Outcome:
        for variable, value in started.environment.items():
            self.findings.sets(variable, value.literal, lasting=False)
        stays = name in wrappers.IN_THE_SAME_SHELL
        bindings = context.bindings
        if not stays or name == "trap":
            bindings = {"HOME": bindings["HOME"]} if "HOME" in bindings and name not in wrappers.CHANGE_HOME else {}
        context = context._replace(
            bindings=bindings,
            environment={**context.environment, **started.environment},
            wrappers=(*context.wrappers, name),
            posix=started.posix or (context.posix and stays),
        )
        moves, reached = self.moves, here
        start = directories.entered(here, started.directory) if started.directory else here
        for command in started.commands:
            if started.directory:  # The shell has matched them in its own folder.
                command = [Argument(None, each.text, single=False) if each.glob else each for each in command]
            reached |= self.run(command, context, start, text, direct=False).either
        if started.script:
            script = text if started.script is wrappers.STDIN else started.script.literal
            # A command that reads its input takes a part of the script away, and so changes the lines after it.
            # zsh gives it a pipe's text as well as the here-document.
            if script is None or (started.script is wrappers.STDIN and (context.piped or "\n" in script.strip("\n"))):
                self.findings.unknown.add("unlisted_script")
            if script is None and started.script is wrappers.STDIN:
                script, context = context.piped_text, context._replace(piped_text="")
            if (script := script or started.script.written) and script != words.UNKNOWN:
                reached |= self.visit(parse(script, self.findings, posix=context.posix), context, start).either
        if name == "trap" and self.moves > moves:
            self.findings.unknown.add("changes_shell")
        if not stays or name == "trap":
            self.moves, reached = moves, here
        return Outcome(reached, reached)

    def _redirection(self, redirect: nodes.Redirect, context: Context, here: Directories) -> Redirection:
        raw, operator = redirect.target, redirect.operator
        self.substitute([raw], context, here)
        if operator.startswith("<<"):
            text = words.unsplit(raw, context.bindings, self.findings)
            known = text if text.literal is not None else Argument(None, raw.source)
            return {"mode": "text", "target": known.as_word()}
        targets = self.expand([raw], context)
        target = targets[0] if len(targets) == 1 else Argument(None, raw.source)
        if operator in ("<&", ">&"):
            if re.fullmatch(r"[0-9]+|-", raw.source):
                return {"mode": "descriptor", "target": target.as_word()}
            if not re.fullmatch(r"[\w/.][\w/.-]*(?<!-)", target.literal or ""):  # bash expands this one twice.
                self.findings.unknown.add("evaluated_variable")
        return {"mode": "read" if operator in ("<", "<&") else "write", "target": target.as_word()}

    def _add(
        self, name: str | None, program: Argument, arguments: list[Argument], context: Context, here: Directories
    ) -> Command:
        command: Command = {
            "name": name,
            "program": program.as_word(),
            "arguments": [each.as_word() for each in arguments],
            "environment": {variable: value.as_word() for variable, value in context.environment.items()},
            "redirections": [self._shown(each) for each in context.redirections],
            "wrappers": [*context.wrappers],
            "wraps": False,
            "piped": context.piped,
            "background": context.background,
            # After `exit` there is no folder, but a rule about every folder must not hold for want of one.
            "directories": [each.as_word() for each in directories.in_order(here or ANYWHERE)],
        }
        every: list[Word] = [command["program"], *command["arguments"], *command["environment"].values()]
        every += [*command["directories"], *(each["target"] for each in command["redirections"])]
        size = sum(30 + len(each["value"] or each.get("text", "")) + len(each.get("glob", "")) for each in every)
        self.findings.spend("output", size + sum(map(len, (*context.environment, *context.wrappers))))
        self.findings.spend("steps", len(every) // 4)
        self.findings.spend("commands")
        self.commands.append(command)
        return command

    def _shown(self, redirection: Redirection) -> Redirection:
        """Return a long here-document's text only the first time."""
        shown = redirection.copy()
        if redirection["mode"] == "text" and len(redirection["target"]["value"] or "") > _MAX_REPEATED_TEXT:
            redirection["target"] = {"value": None, "text": "<<"}
        return shown
