"""What `template` says beside its result."""

import contextlib
import dataclasses
import re
import shlex

from ... import errors, textdiff
from ...compose import masking, render
from ...compose import workspace as workspaces
from ...project import nodefile
from ...secrets import fields, redaction


def diff_files(old: nodefile.NodeFile, new: nodefile.NodeFile, workspace: workspaces.Workspace) -> str:
    """Return a unified diff from a node file to its new render, with secrets masked."""
    with contextlib.suppress(errors.TalmError):
        masking.mask_secrets(
            old.body_documents(), workspace.redactor
        )  # learns any secret that an edit put there
    before, after = (each.text().splitlines() for each in (old, new))
    lines = textdiff.unified(before, after, old.file, f"{old.file} (rendered)", context=2)
    return workspace.redactor.redact("".join(f"{line}\n" for line in lines))


def mask_own_part(file: nodefile.NodeFile) -> nodefile.NodeFile:
    """Return the file with any secret that was typed into its own part masked."""
    own = file.own
    for root in file.own_documents():
        for _, secret in fields.secret_nodes(masking.kind_of(root), root):
            typed = redaction.Redactor()
            typed.add([secret])
            own = typed.redact(own)
    # Unquoted, the mask would read as an alias.
    quoted = re.sub(r"(?<=[:-] )\*\*\*(?=[\s,}]|$)", '"***"', own)
    return dataclasses.replace(file, own=file.own if own == file.own else quoted)


def describe_base(rendering: render.Render) -> str:
    """Return a comment with the talosctl command that gives the base config under this render."""
    workspace, values = rendering.workspace, rendering.values.tree
    project = workspace.project
    words = ["talosctl", "gen", "config", values.text("clusterName") or project.chart.text("name")]
    words += [values.text("endpoint"), "--talos-version", str(workspace.contract)]
    words += ["--kubernetes-version", workspace.kubernetes_version]
    words += ["--with-secrets", project.name_of(workspace.options.secrets or project.secrets)]
    words += ["--install-disk", "", "--install-image", "", "--with-docs=false", "--with-examples=false"]
    return f"# The base that this is laid over: {shlex.join(words)}\n"


def warn_of_unrecorded_flags(workspace: workspaces.Workspace) -> list[errors.Problem]:
    """Name the flags that shaped a node file, and that no later command can know of."""
    options, root = workspace.options, workspace.project.root
    flags = [form for form, given in options.values.assignments.items() if given]
    flags += ["--talos-version"] * (options.talos_version is not None)
    flags += ["--kubernetes-version"] * (options.kubernetes_version is not None)
    flags += [f"--values {path}" for path in options.values.files if not path.resolve().is_relative_to(root)]
    message = f"not recorded in the node file: {', '.join(flags)}. Repeat that with every later command"
    hint = "make it last in values.yaml, Chart.yaml or a value file in the project"
    return [errors.Problem(message, hint=hint)] if flags else []
