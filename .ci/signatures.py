"""Signatures for the manual, read from the source so that types stand as they were written."""

import ast
import importlib
import inspect
import io
import re
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

# The packages whose public names are on the reference page, with its headings.
PACKAGES = {
    "step": "Analysis",
    "step.report": "Plots and pages from plain tables",
    "step.data": "Simulation and data sets",
    "step.training": "Training",
    "step.models": "Networks",
    "step.baselines": "Classical estimators",
    "step.evaluation": "Scores and benchmark protocols",
    "step.scvae": "The single-cell autoencoder",
}
# Arguments that mean the same in every public call, so that no signature has to repeat it.
COMMON = {
    "ax": "the matplotlib axes to draw on; by default those of a new figure",
    "progress": "whether to show a progress bar",
    "units": '`result.summary["units"]`',
    "overwrite": "whether to replace a file that exists",
    "format": '"csv" or "parquet"',
    "folder": "the folder of the saved files",
    "movie": "the movie's name; needed if there are several",
    "seed": "of the random numbers; the same seed gives the same answer",
}
Definition = ast.FunctionDef | ast.ClassDef


class Argument(NamedTuple):
    name: str
    type: str
    default: str | None
    meaning: str


def methods(owner: Definition) -> list[ast.FunctionDef]:
    """The documented public methods of a class, but not its properties."""
    return [
        node
        for node in (owner.body if isinstance(owner, ast.ClassDef) else [])
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and ast.get_docstring(node)
        if all(ast.unparse(decorator) == "classmethod" for decorator in node.decorator_list)
    ]


def arguments(node: Definition, source: str, common: dict[str, str] = COMMON) -> list[Argument]:
    """Those of a function or a constructor, or else a class's fields. A meaning is the comment that ends the line."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token.string.lstrip("# ") for token in tokens if token.type == tokenize.COMMENT}

    def argument(name, annotation, default, lines):
        meaning = next((comments[line] for line in lines if line in comments), common.get(name, ""))
        return Argument(name, ast.unparse(annotation) if annotation else "", default and ast.unparse(default), meaning)

    if isinstance(node, ast.ClassDef):
        if made := [each for each in node.body if getattr(each, "name", "") == "__init__"]:
            return arguments(made[0], source, common)
        fields = [each for each in node.body if isinstance(each, ast.AnnAssign) and not each.target.id.startswith("_")]
        return [
            argument(each.target.id, each.annotation, each.value, (each.lineno, each.end_lineno)) for each in fields
        ]
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    pairs = [
        ("", *pair)
        for pair in zip(positional, [None] * (len(positional) - len(given.defaults)) + given.defaults, strict=True)
    ]
    pairs += [("*", given.vararg, None)] * bool(given.vararg)
    pairs += [("", *pair) for pair in zip(given.kwonlyargs, given.kw_defaults, strict=True)]
    pairs += [("**", given.kwarg, None)] * bool(given.kwarg)
    return [
        argument(stars + each.arg, each.annotation, default, (each.lineno, (default or each).end_lineno))
        for stars, each, default in pairs
        if each.arg not in ("self", "cls")
    ]


def _call(node: Definition, listed: list[Argument], write) -> list[str]:
    "Each argument as `write` puts it, with a `*` before those that must be named."
    first_named = next((each.arg for each in node.args.kwonlyargs), None) if isinstance(node, ast.FunctionDef) else None
    starred = any(re.match(r"\*\w", each.name) for each in listed)
    return [text for each in listed for text in ["*,"] * (each.name == first_named and not starred) + [write(each)]]


def _typed(each: Argument) -> str:
    default, meaning = f" = {each.default}" * bool(each.default), f"  # {each.meaning}" * bool(each.meaning)
    return f"{each.name}{f': {each.type}' * bool(each.type)}{default},{meaning}"


def module_entries(source: str) -> Iterator[str]:
    """Markdown for each public definition in a notebook's exported cell."""
    for owner in ast.parse(source).body:
        if isinstance(owner, Definition) and not owner.name.startswith("_"):
            for node in (owner, *methods(owner)):
                lines = "".join(f"\n    {line}" for line in _call(node, arguments(node, source, {}), _typed))
                call = f"({lines}\n)" if lines else "()" * isinstance(node, ast.FunctionDef)
                returns = f" -> {ast.unparse(node.returns)}" if getattr(node, "returns", None) else ""
                title = f"### {node.name}" if node is owner else f"#### {owner.name}.{node.name}"
                kind = "class" if isinstance(node, ast.ClassDef) else "def"
                signature = f"```python\n{kind} {node.name}{call}{returns}\n```"
                yield f"{title}\n\n{signature}\n\n{ast.get_docstring(node) or ''}\n"


def _parsed(thing) -> tuple[Definition, str]:
    source = inspect.getsource(thing)
    return ast.parse(source).body[0], source


def _with_options(node: Definition, listed: list[Argument]) -> list[Argument]:
    "Where a method hands its `**options` to a plot, that plot's arguments in their place."
    import step

    plot = (
        re.search(r"report\.(plot_\w+)\(.*\*\*options", ast.unparse(node))
        if isinstance(node, ast.FunctionDef)
        else None
    )
    if plot is None:
        return listed
    target, source = _parsed(getattr(step.report, plot[1]))
    named = {each.arg for each in target.args.kwonlyargs} - {each.name for each in listed}
    return listed[:-1] + [each for each in arguments(target, source) if each.name in named]


def public_calls() -> Iterator[tuple[str, str, Definition, list[Argument]]]:
    """The heading, the name, the definition and the arguments of each public function, class and method."""
    for package, heading in PACKAGES.items():
        module = importlib.import_module(package)
        things = {f"{package}.{name}": getattr(module, name) for name in module.__all__}
        things = {name: thing for name, thing in things.items() if inspect.isroutine(thing) or inspect.isclass(thing)}
        if package == "step":  # also the answers that its calls return
            returned = (
                inspect.signature(thing).return_annotation for thing in things.values() if inspect.isfunction(thing)
            )
            things |= {
                kind.__name__: kind for kind in returned if inspect.isclass(kind) and kind not in things.values()
            }
        for name, thing in sorted(things.items(), key=lambda item: inspect.isclass(item[1])):
            owner, source = _parsed(thing)
            is_answer = package == "step" and inspect.isclass(thing)  # which users get, and do not construct
            yield heading, name, owner, [] if is_answer else arguments(owner, source)
            for node in methods(owner):
                yield heading, f"{owner.name}.{node.name}", node, _with_options(node, arguments(node, source))


def reference() -> str:
    """The body of the reference page."""
    parts = {}
    for heading, name, node, listed in public_calls():
        parts.setdefault(heading, f"## {heading}\n")
        call = " ".join(_call(node, listed, lambda each: f"{each.name}{f'={each.default}' * bool(each.default)},"))
        shown = f"```python\n{name}({call.rstrip(',')})\n```" * bool(listed or isinstance(node, ast.FunctionDef))
        rows = [f"| `{each.name}` | {_default(each)} | {each.meaning.replace('|', '&#124;')} |" for each in listed]
        table = "\n".join(["| Argument | Default | Meaning |", "|---|---|---|", *rows]) * bool(rows)
        parts[name] = f"### {name}\n\n{shown}\n\n{ast.get_docstring(node) or ''}\n\n{table}\n"
    return "\n".join(parts.values())


def _default(each: Argument) -> str:
    return f"`{each.default}`" if each.default else "" if each.name.startswith("*") else "required"
