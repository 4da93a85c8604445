# @package _global_
service: {work_ahead: false}
