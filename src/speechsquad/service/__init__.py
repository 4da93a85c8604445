"""The pipeline, its gRPC face, and the process that runs them."""
