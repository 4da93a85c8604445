"""The load generator. It knows the wire protocol, and nothing of models."""
