"""What a node reports, and the topology and disk choices made from it."""
