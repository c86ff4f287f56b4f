"""What a config makes of a machine: its links, addresses, routes and install disk."""
