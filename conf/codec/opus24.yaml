defaults: [opus, _self_]
bitrate_bps: 24000
