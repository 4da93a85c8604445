# @package _global_
asr: {short_window: false}
