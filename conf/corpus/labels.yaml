defaults: [folder, _self_]
name: labels
table: labels.csv  # or give the file itself as `path`
