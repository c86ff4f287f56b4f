"""Encryption, secret references and redaction."""
