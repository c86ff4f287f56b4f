"""`manifests diff` and `manifests sync`: keep the objects of the `sync: full` entries as the project has them."""
