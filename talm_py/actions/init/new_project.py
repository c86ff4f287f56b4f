"""`init`: write a new project. The only place where secrets are made."""

import contextlib
import pathlib
import re
from dataclasses import dataclass, field

from ... import errors
from ...api import talosconfig
from ...api import target as targets
from ...chart import versions
from ...fleet import dialling
from ...project import chartfile, editor_schemas, files, gitignore, layout, merging, presets
from ...project import vault as vaults
from ...secrets import age, redaction
from ...talos import bundle as bundles
from ...talos import contract as contracts
from ...talos import installer as installers
from ...talos import literals
from ...yamltree import edit, nodes, reader, writer
from . import base_chart

_IMAGE = re.compile(r"[^\s/]+/\S+(:[\w][\w.-]*|@\w+:[0-9a-f]+)")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `init`. With `may_nest`, the folder may lie inside another project.

    `preset` is copied, unless `extends` is set: then it is the reference of a base chart.
    """

    root: pathlib.Path
    preset: str
    name: str
    talos_version: str | None = None
    image: str | None = None
    cluster_endpoint: str | None = None
    endpoints: tuple[str, ...] = ()
    force: bool = False
    may_nest: bool = False
    extends: bool = False
    plain_http: bool = False


@dataclass
class Result:
    """The files that `init` wrote, the secret files that it found and kept, and its warnings."""

    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    notes: list[errors.Problem] = field(default_factory=list)


def run(options: Options, redactor: redaction.Redactor, secrets: bundles.Bundle | None = None) -> Result:
    """Write a project from a preset or on a base chart. Pass `secrets` for a cluster that already exists."""
    root = options.root.resolve()
    if not literals.is_dns_subdomain(options.name):
        raise errors.TalmError(
            f"`{options.name}` cannot name a cluster", hint="use lower-case letters, digits, - and ."
        )
    outer = layout.search(root.parent)
    if outer and outer != root and not options.may_nest:
        raise errors.TalmError(
            f"this folder is inside the project at {outer}", hint="pass `--root .` to nest a project"
        )
    result = Result()
    base = None
    if options.extends:
        base = base_chart.fetch(options.preset, root, force=options.force, plain_http=options.plain_http)
        texts = base.texts | presets.library()
    else:
        preset = presets.load(options.preset, root, pathlib.Path())
        texts = preset.files | presets.library() | {presets.LOCK: preset.lock()}
    texts[chartfile.NAME] = _chart(texts[chartfile.NAME], options)
    pin = chartfile.parse(texts[chartfile.NAME]).text("templateOptions.talosVersion")
    defaults = base.defaults if base else reader.load_map("", "values.yaml")
    texts["values.yaml"] = _values(texts.get("values.yaml", ""), defaults, pin, options, result)
    result.notes += base.notes + base_chart.warn_of_shared(defaults, texts["values.yaml"]) if base else []
    if (clashing := [name for name in texts if (root / name).exists()]) and not options.force:
        hint = "`talm-py init --update` refreshes a project and keeps your changes; --force overwrites these files"
        raise errors.TalmError(
            "these files already exist:\n" + "\n".join(f"  {name}" for name in clashing), hint=hint
        )
    project = layout.Project(root, chartfile.parse(texts[chartfile.NAME]))
    writes = [gitignore.plan_write(project), *_secret_files(project, options, redactor, secrets, result)]
    writes += [files.Write(root / name, text) for name, text in texts.items()]
    writes += base.writes if base else []
    writes += [] if (root / "nodes").is_dir() else [files.Write(root / "nodes" / ".gitkeep", "")]
    files.write(writes)
    result.notes += vaults.Vault(project, redactor).twins.check()
    # A preset's charts may have yet to be fetched. Nothing then points at the missing schemas.
    with contextlib.suppress(errors.TalmError):
        # The values of a user's own preset are copied as they are, unless they ask for a schema.
        points = base or editor_schemas.POINTER in texts["values.yaml"]
        for_editors = editor_schemas.plan_writes(project, point=["values.yaml"] if points else ())
        files.write(for_editors)
        writes += for_editors
    result.written = list(dict.fromkeys(project.name_of(each.path) for each in writes))
    return result


def _chart(text: str, options: Options) -> str:
    text = edit.set_value(text, chartfile.NAME, ("name",), options.name)
    if not options.talos_version:
        return text
    contract = contracts.parse(options.talos_version, errors.Location("--talos-version"))
    pin = "v" + options.talos_version.strip().removeprefix("v")
    text = edit.set_value(text, chartfile.NAME, ("templateOptions", "talosVersion"), pin)
    kubernetes = chartfile.parse(text).text("templateOptions.kubernetesVersion")
    if versions.kubernetes_minor(kubernetes) in contract.kubernetes_minors:
        return text
    return edit.set_value(
        text, chartfile.NAME, ("templateOptions", "kubernetesVersion"), contract.default_kubernetes
    )


def _values(text: str, defaults: nodes.Map, pin: str, options: Options, result: Result) -> str:
    given = merging.merge(defaults, reader.load_map(text, "values.yaml"))
    endpoint = options.cluster_endpoint
    if endpoint is None and len(options.endpoints) == 1:
        endpoint = f"https://{targets.parse_address(options.endpoints[0])._replace(port=6443)}"
    if endpoint is not None:
        _check_endpoint(endpoint)
        text = edit.set_value(text, "values.yaml", ("endpoint",), endpoint)
    elif "endpoint" in given.entries and not given.text("endpoint"):
        hint = "set it to the Kubernetes API's URL, such as https://192.0.2.100:6443, before you render"
        result.notes.append(errors.Problem("`endpoint` is empty", given.entries["endpoint"].where, hint))
    if options.image is not None:
        if not _IMAGE.fullmatch(options.image):
            hint = "write it like factory.talos.dev/metal-installer/ID:v1.12.6"
            raise errors.TalmError("--image needs a path, and a tag or a digest", hint=hint)
        if "image" not in given.entries:
            raise errors.TalmError(f"the preset `{options.preset}` has no `image` value")
        text = edit.set_value(text, "values.yaml", ("image",), options.image)
    if "schematic" in given.entries:
        result.notes += installers.choose(
            merging.merge(defaults, reader.load_map(text, "values.yaml")), pin
        ).notes
    return text


def _check_endpoint(endpoint: str) -> None:
    try:
        url = literals.url(endpoint)
        complete = url.scheme == "https" and bool(url.host) and literals.port(url.port) > 0
    except ValueError:
        complete = False
    if not complete:
        raise errors.TalmError(
            "--cluster-endpoint needs https, a host and a port", hint="like https://192.0.2.100:6443"
        )


def _secret_files(
    project: layout.Project,
    options: Options,
    redactor: redaction.Redactor,
    given: bundles.Bundle | None,
    result: Result,
) -> list[files.Write]:
    vault = vaults.Vault(project, redactor)
    writes: list[files.Write] = []
    key = vault.key
    # A new key could not open twins that are already here.
    if key is None and not any(layout.twin(path).exists() for path in project.plain_secret_files):
        key_file = age.new_key_file()
        key = age.read_key(key_file, layout.KEY)
        writes.append(files.Write(project.root / layout.KEY, key_file, files.PRIVATE))

    def save(path: pathlib.Path, text: str | None) -> None:
        if text is None:
            result.kept.append(project.name_of(vault.find_source(path) or path))
        else:
            writes.append(files.Write(path, text, files.PRIVATE))
        if key and not layout.twin(path).exists():
            writes.append(vault.seal(path, text or files.read(path), key))

    has_secrets, has_talosconfig = vault.find_source(project.secrets), vault.find_source(project.talosconfig)
    if has_secrets:
        save(project.secrets, None)
    elif has_talosconfig and given is None:
        hint = f"restore {project.secrets.name}, or move {has_talosconfig.name} away to start a new cluster"
        raise errors.TalmError(
            "there is a talosconfig but no secrets, and new ones would not match it", hint=hint
        )
    else:
        contract = contracts.parse(project.chart.text("templateOptions.talosVersion"))
        given = given or bundles.generate(rsa_service_account=contract.rsa_service_account)
        save(project.secrets, writer.dump_data(given.data))
    if has_talosconfig:
        save(project.talosconfig, None)
    else:
        bundle = vault.bundle(project.secrets) if has_secrets or given is None else given
        issued = talosconfig.issue(bundle, options.name, options.endpoints or [dialling.PLACEHOLDER_ENDPOINT])
        save(project.talosconfig, writer.dump_data(issued))
    return writes
