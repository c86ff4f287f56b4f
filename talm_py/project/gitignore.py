"""Keep a project's plain secrets out of git."""

from . import files, layout


def plan_write(project: layout.Project) -> files.Write:
    """Return the write that adds the project's plain secret files and its key to `.gitignore`."""
    path = project.root / ".gitignore"
    text = files.read(path, verbatim=True) if path.exists() else ""
    inside = [each for each in project.plain_secret_files if each.resolve().is_relative_to(project.root)]
    wanted = [*(project.name_of(each.resolve()) for each in inside), layout.KEY, "*.talm-tmp"]
    present = {line.strip("\ufeff/ \r") for line in text.split("\n")}
    newline = "\r\n" if "\r\n" in text else "\n"
    added = "".join(f"{name}{newline}" for name in wanted if name not in present)
    ending = newline if added and text and not text.endswith("\n") else ""
    return files.Write(path, text + ending + added, was=text or None)
