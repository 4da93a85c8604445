# Questions arrive at random, seeded by `seed`, however slow the server is.
name: poisson
rate: ???  # questions a second
max_in_flight: null  # arrivals beyond it wait in the client, and that wait counts as latency
duration_s: null  # measure for this long, in place of a number of questions
