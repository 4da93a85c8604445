"""Pure functions from records to figures. A figure that could not be measured is absent, never 0."""

Figures = dict[str, float | int | bool | str]
