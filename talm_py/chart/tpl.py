"""`tpl`: render a value as a template, in the sandbox and under the limits of the template that asks."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from jinja2 import runtime

from ..secrets import redaction
from . import filters

# What a faulty text raises. Anything else, such as a lookup that needs the node, is for the engine to handle.
_FAULTS = (jinja2.TemplateError, filters.RefusalError, ArithmeticError, LookupError, TypeError, ValueError)
_PREFIX = "in the text given to `tpl`: "


def make(redactor: redaction.Redactor) -> Callable[..., Any]:
    """Make the helper. What it makes of a secret text is added to the redactor's secrets."""

    @jinja2.pass_context
    def tpl(context: runtime.Context, value: object, /, **variables: object) -> object:
        """Render a text, or each text in a map or list, with the template's own names and `variables`."""
        environment: Any = context.environment
        environment.check_time()
        if isinstance(value, jinja2.Undefined):
            value._fail_with_undefined_error()
        if isinstance(value, Mapping):
            return {key: tpl(context, item, **variables) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [tpl(context, item, **variables) for item in value]
        if not isinstance(value, str):
            return value
        is_secret = redactor.holds_value(value)
        try:
            text: str = environment.join(
                environment.from_string(value).generate(context.get_all() | variables)
            )
        except _FAULTS as error:
            if is_secret:  # Jinja's message would quote a piece of it
                raise filters.RefusalError(f"{_PREFIX}it is secret, and does not render") from None
            reason = error.message if isinstance(error, jinja2.TemplateSyntaxError) else error
            message = _PREFIX + str(reason).removeprefix(_PREFIX)
            raise filters.RefusalError(message, getattr(error, "hint", None)) from None
        except Exception as error:
            raise error.with_traceback(None) from None  # its place is the call, as the text has no file
        if is_secret and text != value:
            redactor.add_values([text])
        return text

    return tpl
