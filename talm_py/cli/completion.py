"""talm-py completion."""

import click
from click import shell_completion

from . import state


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@state.pass_session
def command(session: state.Session, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, in ~/.bashrc:  eval "$(talm-py completion bash)"
    zsh, in ~/.zshrc:    eval "$(talm-py completion zsh)"
    fish:                talm-py completion fish > ~/.config/fish/completions/talm-py.fish
    """
    completer = shell_completion.get_completion_class(shell)
    assert completer is not None
    program = click.get_current_context().find_root().command
    session.console.result(completer(program, {}, "talm-py", "_TALM_PY_COMPLETE").source() + "\n")
