from hypothesis import settings

import speechsquad  # noqa: F401  (turns telemetry off before any library loads)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
