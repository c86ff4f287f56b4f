"""Move superseded v1alpha1 fields into their documents, and read what a config makes Talos do."""
