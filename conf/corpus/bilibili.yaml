defaults: [folder, _self_]
name: bilibili
domain: general
hub: RayYuki/CodecBench_collected_data
hub_split: train
