# @package _global_
service: {batch_size: 1}
