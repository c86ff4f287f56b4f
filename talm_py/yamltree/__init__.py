"""YAML as a tree whose nodes keep their source text, position and layer."""
