# @package _global_
placement: {qa: {precision: float32}}
