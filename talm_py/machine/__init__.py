"""What a config does on a machine. It does no I/O."""
