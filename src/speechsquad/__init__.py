"""How fast and how right is a voice assistant, and what does each design choice cost?"""

import os

# These libraries read their telemetry switches when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
# transformers would fetch compiled code from the hub and run it, and no run would record which.
os.environ.setdefault("USE_HUB_KERNELS", "0")
# PyTorch's idle threads would spin for milliseconds, and on busy cores slow everything tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
