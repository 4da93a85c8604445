defaults: [tinyroberta, _self_]
model: deepset/roberta-base-squad2
