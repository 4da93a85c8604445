defaults: [folder, _self_]
name: soundbible
domain: general
hub: TwinkStart/wavcaps-soundbible
