defaults: [folder, _self_]
name: clotho_aqa
domain: general
hub: TwinkStart/ClothoAQA
