# @package _global_
service: {reuse_no_answer: false}
