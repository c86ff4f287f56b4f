"""`machine.files` and the seccomp profiles, each file in the document that can hold it."""

import hashlib
import json
import posixpath
from collections.abc import Sequence

from .... import errors
from ....talos import config as configs
from ....talos import literals, validation
from ....yamltree import nodes
from . import draft
from .draft import Conversion, Move, NoHomeError

PATH = "machine.files"
_CRI_FILE, _CRI_KIND = "/etc/cri/conf.d/20-customization.part", "CRICustomizationConfig"
# Fragments merge in the order of their names, and the file's own, `customization`, is reserved.
_CRI_NAME = "customization-file"
_TRUST_FILES = ("/etc/ssl/certs/ca-certificates", "/etc/ssl/certs/ca-certificates.crt")
_TRUST_PREFIX = "appended-"
_PROFILES, _SECCOMP_KIND = "machine.seccompProfiles", "SeccompProfileConfig"
_SECCOMP_FOLDER = "/var/lib/kubelet/seccomp/profiles"
_LABEL = "the file "
_OWNER_ONLY = 0o400


def label(path: str) -> str:
    """Name a file as a unit that moves or stays."""
    return _LABEL + path


def _files(conversion: Conversion) -> None:
    given = conversion.find(PATH)
    if given is None or not given.data():
        return
    if given.tag is not None:
        raise NoHomeError(PATH, given, "its `!ref` hides which files there are")
    entries = conversion.items(given, PATH)
    removes = draft.directive(given) or any(map(draft.directive, entries))
    if removes and conversion.context.below is None:
        raise NoHomeError(PATH, given, "what its `$patch` removes is in other files")
    if draft.directive(given):
        _forget(conversion, given, None)
    by_path: dict[str, list[nodes.Node]] = {}
    for entry in entries:
        by_path.setdefault(entry.text("path") if isinstance(entry, nodes.Map) else "", []).append(entry)
    for path, same_file in by_path.items():
        # The entries for one path build on each other, so they go or stay together.
        with conversion.unit(label(path or "behind a `!ref`")):
            conversion.check_free(label(path), same_file[0])
            _file(conversion, path, same_file)
            entries = [entry for entry in entries if entry not in same_file]
    others_stay = any(name.startswith(_LABEL) for name in conversion.context.keep)
    machine = conversion.legacy.find("machine")
    assert isinstance(machine, nodes.Map)
    if not entries and not (draft.directive(given) and others_stay):
        conversion.take(PATH)
    elif isinstance(given, nodes.Seq):
        machine.entries["files"] = given.having(given.items[: bool(draft.directive(given))] + entries)


def _file(conversion: Conversion, path: str, entries: Sequence[nodes.Node]) -> None:
    for entry in entries:
        if not isinstance(entry, nodes.Map) or not path:
            raise NoHomeError(PATH, entry, "the path decides which document takes it")
        conversion.literal(entry.find("path"), f"{PATH}[].path")
        if draft.is_delete(entry):
            if not _forget(conversion, entry, path):
                raise NoHomeError(PATH, entry, "the file that it deletes is in no document")
            continue
        operation = conversion.literal(entry.find("op"), f"{PATH}[].op")
        if operation not in ("create", "overwrite", "append"):
            raise NoHomeError(f"{PATH}[].op", entry, "Talos knows only create, overwrite and append")
        if path == _CRI_FILE:
            _cri_fragment(conversion, entry)
        elif operation == "append":
            _appended(conversion, path, entry)
        elif posixpath.dirname(path) == _SECCOMP_FOLDER:
            _seccomp_profile(conversion, path, entry)
        else:
            _etc_file(conversion, path, entry)


def _made_of_files(conversion: Conversion) -> list[configs.Document]:
    """List the documents below that took the place of a file: no node has them yet."""
    return [
        document
        for document in conversion.context.below or ()
        if document.kind in (_CRI_KIND, "EtcFileConfig", "TrustedRootsConfig")
        and (document.kind != "TrustedRootsConfig" or document.name.startswith(_TRUST_PREFIX))
        and not any(config.find(*document.identity) for config in conversion.context.present)
    ]


def _forget(conversion: Conversion, cause: nodes.Node, path: str | None) -> bool:
    """Delete the documents that a file became, or that all files did. Tell whether there were any."""
    found = [
        document
        for document in _made_of_files(conversion)
        if path is None
        or (document.kind == _CRI_KIND and path == _CRI_FILE)
        or (document.kind == "TrustedRootsConfig" and path in _TRUST_FILES)
        or document.identity == ("EtcFileConfig", path.removeprefix("/etc/"))
    ]
    for document in found:
        conversion.remove(document.kind, document.name, cause)
    return bool(found)


def _cri_fragment(conversion: Conversion, entry: nodes.Map) -> None:
    """Talos takes the content of the first entry for this path, whatever its `op` and permissions."""
    if (_CRI_KIND, _CRI_NAME, False) in conversion.documents:
        raise NoHomeError(PATH, entry, "it is listed twice, and Talos reads only the first")
    if any(
        document.kind == _CRI_KIND and document.identity not in conversion.removed
        for document in _made_of_files(conversion)
    ):
        raise errors.TalmError(
            f"Talos reads only the first {_CRI_FILE}, which a lower layer writes; as a document this one "
            "would take effect",
            where=entry.where,
            hint=f"remove the entry, and migrate; then add it as a {_CRI_KIND} if you want it",
        )
    _start(conversion, entry, _CRI_KIND, _CRI_NAME)["content"] = entry.find("content") or ""


def _etc_file(conversion: Conversion, path: str, entry: nodes.Map) -> None:
    name = path.removeprefix("/etc/")
    if name == path or posixpath.normpath(path) != path:
        raise NoHomeError(PATH, entry, "a document writes only under /etc")
    document = _start(conversion, entry, "EtcFileConfig", name)
    mode = entry.find("permissions")
    if mode is None or not mode.data():
        # v1alpha1 takes a zero as it is, and the document as 0o644.
        mode = nodes.Scalar(oct(_OWNER_ONLY), _OWNER_ONLY, entry.source, entry.line)
        conversion.note(
            f"{path} has no permissions, so only root reads it; `mode: 0o400` keeps that so", entry
        )
    document |= {"mode": mode, "contents": entry.find("content") or ""}
    if entry.text("op") == "create":
        conversion.note(
            f"Talos refuses at boot to `create` {path} from `{PATH}`; the document does it", entry
        )


def _appended(conversion: Conversion, path: str, entry: nodes.Map) -> None:
    content = entry.find("content")
    if path in _TRUST_FILES and isinstance(content, nodes.Scalar):
        name = _TRUST_PREFIX + hashlib.sha256(content.text.encode()).hexdigest()[:6]
        _start(conversion, entry, "TrustedRootsConfig", name)["certificates"] = content
    elif path == "/etc/hosts":
        for line in conversion.literal(content, f"{PATH}[].content").splitlines():
            _host_line(conversion, line.partition("#")[0].split(), entry)
    else:
        raise NoHomeError(
            PATH, entry, "a document holds a file whole, and what this is appended to is unknown"
        )


def _host_line(conversion: Conversion, words: list[str], entry: nodes.Map) -> None:
    if not words:
        return
    try:
        literals.address(words[0] if words[1:] else "")
    except ValueError:
        raise NoHomeError(PATH, entry, "a line of it is not an address with its names") from None
    document = conversion.document("StaticHostConfig", nodes.string(words[0], entry))
    document.setdefault("hostnames", []).extend(words[1:])


def _seccomp_profile(conversion: Conversion, path: str, entry: nodes.Map) -> None:
    try:
        profile = json.loads(conversion.literal(entry.find("content"), f"{PATH}[].content"))
    except ValueError:
        profile = None
    if not isinstance(profile, dict):
        raise NoHomeError(PATH, entry, "a profile's document takes only a JSON object")
    document = _start(conversion, entry, _SECCOMP_KIND, posixpath.basename(path))
    document["profile"] = draft.build_at(profile, entry)


def _seccomp_profiles(conversion: Conversion) -> None:
    given = conversion.take(_PROFILES)
    conversion.clear(given, _PROFILES, _SECCOMP_KIND)
    for item in conversion.items(given, _PROFILES):
        entry = conversion.mapping(item, _PROFILES)
        name = conversion.literal(entry.find("name"), f"{_PROFILES}[].name")
        if draft.is_delete(entry):
            conversion.remove(_SECCOMP_KIND, name, entry)
        else:
            _start(conversion, entry, _SECCOMP_KIND, name, _PROFILES)["profile"] = entry.find("value") or {}


def _start(
    conversion: Conversion, entry: nodes.Map, kind: str, name: str, path: str = PATH
) -> dict[str, object]:
    """Start a document, if the release has the kind, takes this name, and no other document has it."""
    schema = conversion.context.schema
    if not schema.has(kind):
        raise NoHomeError(path, entry, f"its document, {kind}, comes with {schema.first_release_with(kind)}")
    stated = (config.find(kind, name) for config in conversion.context.present)
    if (kind, name) in conversion.others or any(stated):
        raise NoHomeError(path, entry, f"there is a {kind} of that name already")
    # The name is alone on line 1, so what the rules say of the fields that are still missing is passed over.
    source = nodes.Source(kind)
    header = nodes.build(
        {"apiVersion": "v1alpha1", "kind": kind, "name": nodes.build(name, source, 1)}, source, 2
    )
    for refusal in validation.validate(configs.from_nodes([header], kind, schema)).errors:
        if refusal.where == errors.Location(kind, 1):
            raise NoHomeError(path, entry, refusal.message)
    return conversion.document(kind, nodes.string(name, entry))


MOVE = Move(PATH, "v1.14", PATH, _files)
MOVES = [MOVE, Move(_PROFILES, "v1.15", _PROFILES, _seccomp_profiles)]
