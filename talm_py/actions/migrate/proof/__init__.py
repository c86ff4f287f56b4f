"""Read what a config makes Talos do, in any shape, and compare that before and after a migration."""
