"""`schema export`: write the JSON Schemas for editors."""

from ..project import editor_schemas, files, layout


def export(project: layout.Project, *, point: bool, check: bool) -> list[str]:
    """Bring the schemas up to date, and list the files that changed. With `check`, nothing is written."""
    with files.locked(project.root):
        writes = editor_schemas.plan_writes(project, point=None if point else ())
        if not check:
            files.write(writes)
    return [project.name_of(each.path) for each in writes]
