"""The engines: a small Protocol for each kind, and one file for each engine.

An engine's constructor takes its YAML's settings and loads the model. One that names a parameter `threads` or `workers`
is given the placement's. Its methods are called from several threads at once, for different questions.
"""
