defaults: [folder, _self_]
name: laughterscape
domain: sound
hub: RayYuki/CodecBench_laughterscape_ver1.0
hub_split: train
