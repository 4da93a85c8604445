# @package _global_
# One point at a time, on this machine.
{}
