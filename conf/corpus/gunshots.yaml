defaults: [folder, _self_]
name: gunshots
domain: sound
hub: Codec-SUPERB/gunshot_triangulation_synth
hub_split: original
