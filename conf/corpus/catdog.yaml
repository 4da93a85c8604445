defaults: [folder, _self_]
name: catdog
domain: sound
hub: TwinkStart/CatDog
