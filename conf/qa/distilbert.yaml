# NVIDIA's reader.
defaults: [tinyroberta, _self_]
model: twmkn9/distilbert-base-uncased-squad2
