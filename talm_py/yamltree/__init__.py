"""YAML: trees that keep each node's text, position and layer; reading and writing them; editing a user's file."""
