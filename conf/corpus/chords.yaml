defaults: [folder, _self_]
name: chords
domain: music
hub: TwinkStart/chord_recoganition
table: meta/chord_recognition.csv
from_name: {label: '(Major|Minor)_'}
