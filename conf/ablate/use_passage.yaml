# @package _global_
asr: {use_passage: false}
