"""Do once in a test process what each run of the program would do anew.

The tests run thousands of commands in one process, on the same few templates and schemas. Compiling them was
about two fifths of their time. Both compilers are pure, and tests that start a process still go without the caches.
"""

import functools
import json

import fastjsonschema
import jinja2

from talm_py.project import presets
from tests import judges


def _remember(patch, owner, name, key):
    original, results = getattr(owner, name), {}

    def remembered(*arguments, **options):
        wanted = key(*arguments, **options)
        if wanted not in results:
            results[wanted] = original(*arguments, **options)
        return results[wanted]

    patch.setattr(owner, name, remembered)


def _template_key(environment, *arguments, **options):
    return type(environment), *environment.extensions, *arguments, *options.items()


def _schema_key(schema, handlers=None, **options):
    return json.dumps(schema), type(handlers), *options.items()


def _remember_shipped(patch):
    """Every command holds the project's charts against those that ship."""
    read, join = presets._tree, presets.with_schema
    shipped = functools.cache(read)
    joined = functools.cache(lambda items, name: join(dict(items), name))
    ours = (judges.ROOT / "presets", judges.ROOT / "charts")
    patch.setattr(presets, "_tree", lambda folder: dict((shipped if folder.parent in ours else read)(folder)))
    patch.setattr(presets, "with_schema", lambda texts, name: dict(joined(tuple(texts.items()), name)))


def install(patch):
    _remember_shipped(patch)
    _remember(patch, jinja2.Environment, "compile", _template_key)
    _remember(patch, fastjsonschema, "compile", _schema_key)
