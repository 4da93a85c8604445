defaults: [folder, _self_]
name: air_chat
domain: general
hub: TwinkStart/air-chat
