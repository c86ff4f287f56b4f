"""talm-py import."""

import pathlib
from typing import TYPE_CHECKING

import click

from . import options, state

if TYPE_CHECKING:
    from ..actions.importing import proof


@click.command("import")
@click.option(
    "-c",
    "--config",
    "configs",
    multiple=True,
    type=options.PATH,
    metavar="FILE...",
    help="Whole machine configs, one for each node. Nothing is dialled; --nodes gives their addresses, in order.",
)
@click.option("--talm", type=options.PATH, metavar="DIR", help="A talm project, which stays as it is.")
@click.option("-p", "--preset", metavar="NAME", help="Default: generic, or the talm project's.")
@click.option("-N", "--name", help="The project's name. Default: the cluster's.")
@click.option("--talos-version", metavar="VERSION", help="The release to pin, instead of the detected one.")
@click.option(
    "--kubernetes-version", metavar="VERSION", help="The version to pin, instead of the detected one."
)
@click.option(
    "--allow", multiple=True, metavar="NAME", help="Keep an unknown kind or field that looks like a typo."
)
@click.argument("more_configs", nargs=-1, type=options.PATH, metavar="")
@options.skip_unreachable
@state.pass_session
def command(
    session: state.Session,
    configs: tuple[pathlib.Path, ...],
    more_configs: tuple[pathlib.Path, ...],
    talm: pathlib.Path | None,
    preset: str | None,
    name: str | None,
    talos_version: str | None,
    kubernetes_version: str | None,
    allow: tuple[str, ...],
) -> None:
    """Make a project from a running cluster, its configs or a talm project.

    \b
      talm-py import --nodes A,B,C --talosconfig FILE
      talm-py import --config cp1.yaml worker1.yaml
      talm-py import --talm ../old

    The project goes into this folder, or --root. No node is changed.
    """
    flags = session.flags
    addresses, endpoints = flags.get("nodes", ()), flags.get("endpoints", ())
    if more_configs and not configs:
        raise click.UsageError("config files follow --config")
    if more_configs and len(configs) > 1 and addresses:
        raise click.UsageError(
            "with --nodes the order counts: repeat --config for every file, or give it once"
        )
    if talm and (configs or addresses or name):
        raise click.UsageError("--talm excludes --config, --nodes and --name")
    if not (talm or configs or addresses):
        raise click.UsageError("say what to import: --nodes A,B,C, --config FILE... or --talm DIR")
    from ..actions.importing import run, sources

    configs += more_configs
    chosen = run.Options(
        root=flags.get("root", pathlib.Path()),
        may_nest="root" in flags,
        preset=preset,
        name=name,
        talos_version=talos_version,
        kubernetes_version=kubernetes_version,
        allow=allow,
        inputs=(*configs, *filter(None, [flags.get("talosconfig")])),
    )
    run.check(chosen)
    if talm:
        report = run.from_talm(chosen, talm, session.redactor)
    elif configs:
        report = run.from_configs(chosen, sources.from_files(configs, addresses, endpoints), session.redactor)
    else:
        from ..actions.importing import live_nodes

        found = live_nodes.read(session.dialling_options(), session.redactor, session.console)
        report = run.from_configs(chosen, found, session.redactor)
    _show(session, report, chosen.root, from_talm=talm is not None)


def _show(session: state.Session, report: "proof.Report", root: pathlib.Path, *, from_talm: bool) -> None:
    console = session.console
    console.say(
        f"Wrote the project in {root.resolve()}: preset {report.preset}, Talos {report.talos_version}, "
        f"Kubernetes {report.kubernetes_version or 'not pinned'}"
    )
    if report.lifted:
        console.say(f"Shared settings: {', '.join(report.lifted)}")
    if report.secret_count:
        console.say(f"Secrets moved to {report.secret_file}: {report.secret_count}")
    if (root / "talm.key").exists():
        console.say("Back up talm.key: git ignores it, and nothing else opens the encrypted secrets.")
    console.warn(report.notes)
    verdict = (
        "keeps every setting of talm's node file" if from_talm else "composes to the node's present config"
    )
    console.result("".join(f"{node.file}: {verdict}\n" for node in report.nodes))
    blind = [node for node in report.nodes if not node.has_facts]
    if any(node.has_address for node in blind):
        named = "nodes/" if all(node.has_address for node in report.nodes) else "FILE"
        record = state.command_in(root, f"talm-py template -f {named} -I")
        console.say(f"No facts are recorded yet. Record them with: {record}")
    for node in (node for node in blind if not node.has_address):
        record = state.command_in(root, f"talm-py template -f {node.file} -I --nodes ADDRESS")
        console.say(f"Record its address and facts with: {record}")
    console.say(f"Next: {state.command_in(root, 'talm-py diff')}")
