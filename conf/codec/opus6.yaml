defaults: [opus, _self_]
bitrate_bps: 6000
