"""The installer image of a node. Install and upgrade both take it from here."""

from typing import NamedTuple

from .. import errors
from ..machine import model
from ..talos import image_names, versions
from ..talos import installer as installers
from . import render


class Installer(NamedTuple):
    """`version` is "" when the tag names no release, and `extensions` None when an image hides them.

    Extensions are named as in a schematic (`siderolabs/zfs`). `notes` are warnings for the user. `platform`
    is that of the image's kernel command line, where the schematic is known.
    """

    image: str
    version: str
    extensions: tuple[str, ...] | None
    notes: tuple[errors.Problem, ...] = ()
    platform: str = ""
    is_default_release: bool = False  # the project names no exact one

    @property
    def target(self) -> image_names.Target:
        """The platform and boot mode that the image is built for, as far as they are known."""
        named = image_names.read_target(self.image)
        return named._replace(platform=self.platform or named.platform)

    def at(self, release: str) -> "Installer":
        """Name the same image for another release of Talos."""
        return self._replace(image=versions.retag(self.image, release), version=release)


def read_name(image: str, where: errors.Location | None = None) -> Installer:
    """Return an installer that is known by its name alone, such as that of a patch or of `upgrade --image`."""
    notes = tuple(image_names.warn_unpublished(image, where))
    return Installer(image, installers.release_of(image), None, notes)


def installer(rendering: render.Render, machine: model.Machine) -> Installer:
    """Return the image that a composed config installs, so that an upgrade cannot go to another."""
    wanted, written = rendering.installer.choice, machine.install.image
    if written is None and not wanted.image:
        message = "the node is a container, which has no installer"
        hint = "start a new container from a newer Talos image"
        raise errors.TalmError(message, where=rendering.file.where, hint=hint)
    if written is None and not wanted.explicit:
        hint = "set `schematic.version` or `image` in the values"
        raise errors.TalmError("the config names no installer image", where=rendering.file.where, hint=hint)
    notes = tuple(warn_of_other_image(rendering, machine))
    if written is not None and written.text != wanted.image:
        named = read_name(written.text, rendering.location(written.where))
        return named._replace(notes=named.notes + notes)
    extensions = wanted.build.schematic.extensions if wanted.build else None
    platform = wanted.build.booted_platform if wanted.build else ""
    return Installer(
        wanted.image, wanted.version, extensions, wanted.notes + notes, platform, wanted.is_default_release
    )


def warn_of_missing_image(rendering: render.Render, machine: model.Machine) -> list[errors.Problem]:
    """Warn when the config's installer cannot be pulled: it is not published, or an extension is misnamed."""
    wanted, written = rendering.installer.choice, machine.install.image
    if written is None:
        return []
    if written.text == wanted.image:
        return list(wanted.faults)
    return image_names.warn_unpublished(written.text, written.where)


def warn_of_other_image(rendering: render.Render, machine: model.Machine) -> list[errors.Problem]:
    """Warn when the values ask for an image that the config does not install."""
    wanted, written = rendering.installer.choice, machine.install.image
    if not wanted.explicit or (written is not None and written.text == wanted.image):
        return []
    if written is None:
        message = f"the values ask for {wanted.image}, and the config names no installer image"
        hint = "write `{{ Installer.image }}` in the template, or the image in the patch that replaces the install"
        return [errors.Problem(message, rendering.file.where, hint)]
    message = f"this image is used for install and upgrade, not the one of the values ({wanted.image})"
    hint = "remove it from the patch or render the file again; or clear `image` and `schematic` for this node"
    return [errors.Problem(message, rendering.location(written.where), hint)]
