defaults: [folder, _self_]
name: nsynth
domain: music
hub: TwinkStart/Nsynth
table: meta/nsynth.csv
file: WavPath
label: instrument_family_str
group: instrument_str
from_name: {label: '(.+?)_(?:acoustic|electronic|synthetic)_', group: '(.+?)-'}
