"""The one pipeline from values and facts to a node's config, shared by every command."""
