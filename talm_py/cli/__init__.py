"""Click commands: parse, call an action, print."""
