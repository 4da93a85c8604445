# Each of `streams` asks its next question when its answer has arrived whole.
name: closed
duration_s: null  # measure for this long, in place of a number of questions
