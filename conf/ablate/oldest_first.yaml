# @package _global_
service: {oldest_first: false}
