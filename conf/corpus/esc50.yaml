defaults: [folder, _self_]
name: esc50
domain: sound
hub: ashraq/esc50
hub_split: train
table: meta/esc50.csv
label: category
group: src_file
