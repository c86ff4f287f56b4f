"""Move superseded v1alpha1 fields into the documents that replace them."""
