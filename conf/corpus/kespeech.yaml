defaults: [folder, _self_]
name: kespeech
hub: TwinkStart/KeSpeech
