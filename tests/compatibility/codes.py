"""Finds reason codes in source. They are written where they arise, so there is no one list to read."""

import ast
import re


def in_python(folder):
    """Return the texts that the files under `folder` give to a parameter or a variable named `code`."""
    paths = [path for path in folder.rglob("*.py") if "sandbox" not in str(path.relative_to(folder))]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    assigned = [pair for node in nodes if isinstance(node, ast.Assign) for pair in _bound(node.targets[0], node.value)]
    constants = {name: value for name, value in assigned if name.isupper()}
    signatures = {"Refusal": ["code"]} | {
        node.name: names
        for node in nodes
        if isinstance(node, ast.FunctionDef) and node.name != "__init__" and "code" in (names := _parameters(node))
    }
    given = [value for name, value in assigned if name == "code"]
    given += [value for node in nodes for name, value in _passed(node, signatures) if name == "code"]
    return {text for value in given for text in _texts(value, constants) if re.fullmatch("[a-z][a-z_]+", text)}


def in_rego(folder):
    paths = [path for path in folder.rglob("*.rego") if not path.stem.endswith("_test")]
    rules = "".join(path.read_text() for path in paths)
    tables = "".join(re.findall(r"^_(?:messages|denials|holds) := \{$.*?^\}", rules, re.DOTALL | re.MULTILINE))
    return {*re.findall(r'"code": "(\w+)"', rules), *re.findall(r'^\t"(\w+)":', tables, re.MULTILINE)}


def _bound(target, value):
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        return [pair for parts in zip(target.elts, value.elts, strict=False) for pair in _bound(*parts)]
    return [(target.id, value)] if isinstance(target, ast.Name) else []


def _parameters(function):
    return [each.arg for each in function.args.args if each.arg not in ("self", "cls")]


def _passed(node, signatures):
    if isinstance(node, ast.Call):
        called = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        yield from zip(signatures.get(called, ()), node.args, strict=False)
        yield from ((each.arg, each.value) for each in node.keywords)
    elif isinstance(node, ast.arguments):
        yield from zip((each.arg for each in node.kwonlyargs), node.kw_defaults, strict=True)


def _texts(value, constants):
    if isinstance(value, ast.IfExp):
        return _texts(value.body, constants) + _texts(value.orelse, constants)
    value = constants.get(value.id) if isinstance(value, ast.Name) else value
    return [value.value] if isinstance(value, ast.Constant) and isinstance(value.value, str) else []
