# @package _global_
tts: {stream: false}
