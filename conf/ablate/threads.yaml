# @package _global_
placement: {threads: 1}
