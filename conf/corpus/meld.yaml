defaults: [folder, _self_]
name: meld
hub: TwinkStart/MELD
table: meta/meld.csv
file: WavPath
label: Emotion
group: Dialogue_ID  # six actors speak most lines, so speakers cannot be kept apart
