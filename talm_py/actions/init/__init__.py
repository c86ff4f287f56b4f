"""`init`: write a `new_project`; or `update` one, or convert its secret files with `encryption`."""
