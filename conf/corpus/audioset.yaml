defaults: [folder, _self_]
name: audioset
domain: general
hub: Codec-SUPERB/audioset_synth
hub_split: original
