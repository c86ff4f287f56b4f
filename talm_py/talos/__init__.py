"""Talos's config: contracts, field tables, generation, merging and validation."""
