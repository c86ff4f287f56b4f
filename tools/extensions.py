"""`python -m tools.extensions`: rebuild the table of official extensions from a clone of siderolabs/extensions."""

import re
import subprocess
from pathlib import Path

import click

from talm_py.talos import contract, extensions, versions

_ASSIGNMENT = re.compile(r"^(?:NONFREE_)?TARGETS *\+?=(.*)$", re.MULTILINE)


def read_targets(makefile: str) -> set[str]:
    """Return the extensions that a Makefile publishes. It is read as text, and never run."""
    return {name for line in _ASSIGNMENT.findall(makefile.replace("\\\n", " ")) for name in line.split()}


def build(clone: Path) -> str:
    """Return the table: each extension, with the first and the last minor release of Talos that has it."""
    tags = {
        release: tag
        for tag in _git(clone, "tag").split()
        if (release := versions.parse_release(tag)) and release.minor >= contract.OLDEST_MINOR
    }
    if not tags:
        raise click.ClickException(f"{clone} has no release tags")
    minors: dict[str, set[int]] = {}
    for release, tag in tags.items():
        if not (names := read_targets(_git(clone, "show", f"{tag}:Makefile"))):
            raise click.ClickException(f"the Makefile of {tag} lists no TARGETS")
        for name in names:
            minors.setdefault(name, set()).add(release.minor)
    newest = max(tags)
    lines = [
        f"# Names from github.com/siderolabs/extensions (Sidero Labs, MPL-2.0), up to {tags[newest]}.",
        "# `python -m tools.extensions` writes this. With no `last`, the newest release has the extension.",
        "name\tfirst\tlast",
    ]
    for name, found in sorted(minors.items()):
        last = "" if newest.minor in found else f"\tv1.{max(found)}"
        lines.append(f"{name}\tv1.{min(found)}{last}")
    return "\n".join(lines) + "\n"


def _git(clone: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise click.ClickException(done.stderr.strip())
    return done.stdout


@click.command()
@click.argument("clone", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(clone: Path) -> None:
    """Rebuild the table of official extensions from the release tags of a clone of siderolabs/extensions."""
    partial = extensions.TABLE.with_name(f".{extensions.TABLE.name}.partial")
    partial.write_text(build(clone), encoding="utf-8")
    partial.replace(extensions.TABLE)
    click.echo(f"wrote {extensions.TABLE}", err=True)


if __name__ == "__main__":
    main()
