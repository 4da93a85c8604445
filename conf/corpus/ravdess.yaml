defaults: [folder, _self_]
name: ravdess
hub: birgermoell/ravdess
hub_split: train
from_name: {label: '\d+-\d+-(\d+)-', group: '(?:\d+-){6}(\d+)'}
