# @package _global_
tts: {trim: false}
