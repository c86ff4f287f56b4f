"""The Jinja environment, its filters and its context."""
