# @package _global_
qa: {precision: float32}
