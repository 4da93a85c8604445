# @package _global_
asr: {check_drafts: false}
