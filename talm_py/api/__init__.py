"""The Talos gRPC client."""
