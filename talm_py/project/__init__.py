"""A user's project on disk: Chart.yaml, values, node files, facts, patches and secret files.

`layout` says where each is, and `files` reads, locks and writes them so that none is left half written.
"""
