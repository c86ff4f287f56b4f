"""What is secret, and how it is kept.

`fields` is the one rule for what is secret in a config, and `appearance` is its part for free text. `redaction`
keeps secrets out of output. `age` and `sops` open encrypted files, and `references` resolves `!ref`.
"""
