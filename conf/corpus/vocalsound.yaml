defaults: [folder, _self_]
name: vocalsound
domain: sound
hub: TwinkStart/vocalsound
table: meta/vocalsound.csv
file: WavPath
group: spk_id
