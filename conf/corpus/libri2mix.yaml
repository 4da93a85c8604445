defaults: [folder, _self_]
name: libri2mix
hub: Codec-SUPERB/libri2Mix_test_synth
hub_split: original
