defaults: [folder, _self_]
name: gtzan
domain: music
hub: TwinkStart/GTZAN
table: meta/gtzan.csv
from_name: {label: '([a-z]+)\.\d'}
