"""An engine for stand-ins. A template may carry one to its output, but not decide anything by it.

A stand-in is recognised inside any text, so it stays watched through concatenation, macros and includes.
What is not known to be harmless is refused.
"""

import contextlib
import functools
import operator as operators
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jinja2
from jinja2 import compiler, ext, runtime, utils
from jinja2 import nodes as syntax

from .. import errors
from ..secrets import redaction, standins
from . import engine, quoting

# These pass a secret on as it is, or look only at the list or mapping around it.
_CARRIERS = {
    *(quoting.FILTER, "quote", "squote", "to_yaml", "to_json", "tojson", "string", "join", "default", "d"),
    *("required", "fail", "flags", "beside", "without_auth_flags", "coalesce"),
}
_ON_COLLECTIONS = {
    *("list", "first", "last", "length", "count", "items", "batch", "slice", "reverse", "attr"),
    *("map", "select", "reject", "selectattr", "rejectattr"),
}
_ORDERING = {"sort", "unique", "min", "max", "groupby", "sum"}
_LAYOUT = {"indent", "nindent", "safe"}
# These make one text of another. The result is as secret, so it is masked whatever it is.
_REWRITING = {
    *(
        "b64enc",
        "b64dec",
        "sha256sum",
        "upper",
        "lower",
        "title",
        "capitalize",
        "trim",
        "one_line",
        "dns_name",
    ),
    *("urlencode", "escape", "e", "forceescape", "replace", "regex_replace", "strip", "lstrip", "rstrip"),
}
_TYPE_TESTS = {
    *("defined", "undefined", "none", "boolean", "true", "false"),
    *("string", "number", "mapping", "sequence", "iterable", "callable"),
}
_COMPARISONS = {"eq", "ne", "gt", "lt", "in", "gteq", "lteq", "notin"}
_EQUALITY = {"eq", "ne", "==", "!=", "equalto"}


class _CodeGenerator(engine.CodeGenerator):
    def visit_Compare(self, node: syntax.Compare, frame: compiler.Frame) -> None:
        self.write("(")
        for left, right in zip([node.expr, *(each.expr for each in node.ops)], node.ops, strict=False):
            self.write(f"environment.compare({right.op!r}, ")
            self.visit(left, frame)
            self.write(", ")
            self.visit(right.expr, frame)
            self.write("))" if right is node.ops[-1] else ") and ")

    def visit_Getitem(self, node: syntax.Getitem, frame: compiler.Frame) -> None:
        if isinstance(node.arg, syntax.Slice):  # Jinja slices without asking the environment
            check = syntax.EnvironmentAttribute("unchanged")
            node.node = syntax.Call(check, [node.node], [], None, None, lineno=node.lineno)
            for side in ("start", "stop", "step"):
                if bound := getattr(node.arg, side):
                    setattr(node.arg, side, syntax.Call(check, [bound], [], None, None, lineno=node.lineno))
        super().visit_Getitem(node, frame)


class _Environment(engine.Environment):
    code_generator_class = _CodeGenerator
    intercepted_binops = frozenset(("*", "**", "+", "-", "/", "//", "%"))
    intercepted_unops = frozenset(("-",))
    stand_ins: standins.StandIns

    def unchanged(self, value: Any) -> Any:
        """Pass on what is looped over or sliced."""
        if isinstance(value, str | int):
            self.stand_ins.refuse(value, "the template takes {} apart")
        return value

    def getitem(self, obj: Any, argument: Any) -> Any:
        self.stand_ins.refuse(argument, "the template looks something up by {}")
        return super().getitem(self.unchanged(obj), argument)

    def compare(self, operator: str, left: Any, right: Any) -> Any:
        self._check_comparison(operator, left, right)
        if operator in ("in", "notin"):
            return (left in right) == (operator == "in")
        return getattr(operators, {"gteq": "ge", "lteq": "le"}.get(operator, operator))(left, right)

    def _check_comparison(self, operator: str, left: Any, right: Any) -> None:
        # That a secret is not empty shows without the key.
        if operator in _EQUALITY and any(side in (None, "", [], {}) for side in (left, right)):
            return
        among = list(right) if operator in ("in", "notin") and isinstance(right, Mapping) else right
        self.stand_ins.refuse([left, among], "the template branches on {}")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "%" and isinstance(left, str):
            return self._format(lambda: left % right, left, right)
        if operator != "+" or isinstance(left, int | float):
            self.stand_ins.refuse([left, right], "the template computes with {}")
        return super().call_binop(context, operator, left, right)

    def call_unop(self, context: Any, operator: str, arg: Any) -> Any:
        self.stand_ins.refuse(arg, "the template computes with {}")
        return super().call_unop(context, operator, arg)

    def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
        # The sandbox wraps `str.format`.
        owner = getattr(getattr(function, "__wrapped__", None), "__self__", owner)
        call = functools.partial(super().call, context, function)
        if isinstance(owner, str | int):
            return self._use(name, lambda _, *rest, **named: call(*rest, **named), owner, *args, **kwargs)
        if isinstance(owner, Mapping):
            self.stand_ins.refuse(args[:1], "the template looks something up by {}")
        elif isinstance(owner, list | tuple):
            self.stand_ins.refuse([owner, args], f"the template calls `{name}` on {{}}")
        elif not (
            isinstance(function, runtime.Macro | runtime.LoopContext)
            or function in (dict, utils.Namespace, self.unchanged)
            or hasattr(function, "is_watched")
        ):
            self.stand_ins.refuse([args, kwargs], "the template passes {} to a function")
        return call(*args, **kwargs)

    def watch_filter(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a filter or a helper function."""
        skip = int(hasattr(function, "jinja_pass_arg"))  # Jinja puts its context first

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            given = [list(each) if isinstance(each, Iterator) else each for each in args[skip:]]
            return self._use(name, functools.partial(function, *args[:skip]), *given, **kwargs)

        watched.is_watched = True  # type: ignore[attr-defined]
        return watched

    def watch_test(self, name: str, function: Any) -> Any:
        """Wrap a test, as in `x is odd` or `select("eq", x)`."""

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if name in _COMPARISONS | _EQUALITY and len(args) == 2:
                self._check_comparison(name, *args)
            else:
                self.stand_ins.refuse([args, kwargs], "the template branches on {}")
            return function(*args, **kwargs)

        return function if name in _TYPE_TESTS else watched

    def _use(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        call = functools.partial(function, *args, **kwargs)
        if name in _CARRIERS and not isinstance(args[0] if args else None, str):
            return call()
        defined = [each for each in (*args, *kwargs.values()) if not isinstance(each, jinja2.Undefined)]
        if not self.stand_ins.find(defined):
            return call()
        subject, is_scalar = args[0] if args else None, bool(args) and isinstance(args[0], str | int)
        if name in _LAYOUT:
            # Outside a block of text it would be read as YAML. Written as a key there, it is noticed.
            is_bare = isinstance(subject, str) and self.stand_ins.as_it_is(subject)
            return function(f"{subject}: {subject}", *args[1:], **kwargs) if is_bare else call()
        if name == "format":
            return self._format(call, subject, defined[1:])
        if name == "replace" and not self.stand_ins.find(args[:2]):
            return call()
        if name in _REWRITING and is_scalar:
            return self._rewrite(call, subject, f"{name}{defined!r}", defined)
        if name in _CARRIERS or (name in _ON_COLLECTIONS and not is_scalar):
            return call()
        deciding = (
            defined if (is_scalar and name != "tpl") or not args else self._deciding(name, *args, **kwargs)
        )
        self.stand_ins.refuse(deciding, f"the template applies `{name}` to {{}}")
        return call()

    def _deciding(self, name: str, subject: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Give the parts of a collection that decide what a filter makes of it."""
        if name == "tpl":  # a secret may hold template text; the variables are watched where they are used
            return subject
        if name in ("dig", "pick", "omit"):
            return [list(_keys(subject)), args[:-1] if name == "dig" else args]
        if name in ("merge", "merge_overwrite"):  # that a secret is not empty shows without the key
            return [key for each in (subject, *args) for key in _keys(each)]
        if name == "dictsort" and "value" not in (*args, kwargs.get("by")):
            return list(subject)
        if name not in _ORDERING:
            return [subject, args, kwargs]
        attribute = kwargs.get("attribute", args[0] if name == "groupby" and args else None)
        keys = list(map(jinja2.filters.make_multi_attrgetter(self, attribute), subject))
        if name == "unique":
            # Texts of different sizes differ, whatever they are.
            sizes = [self._size(key) for key, *_ in keys]
            return [
                key for key, size in zip(keys, sizes, strict=True) if None in sizes or sizes.count(size) > 1
            ]
        return keys if len(keys) > 1 or name == "sum" else []

    def _size(self, value: object) -> int | None:
        if secret := self.stand_ins.as_it_is(value):
            return secret.size
        return None if self.stand_ins.find(value) else len(str(value).encode())

    def _format(self, call: Callable[[], Any], pattern: Any, values: Any) -> Any:
        self.stand_ins.refuse(pattern, "the template uses {} as a format")
        result = call()
        if lost := set(self.stand_ins.find(values)) - set(self.stand_ins.find(result)):
            self.stand_ins.refuse(sorted(lost), "the template formats {}")
        return result

    def _rewrite(self, call: Callable[[], Any], subject: Any, recipe: str, inputs: list[Any]) -> str:
        """Give new stand-ins, so that a diff shows a change of the secret, and one of the recipe too."""
        derive = functools.partial(self.stand_ins.derive, secrets=self.stand_ins.secrets_in(inputs))
        if "\n" in str(subject):  # the other lines stay public, if the stand-ins are still to be seen
            with contextlib.suppress(ValueError, errors.TalmError):
                result = str(call())
                if found := self.stand_ins.find(result):
                    for text in found:
                        result = result.replace(text, derive(recipe + text))
                    return result
        return derive(recipe)


def _keys(value: object) -> Iterator[object]:
    """Yield the keys of a map, and of the maps in it."""
    for key, item in value.items() if isinstance(value, Mapping) else ():
        yield key
        yield from _keys(item)


class Engine(engine.Engine):
    """Renders templates whose values hold stand-ins. Raises NeedsSecretsError where one would decide something."""

    environment_class = _Environment

    def __init__(
        self, read: engine.Reader, stand_ins: standins.StandIns, locate: engine.Locator = str
    ) -> None:
        self._stand_ins = stand_ins
        super().__init__(read, redaction.Redactor(), locate)

    def _make_environment(self, *extensions: type[ext.Extension]) -> engine.Environment:
        environment = super()._make_environment(*extensions)
        assert isinstance(environment, _Environment)
        environment.stand_ins = self._stand_ins
        for name, function in environment.filters.items():
            environment.filters[name] = environment.watch_filter(name, function)
            if environment.globals.get(name) is function:
                environment.globals[name] = environment.filters[name]
        for name, test in environment.tests.items():
            environment.tests[name] = environment.watch_test(name, test)
        return environment
