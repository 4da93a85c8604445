"""Run folders, MLflow, and what the terminal shows."""
