"""The parts of kernel regression. Each works on standardised columns, with the numeric ones first.

`fitting → search → criteria → points → sums → weights` is the main line. `pairs`, `cells` with `line`, and
`transform` are its shortcuts.

A column's bandwidth is held as a precision: 1 / bandwidth² if it is numeric, and otherwise
-2 · ln(weight of a neighbouring category).
"""
