"""Questions, their audio, and the files in which users bring them."""
