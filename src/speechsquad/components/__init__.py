"""The engines: a small Protocol for each kind, and one file for each engine.

An engine's constructor takes its YAML's settings and loads the model. If it names a parameter `device`, `precision`,
`threads`, `workers` or `timeout_s`, it is given the placement's or the run's. Its methods are called from several
threads at once, for different questions. A run records its attributes `version`, `device` and `precision`.
"""

from typing import Literal

FloatPrecision = Literal["float32", "bfloat16", "float16"]
Precision = Literal["int8", "float32", "bfloat16", "float16"]
