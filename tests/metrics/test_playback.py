from hypothesis import given
from hypothesis import strategies as st

from speechsquad.metrics.playback import has_gap, moment_of


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(1, 8)), min_size=1, max_size=8))
def test_against_a_player_that_runs_tick_by_tick(waits_and_lengths):
    packets, now = [], 0
    for wait, length in waits_and_lengths:
        packets.append((now := now + wait, length))
    total, played, buffered, ran_dry, tick = sum(length for _, length in packets), [], 0, False, packets[0][0]
    while len(played) < total:
        buffered += sum(length for arrival, length in packets if arrival == tick)
        if buffered:
            played.append(tick)
            buffered -= 1
        else:
            ran_dry = True
        tick += 1
    assert has_gap(packets) == ran_dry
    assert [moment_of(packets, position) for position in range(total)] == played
