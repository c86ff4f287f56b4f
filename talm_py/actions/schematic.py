"""`schematic`: the Image Factory builds that the values ask for, and their registration."""

import http.client
import json
import urllib.error
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import errors
from ..compose import render
from ..compose import workspace as workspaces
from ..project import nodefile
from ..talos import installer as installers
from ..talos import schematic as schematics

_TIMEOUT_SECONDS = 30
_LONGEST_ANSWER = 65536


@dataclass
class Group:
    """The node files that share one installer; none for the cluster's own values."""

    choice: installers.Choice
    files: list[str] = field(default_factory=list)


def group_by_installer(workspace: workspaces.Workspace, files: Sequence[nodefile.NodeFile]) -> list[Group]:
    """Work out each file's installer, and group the files by it. With no files, take the cluster's values.

    Containers are left out.
    """
    if not files:
        return [Group(installers.choose(workspace.values().tree, workspace.talos_version))]
    found: dict[str, Group] = {}
    for file in files:
        facts = workspace.facts.load(file.name)
        known = render.read_knowledge(facts, workspace.values(file.modeline, file.where))
        choice = render.Render(workspace, file, known).installer.choice
        if choice.image:
            found.setdefault(choice.image, Group(choice)).files.append(file.file)
    if not found:
        raise errors.TalmError("these nodes are containers, which have no installer")
    return list(found.values())


def submit(chosen: Sequence[Group]) -> list[schematics.Build]:
    """Register each distinct schematic with its factory once, and return a build of each."""
    builds = [group.choice.build for group in chosen if group.choice.build]
    if not builds:
        hint = (
            'set `schematic` in the values, and clear `image` with `image: ""`; '
            "`-f nodes/` takes in what single nodes need"
        )
        raise errors.TalmError(
            "there is no schematic to submit: the installer is a ready-made image", hint=hint
        )
    distinct = list({(build.factory, build.schematic.id): build for build in builds}.values())
    for build in distinct:
        if (registered := _register(build)) != build.schematic.id:
            raise errors.TalmError(
                f"{build.factory} registered the schematic as {registered}, not as {build.schematic.id}",
                hint="an Enterprise factory adds an owner, which changes the ID; clear `schematic` and set `image` "
                f"to {build.installer.replace(build.schematic.id, registered)}",
            )
    return distinct


def _register(build: schematics.Build) -> str:
    request = urllib.request.Request(
        f"{build.factory}/schematics", build.schematic.text.encode(), {"Content-Type": "application/yaml"}
    )
    hint = "check `schematic.factory`"
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            answer = response.read(_LONGEST_ANSWER)
    except urllib.error.HTTPError as error:
        with error:
            reason = "".join(filter(str.isprintable, error.read(300).decode(errors="replace")))
        raise errors.TalmError(f"{build.factory} refused the schematic ({error.code}): {reason}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise errors.TalmError(
            f"cannot reach {build.factory}: {getattr(error, 'reason', error)}", hint=hint
        ) from None
    try:
        registered = json.loads(answer)["id"]
        return bytes.fromhex(registered).hex()
    except (ValueError, KeyError, TypeError):
        raise errors.TalmError(f"{build.factory} did not answer with a schematic ID", hint=hint) from None
