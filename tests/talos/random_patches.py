"""Random patches from a release's field tables.

A patch starts from a valid example and changes a few fields, so that one fault seldom hides another.
It steers clear of the merge quirks in which talm-py differs from talosctl on purpose.
"""

import copy

from talm_py.talos import literals, schema
from talm_py.yamltree import nodes, writer
from tests.talos import samples

_SUBJECTS = {
    "diskSelector": "disk.size disk.model disk.rotational disk.symlinks system_disk GB disk.firmware_version",
    "volumeSelector": "volume.size volume.name disk.rotational disk.symlinks GiB volume.label system_disk",
    "selector": "link.mtu link.driver link.link_state link.alt_names mac(link.permanent_addr) link.name",
    "triggerExpression": "memory_full_avg10 qos_memory_current[System] time_since_trigger duration('1s') MiB",
    "cgroupRankingExpression": "double(memory_current.orValue(0u)) memory_max.hasValue() class memory_peak",
}
_CONSTANTS = ["1", "10u", "2.5", "'a'", "true", "null", "[1, 2]", "{'a': 1.0}", "b'a'", "unknown"]
_FORMS = [
    *(f"{{}} {operator} {{}}" for operator in ("==", "==", "!=", ">", "<=", "&&", "||", "in", "*", "+", "%")),
    *("!{}", "-{}", "({})", "{}[{}]", "{} ? {} : {}", "size({}) > 0", "glob({}, {})", "has({})", "{} =="),
    *("{}.startsWith({})", "{}.exists(x, x == {})", "double({})", "string({}) == {}", "dyn({}) == {}"),
]


class Generator:
    def __init__(self, random, tables):
        self.random, self.tables = random, tables
        self.examples = samples.examples()
        self.texts = {
            name: values
            for names, values in self.examples.find("texts").entries.items()
            for name in names.split()
        }

    def kind(self):
        if self.random.random() < 0.4:
            return schema.LEGACY
        return self.random.choice(sorted(self.tables.kinds))

    def patch(self, kind, current):
        """The text of a patch to one document of `current`, or of one that adds it."""
        existing = current.all(kind)
        if existing and self.random.random() < 0.8:
            old = self.random.choice(existing)
            # To talosctl, a delete with no name is for a missing document.
            if self.random.random() < 0.15 and (old.name or not self.tables.kinds[kind].named):
                return self.deletion(old)
            data = {"name": old.name} if old.name else {}
        else:
            data = copy.deepcopy(self.examples.get("documents", kind) or {})
        target, value_type, key = data, self.tables.root(kind), ""
        if kind == schema.LEGACY and self.random.random() < 0.65:
            target, value_type, key = self.legacy_example(data)
        for _ in range(self.random.choice((0, 1, 1, 1, 2, 2, 3)) or not data):
            self.change(target, value_type, key)
        data = self.header(kind) | data
        for old in existing:
            if old.name == nodes.build_map(data, old.body.source).text("name") or not old.name:
                _avoid_quirks(data, old.body, self.tables.root(kind))
        return writer.dump_data(data)

    def header(self, kind):
        return {} if kind == schema.LEGACY else {"apiVersion": "v1alpha1", "kind": kind}

    def legacy_example(self, data):
        path, choices = self.random.choice(list(self.examples.find("legacy").entries.items()))
        *sections, last = path.split(".")
        value_type = self.tables.root(schema.LEGACY)
        for key in sections:
            data, value_type = data.setdefault(key, {}), value_type.fields[key].type
        data[last] = self.random.choice(choices.items).data()
        return data[last], value_type.fields[last].type, last

    def deletion(self, document):
        data = self.header(document.kind) | ({"name": document.name} if document.name else {})
        target, node, value_type = data, document.body, self.tables.root(document.kind)
        while isinstance(node, nodes.Map) and (not target or self.random.random() < 0.75):
            keys = [key for key in (*node.entries, *node.entries, *value_type.fields) if key not in data]
            if not keys:
                break
            if "machine" in keys and self.random.random() < 0.9:
                keys = ["machine", "cluster"]
            key = self.random.choice(keys)
            value_type = value_type.fields[key].type if value_type.fields else value_type.item
            parent, target, node = target, target.setdefault(key, {}), node.entries.get(key)
            if isinstance(node, nodes.Seq) and node.items and isinstance(node.items[0], nodes.Map):
                target.update(list(node.items[0].entries.items())[:1])
                parent[key] = [target]
            if self.random.random() < 0.3:
                break
        target["$patch"] = "delete"
        _avoid_quirks(data, document.body, self.tables.root(document.kind), restate=target is not data)
        return writer.dump_data(data)

    def change(self, data, value_type, key):
        """Set or drop one value somewhere in a section or a list of sections."""
        if value_type.kind == "list":
            if not data or self.random.random() < 0.15:
                data.append(copy.deepcopy(data[0]) if data else {})
            self.change(self.random.choice(data), value_type.item, key)
            return
        names = [name for name in value_type.fields if name not in ("apiVersion", "kind", "version")]
        if not names:
            return
        inner = [name for name in names if isinstance(data.get(name), dict | list)]
        name = self.random.choice(inner if inner and self.random.random() < 0.5 else names)
        if "machine" in names and self.random.random() < 0.95:
            name = self.random.choice(("machine", "cluster"))
        child, roll = value_type.fields[name].type, self.random.random()
        if roll < 0.01:
            data[name + "x"] = 1
        elif roll < 0.04 and child.kind not in ("hexbytes", "base64"):  # Go also takes bytes as a list
            data[name] = self.random.choice((None, "text", [], {}))
        elif roll < 0.12 and name in data and len(data) > 1:
            del data[name]
        elif child.kind == "struct" or (child.kind == "list" and child.item.kind == "struct"):
            empty = {} if child.kind == "struct" else []
            if not isinstance(data.get(name), type(empty)):
                data[name] = empty
            self.change(data[name], child, name)
        else:
            data[name] = self.value(child, name, key)

    def value(self, value_type, key, parent):
        kind, count = value_type.kind, self.random.choice((1, 1, 1, 2))
        if kind == "struct":
            section = {}
            self.change(section, value_type, key)
            return section
        if kind == "list" or (kind == "argvalue" and count == 2):
            return [self.value(value_type.item, key, parent) for _ in range(count)]
        if kind == "map":
            keys = self.random.sample(self.examples.get("keys"), count)
            return {name: self.value(value_type.item, key, parent) for name in keys}
        if kind == "enum":
            values = value_type.enum["values"]
            return self.random.choice([*values[:8], *values[-3:], values[0].upper(), "other"])
        if kind == "cel":
            return self.expression(_SUBJECTS.get(key) or _SUBJECTS[parent], 2)
        pools = self.examples.find("types").entries
        if kind in ("string", "argvalue"):
            return self.random.choice(self.texts.get(key, pools["string"]).items)
        return self.random.choice(pools.get(kind, pools["int"]).items)

    def expression(self, subjects, depth):
        if not depth or self.random.random() < (0.7 if depth == 1 else 0.1):
            return self.random.choice(subjects.split() if self.random.random() < 0.7 else _CONSTANTS)
        return self.random.choice(_FORMS).format(*(self.expression(subjects, depth - 1) for _ in range(3)))


def with_empty_keys(tables):
    """A patch for every map of a release that has an empty key in it. Chance would seldom bring the two together."""
    examples = samples.examples()
    for kind in tables.kinds:
        header = {} if kind == schema.LEGACY else {"apiVersion": "v1alpha1", "kind": kind}
        for data in _empty_keys(tables.root(kind), examples.get("documents", kind) or {}):
            yield writer.dump_data(header | data)


def _empty_keys(value_type, example):
    if value_type.kind == "map":
        yield {"": {} if value_type.item.kind == "struct" else value_type.item.kind == "bool" or "1"}
    if value_type.kind == "list":
        yield from ([item] for item in _empty_keys(value_type.item, (example or [None])[0]))
    for key, field in value_type.fields.items():
        section = example or {}
        yield from (section | {key: value} for value in _empty_keys(field.type, section.get(key)))


def _text(value):
    return value.text if isinstance(value, nodes.Scalar) else value


def _is_plain_url(text):
    try:
        url = literals.url(text)
    except ValueError:
        return False
    return url.scheme and url.host and not url.path and not url.query


def _avoid_quirks(data, old, struct, restate=True):
    """Keep a patch off what talosctl loses or mixes up when both sides have a field."""
    for key, before in old.entries.items() if restate and "$patch" not in data else ():
        field = struct.fields[key]
        kind, given = field.type.kind, data.get(key)
        if field.custom_merge == "always":
            if _text(given) in (None, ""):
                data[key] = before
        elif kind == "struct" and isinstance(given, dict | None):
            section = given or {}
            _avoid_quirks(section, before, field.type)
            if section:
                data[key] = section
        elif given is not None and not (isinstance(given, dict) and "$patch" in given):
            both_plain = kind == "url" and _is_plain_url(before.text) and _is_plain_url(str(_text(given)))
            if kind in ("size", "sizematcher", "url") and not both_plain:
                del data[key]
