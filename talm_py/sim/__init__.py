"""A simulated Talos node on loopback."""
