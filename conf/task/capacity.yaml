# The search begins at `streams`, doubles, then bisects.
_target_: speechsquad.tasks.capacity.capacity
p95_ms: 1000
complete_p95_ms: 5000
gap_percent: 0
failed_percent: 0
early_percent: 0
f1_drop: 5  # points below the lightest probe, on the questions that both asked
min_f1: 0
up_to: 8192
precision: 0.05  # stop when the fewest streams that fail are within this share of the most that pass
