"""`rotate-ca`: talosctl does the work, and the secrets, talosconfig, kubeconfig and their twins follow."""

import copy
import dataclasses
import io
import ipaddress
import pathlib
import re
from typing import Any

from .. import errors
from ..api import client, talosconfig
from ..api import target as targets
from ..compose import workspace as workspaces
from ..fleet import asking, credentials, dialling, live, results, selection, talosctl
from ..fleet import ui as uis
from ..machine import facts
from ..project import files, gitignore, layout
from ..secrets import fields, redaction
from ..talos import bundle as bundles
from ..talos import config as configs
from ..talos import superseded
from . import kubeconfig

# Git ignores both. They outlive only a rotation that stopped halfway.
_ISSUED = "rotate-ca.talosconfig.talm-tmp"
_TRANSCRIPT = layout.ROTATION_OUTPUT
_KEY_LINE = re.compile(r"^(\s*key: ).+")
_NAMING = ("--control-plane-nodes", "--worker-nodes", "--init-node")


def run(
    dialer: dialling.Dialer,
    chosen: selection.Selection,
    arguments: talosctl.Arguments,
    ui: uis.UI,
) -> tuple[int, results.Saved]:
    """Rotate the CAs through the first chosen control plane. Return talosctl's exit code, and what was saved.

    `ui` is shown talosctl's output, less the private keys that it prints.
    """
    node = selection.list_control_planes(dialer, chosen.files)[0]
    if arguments.has("-o", "--output"):
        raise errors.TalmError("rotate-ca updates the project's talosconfig, so it takes no --output")
    workspace, target = dialer.workspace, dialer.target(node.address, node.file)
    root, said = workspace.project.root, list[str]()
    dry_run = arguments.switch("--dry-run", default=True)

    def on_line(line: str) -> None:
        said.append(line)
        # Until talosctl ends, these lines are the only copy of the new keys.
        if not dry_run and _KEY_LINE.match(line):
            _save_transcript(workspace, "".join(said))
        ui.show(_KEY_LINE.sub(rf"\1{redaction.MASK}", line), result=True)

    with files.locked(root):
        _check(dialer, target)
        if not arguments.has(*_NAMING):
            arguments = arguments.with_flags(*_name_every_node(workspace, target))
        if dry_run:
            return talosctl.run(dialer, [node], arguments, on_line), results.Saved()
        files.write([gitignore.plan_write(workspace.project)])
        code = talosctl.run(dialer, [node], arguments.with_flags("--output", str(root / _ISSUED)), on_line)
        if code and not (root / _ISSUED).exists():
            message = "the rotation stopped, and the project is unchanged"
            source = f"`age -d -i {layout.KEY} {_TRANSCRIPT}`" if workspace.vault.key else _TRANSCRIPT
            hint = f"{source} gives the new keys, which nodes may already trust; "
            hint += f"mend the nodes, then {layout.CATCH_UP}"
            return code, results.Saved(
                warnings=[errors.Problem(message, hint=hint if (root / _TRANSCRIPT).exists() else None)]
            )
        saved = _update_project(dialer, target)
        if code:
            message = "the Talos CA was rotated, and the rotation of the Kubernetes CA stopped"
            saved.warnings.append(errors.Problem(message, hint="run it again with --talos=false"))
        files.write([files.Write(root / _TRANSCRIPT, None)])
        return code, saved


def _save_transcript(workspace: workspaces.Workspace, text: str) -> None:
    """Save what talosctl has said, encrypted if the project has a key."""
    data = text.encode()
    if key := workspace.vault.key:
        sealed = io.BytesIO()
        key.encrypt_stream(io.BytesIO(data), sealed)
        data = sealed.getvalue()
    files.write([files.Write(workspace.project.root / _TRANSCRIPT, data, files.PRIVATE)])


def _check(dialer: dialling.Dialer, target: targets.Target) -> None:
    """Refuse now if the project could not follow afterwards."""
    workspace = dialer.workspace
    project, vault = workspace.project, workspace.vault
    if (project.root / _ISSUED).exists():
        hint = "it holds the credentials of a rotation that stopped: "
        hint += f"move it over the talosconfig, then {layout.CATCH_UP}"
        raise errors.TalmError(f"{_ISSUED} is in the way", hint=hint)
    vault.key  # noqa: B018  (a damaged one must fail now, and not when the new keys are saved)
    for path in (project.secrets, dialer.talosconfig_path, project.kubeconfig):
        if path.exists() and vault.open(path)[1]:
            hint = "rotate with talosctl, and update the file with the tool that encrypted it"
            raise errors.TalmError(
                f"{project.name_of(path)} is encrypted in place, so it could not follow", hint=hint
            )
        vault.require_current(path)
        vault.plan_writes(path, vault.text_with(path, credentials.read(workspace, path)))
    config = _read_config(workspace, target)
    if not config.is_controlplane:
        raise errors.TalmError(f"{target.node} is not a control plane", hint="pass one with -f")
    if superseded.encoded_pem(config, "cluster.etcd.ca.crt") != workspace.bundle.get("certs.etcd.crt"):
        raise errors.TalmError(f"{target.node} is not of the cluster that {project.secrets.name} describes")


def _read_config(workspace: workspaces.Workspace, target: targets.Target) -> configs.Config:
    async def read(target: targets.Target) -> str | None:
        async with client.connect(target) as node:
            return await node.machine_config()

    config = configs.load_leniently(asking.ask_one(target, read) or "", target.node)
    workspace.redactor.add(fields.secrets_of(config))
    return config


def _name_every_node(workspace: workspaces.Workspace, target: targets.Target) -> list[str]:
    """Return talosctl's flags that name all nodes. Raises if the cluster has more, as they would lose its trust."""
    hint = "name every node by its IP address, with --control-plane-nodes and --worker-nodes"
    roles: dict[str, bool] = {}
    for file in selection.select(workspace, ()).files:
        addresses = file.modeline.nodes if file.modeline else ()
        try:
            hosts = [
                str(ipaddress.ip_address(targets.parse_address(each).host)) for each in addresses or [""]
            ]
        except (ValueError, errors.TalmError):
            raise errors.TalmError("the modeline gives no IP address", where=file.where, hint=hint) from None
        roles |= dict.fromkeys(hosts, selection.is_controlplane(file))
    members = asking.ask_one(target, _list_members)
    if missing := [name for name, addresses in members.items() if roles.keys().isdisjoint(addresses)]:
        raise errors.TalmError(
            f"the cluster has nodes that no node file names: {', '.join(missing)}", hint=hint
        )
    groups = {
        flag: [host for host in roles if roles[host] is wanted]
        for flag, wanted in zip(_NAMING, (True, False), strict=False)
    }
    return [word for flag, hosts in groups.items() if hosts for word in (flag, ",".join(hosts))]


async def _list_members(target: targets.Target) -> dict[str, list[str]]:
    """Return each member's addresses by its name; none where cluster discovery is off."""
    async with client.connect(target) as node:
        found = await live.list_if_known(node, facts.Kind("Members.cluster.talos.dev", "cluster"))
    return {each.id: each.spec.get("addresses") or [] for each in found}


def _update_project(dialer: dialling.Dialer, target: targets.Target) -> results.Saved:
    """Write the new CAs into the project. Each file is saved at once, as the first is the only way to the others."""
    workspace, saved = dialer.workspace, results.Saved()
    project, issued = workspace.project, workspace.project.root / _ISSUED

    def save(path: pathlib.Path, data: dict[str, Any]) -> None:
        # A project that keeps only the twin is left so.
        text = workspace.vault.text_with(path, data)
        writes = [each for each in workspace.vault.plan_writes(path, text) if each.path.exists()]
        changed = [each for each in writes if files.read(each.path) != each.text]
        files.write(changed)
        workspace.vault.twins.check()
        saved.written += [project.name_of(each.path) for each in changed]

    if issued.exists():
        fresh = talosconfig.credentials(credentials.read(workspace, issued), _ISSUED)
        workspace.redactor.add([fresh.key])
        data = credentials.read(workspace, dialer.talosconfig_path)
        pems = {key: bundles.encode_pem(getattr(fresh, key)) for key in ("ca", "crt", "key")}
        data["contexts"][dialer.options.context or data["context"]] |= pems
        save(dialer.talosconfig_path, data)
        files.write([files.Write(issued, None)])
        target = dataclasses.replace(target, credentials=fresh)
    try:
        save(project.secrets, _with_cas(workspace.bundle, _read_config(workspace, target), target.node).data)
        if present := credentials.read(workspace, project.kubeconfig):
            fetched = kubeconfig.fetch(workspace, [target])
            save(
                project.kubeconfig,
                kubeconfig.merge_into(present, fetched, project.kubeconfig.name, force=True),
            )
    except errors.TalmError as error:
        updated = ", ".join(saved.written) or "nothing"
        message = f"the CAs were rotated, and the project has not fully followed (updated: {updated})"
        behind = errors.Problem(message, hint=f"apply nothing yet; when the node answers, {layout.CATCH_UP}")
        raise errors.ProblemsError([*error.problems, behind]) from None
    return saved


def _with_cas(bundle: bundles.Bundle, config: configs.Config, node: str) -> bundles.Bundle:
    data, typed = copy.deepcopy(bundle.data), config.body("KubeAPIServerCAConfig")
    for key, typed_key in (("crt", "cert"), ("key", "key")):
        data["certs"]["os"][key] = config.legacy.text("machine", "ca", key)
        pem = typed.text("issuingCA", typed_key)
        data["certs"]["k8s"][key] = (
            bundles.encode_pem(pem) if pem else config.legacy.text("cluster", "ca", key)
        )
    return bundles.Bundle.from_data(data, f"the config of {node}")
