# SQuAD 2.0 dev: downloaded and verified, unless data.path gives a file.
defaults: [sample, _self_]
name: squad
