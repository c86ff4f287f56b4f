"""The verbs: one module or subpackage for each command, and nothing else.

An action takes options and returns data. It never prints: questions and progress go through `fleet.ui.UI`, so a
script or another action can call it.
"""
